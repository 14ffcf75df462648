"""Evaluation and neighbours against gensim's; disentangling; the sweep; the stored format."""

import contextlib
import math

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm.engine.sweeps import run_sweep
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.tasks.embeddings import evaluate, neighbors, word_tests
from emcomm.tasks.embeddings.evaluation import score
from emcomm.tasks.embeddings.word_tests import WordTest
from emcomm.tasks.text.vector_sources import load_vectors
from emcomm.tasks.text.vectors import Vectors, save_vectors
from tests.support.command_line import printed, refusal, result
from tests.support.paths import FORMATS

STORED = FORMATS / "vectors-1"


@pytest.fixture(scope="module")
def tests():
    return word_tests.standard_tests()


@pytest.fixture(scope="module")
def vectors(tests):
    """Random, with nine tenths of the words of the similarity tests, and correlated dimensions."""
    random = np.random.default_rng(0)
    words = sorted({word.lower() for test in tests[:2] for pair in test.items for word in pair})
    words = [word for word in words if random.random() < 0.9]
    matrix = random.normal(size=(len(words), 8)) @ random.normal(size=(8, 8))
    return Vectors(words, matrix.astype(np.float32))


def for_gensim(vectors):
    keyed = KeyedVectors(vectors.dimensions)
    keyed.add_vectors(vectors.words, vectors.matrix)
    return keyed


def test_similarity_scores_agree_with_gensim(vectors):
    scores = evaluate(vectors)
    assert [each.items for each in scores] == [353, 999, 19_544]
    for found, file in zip(scores, ["wordsim353.tsv", "simlex999.txt"], strict=False):
        _, spearman, unknown = for_gensim(vectors).evaluate_word_pairs(datapath(file))
        assert found.score == pytest.approx(spearman[0], abs=1e-4)
        assert found.coverage == pytest.approx(1 - unknown / 100)


def test_analogies_agree_with_gensim(tmp_path):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(5000, 24))
    matrix[2500:2530] = matrix[:30] + matrix[99] + random.normal(0, 0.8, (30, 24))
    vectors = Vectors([f"w{n}" for n in range(5000)], matrix.astype(np.float32))
    lines = [f"W{a} w{a + 2500} w{b} w{b + 2500}" for a in range(10) for b in range(30)]
    (file := tmp_path / "questions.txt").write_text("\n".join([": all", *lines, "w1 w2 w3 no"]))
    (found,) = evaluate(vectors, analogies=[file])
    assert (found.covered, found.items) == (300, 301)
    assert 0.2 < found.score < 0.9
    assert found.score == for_gensim(vectors).evaluate_word_analogies(str(file))[0]


def test_other_cases_of_a_word_are_no_rivals():
    matrix = np.float32([[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1], [-0.3, 0.7, 1]])
    question = WordTest("", [("a", "b", "c", "d")])
    for fifth, accuracy in (("C", 1), ("D", 1), ("e", 0)):
        assert score(Vectors([*"abcd", fifth], matrix), question).score == accuracy


def test_too_few_known_words_give_no_score():
    scores = evaluate(Vectors(["tiger", "cat"], np.zeros((2, 3), np.float32)))
    assert [each.covered for each in scores] == [2, 0, 0]
    assert all(math.isnan(each.score) for each in scores)


def test_no_pair_is_in_both_halves(tests):
    validation, test = (
        [frozenset(map(str.lower, item[-2:])) for each in tests for item in each.part(part).items]
        for part in ("validation", "test")
    )
    assert not set(validation) & set(test)
    assert len(validation) + len(test) == 353 + 999 + 19_544
    assert 0.8 < len(validation) / len(test) < 1.25


@pytest.mark.parametrize(
    "text",
    [
        "a b 1.5\nc d 2",
        "My test\r\n\r\nWord 1;Word 2;Score\r\na;b;1,5\r\n\r\nc;d;2\r\n",
        "word1\tword2\tPOS\tSimLex999\na\tb\tN\t1.5\nc\td\tV\t2\n",
    ],
)
def test_pairs_as_people_save_them(tmp_path, text):
    (tmp_path / "pairs").write_text(text)
    assert word_tests.read_pairs(tmp_path / "pairs")[1:] == ([("a", "b"), ("c", "d")], [1.5, 2])


@given(st.text('ab1.,;:#" \t\n\r', max_size=40))
@settings(max_examples=150, deadline=None, derandomize=True)
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "word-test").write_text(text)
    for read, length in ((word_tests.read_pairs, 2), (word_tests.read_analogies, 4)):
        with contextlib.suppress(EmcommError):
            assert {len(item) for item in read(path).items} == {length}


