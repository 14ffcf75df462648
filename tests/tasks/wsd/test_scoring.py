import csv
import tarfile
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm.experiment.errors import EmcommError
from emcomm.tasks import wsd
from emcomm.tasks.text.keys import parse_key
from emcomm.tasks.wsd.scoring import parse_sense_map
from emcomm.tasks.wsd.senseval import find_samples
from tests.support.command_line import printed, refusal, result

GOLD = "a 1 x y\na 2 x\na 3 z\nb 4 U\nb 5 v\n"


@pytest.fixture(scope="module")
def senseval(shared_data):
    return find_samples(shared_data / "senseval")


def score(gold, key, groups=None):
    return wsd.score(parse_key(gold, "gold"), parse_key(key, "key"), groups)


def test_a_worked_example(tmp_path):
    key = "a 1 y\na 2 x/1 z/3\na 2 x\na 3 x/9 z\nb 4\nb 9 v\n"  # 1 + 1/4 + 1/2 of three attempts
    for name, text in {"gold": GOLD, "key": key, "map": "x\nz 2 x\n"}.items():
        (tmp_path / name).write_text(text)
    command = "wsd", "score", tmp_path / "gold", tmp_path / "key", "--sense-map", tmp_path / "map"
    found = result(*command, "--by-lemma")
    assert (found["correct"], found["attempted"], found["total"]) == (1.75, 3, 5)
    assert (found["precision"], found["recall"]) == (1.75 / 3, 0.35)
    assert found["f1"] == pytest.approx(2 / (3 / 1.75 + 5 / 1.75))
    assert (found["coarse"]["correct"], found["ignored"]) == (3, 2)
    assert found["by_lemma"]["b"]["f1"] == 0
    assert "58.3%" in printed(*command)
    assert "no label" in refusal("wsd", "score", tmp_path / "key", tmp_path / "gold")


def test_the_lemma_matters_only_where_ids_repeat():
    assert score(GOLD, "a.n 1 x").fine.correct == 1
    assert score("a 1 x\nb 1 y", "b 1 y\na 1 y").fine.correct == 1


@pytest.mark.parametrize(
    ("gold", "key", "groups", "cause"),
    [
        (GOLD, "c 7 x", None, "none of the gold key's instances"),
        (GOLD + "a 1 z", GOLD, None, "'1' twice"),
        (GOLD, GOLD, {"other": "task"}, "none of the gold key's senses"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(gold, key, groups, cause):
    with pytest.raises(EmcommError, match=cause):
        score(gold, key, groups)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(st.sampled_from("xyzv"), st.floats(0, 1e308)), max_size=4),
    st.text("xyz2 \n", max_size=20),
)
def test_any_sense_map_is_refused_or_only_adds_credit(guesses, text):
    key = "a 1 " + " ".join(f"{label}/{weight}" for label, weight in guesses)
    try:
        scores = score(GOLD, key, parse_sense_map("x\n" + text, "map"))
    except EmcommError:
        return
    assert 0 <= scores.fine.correct <= scores.coarse.correct <= 1


def test_the_training_files_agree_with_their_documented_sizes(senseval):
    sizes = [(len(s.training), len(s.test), len(s.gold)) for s in senseval.values()]
    assert sizes == [(6611, 3327, 3327), (5607, 2812, 2812)]
    for sample in senseval.values():
        assert {(i.key_lemma, i.id) for i in sample.test} == {line[:2] for line in sample.gold}


def test_the_official_scores_are_matched(senseval, shared_data, tmp_path):
    with tarfile.open(shared_data / "senseval/senseval2.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    rows = list(csv.DictReader((shared_data / "senseval/reference.csv").read_text().splitlines()))
    scores = {}
    for task, system in {(row["dataset"], row["system"]) for row in rows}:
        training, test, gold, groups = senseval[task]
        key = tmp_path / task / "answers" / system
        if system.startswith("mfs"):
            if system == "mfs_without_P_U":
                senses = (tuple(set(each.labels) - {"P", "U"}) for each in training)
                training = [replace(i, labels=s) for i, s in zip(training, senses, strict=True)]
            model = wsd.train(training, tmp_path / f"{task}-{system}", method="mfs")
            key = wsd.key_lines(model.predict(test))
        scores[task, system] = wsd.score(gold, key, groups)
    for row in rows:
        found = getattr(scores[row["dataset"], row["system"]], row["grain"])
        tolerance = 0.1 if row["origin"] == "official_log" else 0
        assert found.correct == pytest.approx(float(row["correct"]), abs=tolerance), row
        assert (found.attempted, found.total) == (int(row["attempted"]), int(row["total"]))


def test_the_offline_default_is_near_the_competition_s_winner(senseval, tmp_path):
    training, test, gold, _ = senseval["senseval2"]
    found = wsd.train(training, tmp_path).predict(test)
    f1 = wsd.score(gold, wsd.key_lines(found)).fine.f1
    assert f1 > 0.6375  # JHU's, in reference.csv
    confidence = sum(each.probabilities[each.sense] for each in found) / len(found)
    assert confidence == pytest.approx(f1, abs=0.06)
