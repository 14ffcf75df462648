"""The test of whether a word's clusters are better than chance."""

import numpy as np
import pytest
from scipy import sparse

from emcomm.tasks.text.instances import Instance
from emcomm.tasks.text.vectors import Vectors, unit
from emcomm.tasks.wsi import chance
from emcomm.tasks.wsi.induction import Senses, find_senses
from emcomm.tasks.wsi.inventory import take_inventory
from emcomm.tasks.wsi.settings import resolve
from tests.support.command_line import printed, result

SETTINGS = resolve({"method": "mean"})
RANDOM = np.random.default_rng(0)
TOPICS = RANDOM.normal(size=(4, 12)).repeat(10, 0)
WORDS = [f"w{number}" for number in range(40)]
VECTORS = Vectors(WORDS, (TOPICS + RANDOM.normal(0, 0.7, (40, 12))).astype(np.float32))


def occurrences(senses, seed, count=60):
    """Each sense draws its context from its own topic. One sense draws from all, by Zipf's law."""
    random, shares = np.random.default_rng(seed), 1 / np.arange(1, 41)
    if senses == 1:
        rows = random.choice(40, (count, 6), p=shares / shares.sum())
    else:
        rows = 10 * random.integers(senses, size=(count, 1)) + random.integers(10, size=(count, 6))
    sides = [[" ".join(WORDS[n] for n in side) for side in np.split(row, 2)] for row in rows]
    return [Instance(f"i{n}", "x", f"{a} ", "x", f" {b}") for n, (a, b) in enumerate(sides)]


def p_value(instances):
    senses = find_senses(instances, VECTORS, SETTINGS)
    return chance.compare_with_chance(senses, VECTORS, SETTINGS).p_value


def test_one_sense_is_rarely_taken_for_more(monkeypatch):
    monkeypatch.setattr(chance, "DRAWS", 19)
    assert sum(p_value(occurrences(1, seed)) <= 0.05 for seed in range(30)) <= 3


@pytest.mark.parametrize("senses", [2, 3])
def test_senses_with_their_own_topics_beat_chance(senses):
    assert p_value(occurrences(senses, 0, 100)) <= chance.LEVEL


@pytest.mark.parametrize("groups", [1, 2])
def test_substitutes_are_compared_with_one_cloud(groups):
    random = np.random.default_rng(0)
    offered = np.arange(60)[:, None] % groups == np.arange(200) % groups
    points = sparse.csr_array(unit(random.random((60, 200), np.float32) ** 4 * offered))
    found = chance.compare_with_chance(
        Senses(occurrences(1, 0), points, np.ones((60, 2))), {}, SETTINGS
    )
    assert found.better_than_chance == (groups == 2)


def test_copies_of_a_sentence_are_not_a_sense():
    assert p_value(occurrences(1, 0, 8) * 12) > chance.LEVEL


def test_a_plain_word_of_two_senses_is_found_in_a_page_of_text(tmp_path):
    random = np.random.default_rng(1)
    topics = "rain flower bloom warm april garden bud", "coil steel bounce metal wire bed clock"
    sentence = "A {} or a {} in the spring of {} and {}.\n"
    lines = [sentence.format(*random.permutation(topic.split())) for topic in topics * 25]
    (tmp_path / "page.txt").write_text("".join(lines))
    found = take_inventory("spring", tmp_path / "page.txt", resolve({}))
    assert found.chance.better_than_chance
    senses = found.senses.weights.argmax(1)
    assert {*senses[::2]} | {*senses[1::2]} == {0, 1}
    assert not {*senses[::2]} & {*senses[1::2]}


def test_the_terminal_the_json_and_the_report_say_so(tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("".join(f"{each.text}.\n\n" for each in occurrences(1, 0)))
    command = "wsi", "senses", "x", corpus, "--out"
    assert "no better than chance" in printed(*command, tmp_path / "a")
    opening = (tmp_path / "a/report.html").read_text().split("In short</h2>")[1].split("</p>")[0]
    assert "clusters, which are no better than chance" in " ".join(opening.split())
    found = result(*command, tmp_path / "b")
    assert (found["better_than_chance"], found["p_value"] > chance.LEVEL) == (False, True)
