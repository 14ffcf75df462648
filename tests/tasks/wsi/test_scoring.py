import csv
import math
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score

from emcomm.experiment.archives import read_data_set
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.keys import parse_key
from emcomm.tasks.wsi import measures, score
from emcomm.tasks.wsi.measures import fuzzy_b_cubed, fuzzy_nmi
from emcomm.tasks.wsi.semeval import read_benchmark
from tests.support.command_line import printed, refusal, result

GOLD = "bat.n 1 animal\nbat.n 2 animal\nbat.n 3 club\nbat.n 4 club\n"
GRADES = st.dictionaries(st.sampled_from("abc"), st.sampled_from([0.1, 0.25, 0.7, 1.0]), min_size=1)
LABELLINGS = st.lists(st.tuples(GRADES, GRADES), min_size=1, max_size=12)
quickly = settings(max_examples=60, deadline=None, derandomize=True)


def scored(gold, key, scorer=2014):
    return score(parse_key(gold, "gold"), parse_key(key, "key"), scorer)


def test_both_scorers_match_the_organisers(shared_data):
    folder = shared_data / "semeval2013"
    texts = read_data_set(folder, lambda name: name.endswith(".key"))
    keys = {name.partition("/")[2]: parse_key(text, name) for name, text in texts.items()}
    names = "fbc_precision", "fbc_recall", "fbc", "fnmi"
    found = {}
    for row in csv.DictReader((folder / "reference.csv").read_text().splitlines()):
        arguments = keys[row["gold"]], keys[row["key"]], int(row["scorer"])
        if row["note"]:
            with pytest.raises(EmcommError, match="only the 2014 scorer"):
                score(*arguments)
            continue
        found[row["gold"], row["key"], row["scorer"]] = ours = score(*arguments)
        for name in names:
            assert getattr(ours.overall, name) == pytest.approx(float(row[name]), abs=1e-9), row
    assert len(found) == 29
    for row in csv.DictReader((folder / "reference_by_lemma.csv").read_text().splitlines()):
        ours = found[row["gold"], row["key"], row["scorer"]].lemmas[row["lemma"]]
        for name in names:
            assert getattr(ours, name) == pytest.approx(float(row[name]), abs=1e-9), row

    benchmark = read_benchmark(folder)
    single = [line for line in benchmark.gold if len(line.labels) == 1]
    assert sorted(single) == sorted(keys["keys/gold/all.singlesense.key"])
    assert len(benchmark.instances) == len(benchmark.gold)


def _by_definition(gold, system):
    def agreement(x, i, j):
        return sum(1 - abs(x[i][c] - x[j][c]) for c in x[i].keys() & x[j].keys())

    def mean(x, i):
        others = [j for j in range(len(x)) if j != i and x[i].keys() & x[j].keys()]
        least = [min(agreement(gold, i, j), agreement(system, i, j)) for j in others]
        return fmean([m / agreement(x, i, j) for m, j in zip(least, others, strict=True)] or [0])

    return [fmean(mean(x, i) for i in range(len(x))) for x in (gold, system)]


@quickly
@given(LABELLINGS)
def test_b_cubed_is_its_definition_and_both_measures_are_symmetric(pairs):
    gold, system = zip(*pairs, strict=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measures, "_PAIRS_AT_ONCE", 30)
        assert fuzzy_b_cubed(gold, system) == pytest.approx(_by_definition(gold, system))
    nmi = fuzzy_nmi(gold, system)
    assert math.isnan(nmi) or -1e-12 <= nmi <= 1 + 1e-12
    assert fuzzy_nmi(system[::-1], gold[::-1]) == pytest.approx(nmi, nan_ok=True)


def test_nmi_of_two_hard_clusters_is_the_ordinary_one():
    gold, system = "aaaaabbbbbbb", "xxxxyyyyyyyx"
    expected = normalized_mutual_info_score(list(gold), list(system), average_method="max")
    assert fuzzy_nmi([{g: 1} for g in gold], [{s: 1} for s in system]) == pytest.approx(expected)


def test_weights_are_relative_and_a_later_line_wins():
    plain = "bat.n 1 x/1 y/0.5\nbat.n 2 x y\nbat.n 3 y\nbat.n 4 x y\n"
    other = "bat.n 3 z\nbat.n 1 x/8 y/4 !! why\nbat.n 2 x/3 y\nbat.n 3 y/9\nbat.n 4 x/1 y/2 y/7\n"
    assert scored(GOLD, other).overall == scored(GOLD, plain).overall
    assert scored(GOLD, plain.replace("0.5", "1")).overall != scored(GOLD, plain).overall


def test_only_the_2013_scorer_counts_instances_without_a_gold_label():
    key = GOLD + "bat.n 5 club\n"
    assert scored(GOLD, key).overall.fbc == 1
    assert scored(GOLD, key, 2013).overall.fbc_recall == pytest.approx(3 / 4)
    assert scored(GOLD, key).extra == 1


def test_a_missing_lemma_scores_zero_and_an_undefined_nmi_is_left_out():
    found = scored(GOLD + "fan.n 1 a\nfan.n 2 b\n", GOLD)
    assert (found.overall.fbc, found.overall.fnmi, found.unanswered) == (0.5, 0.5, 2)
    found = scored(GOLD + "fan.n 1 a\n", GOLD + "fan.n 1 x\n")
    assert found.overall.fnmi == 1
    assert "left out of FNMI" in found.notes[0]


@quickly
@given(st.lists(st.sampled_from(["bat.n 1 ", "bat.n 2 ", "\n", " ", *"x/0.1e-!", "1e308", "9"])))
def test_any_key_is_scored_or_refused(pieces):
    try:
        found = scored(GOLD, "".join(pieces)).overall
    except EmcommError:
        return
    assert all(0 <= value <= 1 + 1e-12 for value in found)


def test_the_command_shows_the_baseline_and_names_faults(tmp_path, monkeypatch):
    gold, key = tmp_path / "gold.key", tmp_path / "system.key"
    gold.write_text(GOLD)
    key.write_bytes(GOLD.replace("\n", "\r\n").encode("utf-16"))
    found = result("wsi", "score", gold, key, "--by-lemma")
    assert (found["fbc"], found["fnmi"], found["by_lemma"]["bat.n"]["fbc"]) == (1, 1, 1)
    assert (found["one_cluster"]["fbc"], found["one_cluster"]["fnmi"]) == (pytest.approx(0.5), 0)
    assert "one cluster per lemma  0.500" in printed("wsi", "score", gold, key)
    assert "2013 or 2014" in refusal("wsi", "score", gold, key, "--scorer", 2015)
    monkeypatch.setattr(measures, "MAX_CLUSTER_PAIRS", 3)
    assert "'bat.n': 2 senses times 2 clusters" in refusal("wsi", "score", gold, key)
    monkeypatch.undo()
    monkeypatch.setattr(measures, "MAX_INSTANCE_PAIRS", 7)
    assert "need 8 comparisons" in refusal("wsi", "score", gold, key)
    for text, cause in {
        "bat 1 x\n": "share no instance",
        "bat.n 1 x/0\n": "every weight of '1' is 0",
        "bat.n 1\n": "labels no instance",
    }.items():
        key.write_text(text)
        assert cause in refusal("wsi", "score", gold, key)