def test_neighbors_agree_with_gensim(vectors):
    first, second, third = vectors.words[:3]
    found = neighbors(vectors, [first.upper(), second], minus=third)
    words, cosines = zip(*for_gensim(vectors).most_similar([first, second], [third]), strict=True)
    assert [each.word for each in found] == list(words)
    assert [each.cosine for each in found] == pytest.approx(cosines, abs=1e-5)


def test_the_commands_on_a_users_own_files(tmp_path):
    (file := tmp_path / "v.txt").write_text("cat 1 0\ndog 3 4\nDog 3 5\n\x1b[2Jcar -1 0\n")
    (tmp_path / "pairs.csv").write_text("cat,cat,9\ncat,dog,5\ncat,Dog,1\ncat,emu,1\n")
    (test,) = result("embed", "evaluate", file, "--pairs", tmp_path / "pairs.csv")["tests"]
    assert (test["score"], test["coverage"]) == (pytest.approx(1), 0.75)
    nearest = result("embed", "neighbors", "--vectors", file, "Cat")["neighbors"]
    assert [each["cosine"] for each in nearest] == pytest.approx([0.6, -1])
    assert "\x1b" not in printed("embed", "neighbors", file, "cat")
    assert "did you mean 'cat'" in refusal("embed", "neighbors", file, "catt")
    assert "zero vector" in refusal("embed", "neighbors", file, "cat", "--minus", "cat")
    (triple := tmp_path / "analogies.txt").write_text("cat dog car\n")
    assert "line 1: expected four" in refusal("embed", "evaluate", file, "--analogies", triple)
    (tmp_path / "pairs.csv").write_text("cat,dog,5\nTotal,,5\n")
    assert "line 2" in refusal("embed", "evaluate", file, "--pairs", tmp_path / "pairs.csv")
    assert "--vectors" in refusal("embed", "evaluate")


def test_the_first_stored_format_still_answers_the_same():
    vectors = load_vectors(STORED)
    assert (vectors.words[0], vectors.counts[0]) == ("t3w1", 293)
    assert vectors.matrix[0] @ vectors.contexts[1] == pytest.approx(-6.0813, abs=1e-4)
    assert neighbors(STORED, "t0w0", count=1) == [("t0w1", pytest.approx(0.9998, abs=1e-4))]


def test_disentangling_decorrelates_and_stores_the_code(tmp_path, vectors):
    save_vectors(Folder(tmp_path / "given"), vectors, {})
    options = "--steps", 400, "--units", 5, "--device", "cpu", "--out", tmp_path / "out"
    found = result("embed", "disentangle", tmp_path / "given", *options)
    original, _, plain, penalised = found["comparison"]
    assert penalised["mapc"] < plain["mapc"] < original["mapc"]
    code = load_vectors(found["vectors"])
    assert abs(np.corrcoef(code.matrix.T) - np.eye(5)).max() < 0.1
    for row, scored in ((original, vectors), (penalised, code)):
        assert row["simlex999"] == pytest.approx(evaluate(scored)[1].score, abs=1e-3)
    for row in found["dimensions"]:
        assert row["highest"].split(", ")[0] == code.words[code.matrix[:, row["unit"]].argmax()]
    assert "not a run of" in refusal(
        "embed", "disentangle", found["vectors"], "--out", tmp_path / "given"
    )


def test_the_sweep_ranks_on_validation_pairs(tmp_path, tests):
    """The text joins the words of well-rated validation pairs, and of no test pair."""
    known = tests[1].part("validation")
    lines = [
        " ".join(pair * 3) if rating > 5 else "\n".join(f"{word} {word} {word}" for word in pair)
        for pair, rating in zip(known.items, known.ratings, strict=True)
    ]
    (text := tmp_path / "text.txt").write_text("\n".join(lines * 4))
    fixed = ["dimensions=16", "epochs=3", "subsample=0", "learning_rate=0.1"]
    options = {"data": text, "set": fixed, "trials": 2, "workers": 0, "progress": False}
    run_sweep("skipgram", out=tmp_path / "sweep", **options)
    trials = pd.read_parquet(tmp_path / "sweep/trials")
    assert (trials.simlex999 > trials.test_simlex999 + 0.3).all()
    best = "--config", tmp_path / "sweep/best.yaml", "--threads", 1, "--out", tmp_path / "best"
    result("embed", "train", text, *best)
    again = evaluate(tmp_path / "best", part="validation")[1].score
    assert again == pytest.approx(trials.simlex999[trials.quality.idxmax()])
    with pytest.raises(EmcommError, match="cannot rank"):
        run_sweep("skipgram", out=tmp_path / "other", metric="test_quality", **options)
    assert "--data" in refusal("sweep", "skipgram")
