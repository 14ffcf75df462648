"""The measures of a language, against EGG's values and against their plain definitions."""

import itertools
import json
from collections import Counter

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.stats import spearmanr
from sklearn.metrics import mutual_info_score

from emcomm.populations import compositionality, messages
from emcomm.populations.language import LanguageMeasures, synchronisation
from emcomm.populations.meanings import Meanings
from emcomm.populations.topsim import Topsim


def test_the_measures_are_eggs(shared_data):
    stored = json.loads((shared_data / "signalling/metrics.json").read_text())
    stored = {language["name"]: language for language in stored["languages"]}
    for name, language in stored.items():
        # EGG counts what follows EOS, and we do not.
        expected = stored[name.removesuffix("_unmasked")]["expected"]
        attributes = np.array(language["attributes"])
        said = messages.cut(np.array(language["messages"]), 0)
        found = LanguageMeasures(Meanings(attributes), 0)(said[None])
        found = {key: values[0] for key, values in found.items()}
        found["mean_length"] = found.pop("length")
        found["topsim_hamming"] = Topsim(Meanings(attributes, message_distance="hamming"), 0)(said)
        found["topsim_euclidean"] = Topsim(Meanings(attributes, (), None, "euclidean"), 0)(said)
        wanted = {key: np.nan if expected[key] is None else expected[key] for key in found}
        assert found == pytest.approx(wanted, abs=1e-5, nan_ok=True), name


def plain_disentanglement(attributes, columns):
    gaps = []
    for column in columns:
        if len(set(column)) > 1:
            second, first = sorted(mutual_info_score(a, column) for a in attributes.T)[-2:]
            gaps.append((first - second) / mutual_info_score(column, column))
    return np.mean(gaps)


@pytest.mark.parametrize("seed", range(3))
def test_many_agents_at_once_get_the_plain_definitions(seed):
    random = np.random.default_rng(seed)
    attributes, raw = random.integers(3, size=(40, 3)), random.integers(5, size=(3, 40, 5))
    raw[:, ::2, 0], raw[..., -1] = attributes[::2, 0] + 1, 0
    said, frequencies = messages.cut(raw, 0), random.random(40)
    found = LanguageMeasures(Meanings(attributes, frequencies=frequencies), 0)(said)
    normalised = Topsim(Meanings(attributes, message_distance="normalised_edit"), 0)
    spoken = [[tuple(row[: row.index(0) + 1]) for row in agent] for agent in raw.tolist()]
    pairs = list(itertools.combinations(range(40), 2))
    apart = [(attributes[i] != attributes[j]).sum() for i, j in pairs]
    for agent, own in enumerate(spoken):
        padded = [row + (0,) * (5 - len(row)) for row in own]
        edits = [Levenshtein.distance(padded[i], padded[j]) for i, j in pairs]
        shares = np.array(list(Counter(own).values())) / 40
        bags = [[row.count(symbol) for row in own] for symbol in range(1, 5)]
        assert {name: values[agent] for name, values in found.items()} == pytest.approx(
            {
                "topsim": spearmanr(apart, edits).statistic,
                "posdis": plain_disentanglement(attributes, np.transpose(padded)),
                "bosdis": plain_disentanglement(attributes, bags),
                "entropy": -shares @ np.log2(shares),
                "length": np.mean(list(map(len, own))),
                "weighted_length": np.average(list(map(len, own)), weights=frequencies),
            }
        )
        edits = [Levenshtein.distance(own[i], own[j]) / len(own[i] + own[j]) for i, j in pairs]
        assert normalised(said[agent]) == pytest.approx(spearmanr(apart, edits).statistic)
        alike = [
            1 - Levenshtein.distance(ours, theirs) / max(len(ours), len(theirs))
            for other in spoken[:agent] + spoken[agent + 1 :]
            for ours, theirs in zip(own, other, strict=True)
        ]
        assert synchronisation(said)[agent] == pytest.approx(np.mean(alike))


def test_topsim_of_many_rows_does_not_depend_on_their_order():
    grid = np.indices((100, 100)).reshape(2, -1).T
    random = np.random.default_rng(0)
    topsim = compositionality.topographic_similarity
    assert topsim(grid, grid[:, :1]) == pytest.approx(0.705, abs=0.005)
    repeated, said = grid[:3000] % 7, grid[:3000] % 7 + random.integers(2, size=(3000, 2))
    order = random.permutation(3000)
    assert topsim(repeated[order], said[order]) == topsim(repeated, said)


def test_synchronisation_of_a_large_population_with_two_dialects():
    said = np.zeros((400, 3, 2), np.int8)
    said[300:, :, 1] = 1
    exact = 1 - 0.5 * (2 * 300 * 100) / (400 * 399)
    assert synchronisation(said).mean() == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize(("symbols", "positions"), [(2, 63), (2, 64), (10, 20), (7, 3), (300, 40)])
def test_words_of_any_length_spell_their_messages(symbols, positions):
    said = np.random.default_rng(0).integers(symbols, size=(50, positions))
    said[0], said[1:3], said[2, -1] = symbols - 1, 0, 1
    words = messages.as_words(said, symbols)
    assert words[0] == symbols**positions - 1
    assert (messages.spell(words, symbols, positions) == said).all()
    assert len(set(messages.labels(said, symbols))) == len(set(words))
