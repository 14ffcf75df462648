"""The objective, the search and the similarities."""

import itertools
import math

import numpy as np
import pytest

from emcomm.tasks.summarization import selection, summarize
from emcomm.tasks.summarization.collection import Collection
from emcomm.tasks.summarization.measures import measure, similarity
from emcomm.tasks.summarization.objective import Growing, Objective, lazy_greedy
from emcomm.tasks.summarization.settings import MEASURES, resolve


def random_problem(seed, size):
    """In eighths, so that sums are exact and ties are common."""
    random = np.random.default_rng(seed)
    weights = (random.integers(9, size=(size, size)) * (random.random((size, size)) < 0.4)) / 8
    caps = random.integers(1, 16, size) / 8
    objective = Objective(
        *(weights.astype(np.float32), caps.astype(np.float32), random.integers(3, size=size)),
        *(weights.mean(1), seed % 2 * 6.0, random.integers(3, size=size) / 8),
    )
    return objective, random.integers(1, 9, size)


def by_definition(f, chosen):
    covered = np.minimum(sum(f.weights[j] for j in chosen), f.caps).sum()
    spread = sum(
        math.sqrt(sum(f.rewards[j] for j in chosen if f.clusters[j] == k)) for k in range(3)
    )
    return float(covered) + f.diversity * spread + sum(f.bonuses[j] for j in chosen)


def plain_greedy(f, costs, budget, exponent):
    chosen, left = [], list(range(len(costs)))
    while left := [j for j in left if j not in chosen and costs[[*chosen, j]].sum() <= budget]:
        now = by_definition(f, chosen)
        ratios = [(by_definition(f, [*chosen, j]) - now) / costs[j] ** exponent for j in left]
        chosen.append(left[np.argmax(np.round(ratios, 9))])
    singles = [[j] for j in range(len(costs)) if costs[j] <= budget]
    return max([chosen, *singles], key=lambda summary: round(by_definition(f, summary), 9))


@pytest.mark.parametrize("exponent", [0, 0.3, 1])
def test_lazy_greedy_chooses_as_plain_greedy_does(exponent):
    for seed in range(16):
        objective, lengths = random_problem(seed, 10 + 7 * seed)
        for costs, budget in ((np.ones_like(lengths), 1 + seed % 7), (lengths, 8 + seed)):
            lazy = lazy_greedy(objective, costs, budget, costs**exponent)
            assert lazy == plain_greedy(objective, costs, budget, exponent)
            assert objective(lazy) == pytest.approx(by_definition(objective, lazy))


def test_greedy_keeps_its_guarantee_against_brute_force():
    subsets = [list(s) for k in range(1, 9) for s in itertools.combinations(range(8), k)]
    for seed in range(25):
        objective, lengths = random_problem(seed, 8)
        problems = (np.ones_like(lengths), 3, 1 - 1 / math.e), (lengths, 12, (1 - 1 / math.e) / 2)
        for costs, budget, share in problems:
            best = max(objective(subset) for subset in subsets if costs[subset].sum() <= budget)
            chosen = lazy_greedy(objective, costs, budget, costs * 1.0)
            assert costs[chosen].sum() <= budget
            assert share * best <= objective(chosen) <= best + 1e-9


def test_one_long_sentence_can_beat_the_greedy_choice():
    weights, zeros = np.float32([[1, 0, 0, 0], [0, 1, 1, 1]]), np.zeros(2)
    objective = Objective(weights, np.ones(4, np.float32), np.arange(2), zeros, 0, zeros)
    assert lazy_greedy(objective, np.array([1, 10]), 10, np.array([1.0, 10.0])) == [1]


def test_the_search_is_lazy(monkeypatch):
    (objective, _), counted, gains = random_problem(1, 600), [], Growing.gains
    objective = Objective(**vars(objective) | {"caps": objective.caps * 8})
    monkeypatch.setattr(Growing, "gains", lambda s, js: counted.append(len(js)) or gains(s, js))
    assert len(lazy_greedy(objective, np.ones(600, int), 5, np.ones(600))) == 5
    assert sum(counted) < 5 * 600 / 2


def test_each_measure_has_its_worked_value():
    text = Collection({"": "The good cats sleep.\nA cat eats bad fish daily.\nDogs bark."})
    vectors = np.float32([[3, 0], [0, 4], [-3, 0]])
    text.embeddings = dict.fromkeys(("sum", "mean", "rae", "encoder"), vectors)
    rare, shared, rows = math.log(4), math.log(2), np.arange(3)
    expected = {
        "tfidf": shared**2 / math.sqrt((shared**2 + 2 * rare**2) * (shared**2 + 4 * rare**2)),
        "overlap": 1 / math.sqrt(3 + 5),
        "textrank": 1 / (math.log(4) + math.log(6)),
        "keyword": 2 * shared / (4 + 6),
        "positive": 1 - 1 / 4,
        "negative": 1 - 1 / 6,
        "sum-cosine": 0.5,
        "sum-euclid": -5,
    }
    for name, value in expected.items():
        assert measure(name, text, rows, resolve({"idf": 1}))(rows)[0, 1] == pytest.approx(value)

    def matrix(names):
        return similarity(text, rows, resolve({"similarity": names, "vectors": "any"}))(rows)

    assert matrix("mean-euclid")[0] == pytest.approx([1, 1 - 5 / 6, 0])
    assert matrix("tfidf,mean-cosine") == pytest.approx(matrix("tfidf") * matrix("mean-cosine"))
    for name in MEASURES:
        assert matrix(name) == pytest.approx(matrix(name).T.clip(0, 1))


def test_medoids_find_plain_clusters():
    points = np.array([0, 1, 2, 20, 21, 22])
    weights = np.float32(1 - abs(points[:, None] - points) / 22)
    assert sorted(selection.medoids(weights, 2, np.random.default_rng(0))) == [1, 4]


def test_a_sampled_and_shortlisted_text_keeps_its_themes(monkeypatch):
    random = np.random.default_rng(0)
    themes = ["battery charger lasts", "screen glare bright", "keyboard keys typing"]
    noise = (" ".join(f"w{n}" for n in random.integers(9999, size=4)) for _ in range(1500))
    text = "\n".join(f"{themes[n % 3] if n % 2 else 'x y z'} {w}" for n, w in enumerate(noise))
    monkeypatch.setattr(selection, "MAX_WEIGHTS", 600 * 200)
    summary = summarize(text, sample=200)
    assert {" ".join(each.text.split()[:3]) for each in summary.sentences} == set(themes)
    with pytest.raises(Exception, match="limited to 300 sentences"):
        summarize(text, sample=200, sentences=400)
