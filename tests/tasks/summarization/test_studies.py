"""Corpora, the reproduction and the sweep. The DUC sample is made up: NIST's is not public."""

import contextlib
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm.analysis.statistics.cross_validation import held_out_choices
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.summarization.evaluation import Benchmark
from emcomm.tasks.summarization.settings import resolve
from emcomm.tasks.summarization.topics import read_topics, story_text
from tests.support.command_line import printed, refusal, result

STORY = """<DOC>
<DOCNO> APW19981016.024{n} </DOCNO>
<HEADLINE> Not part of the story </HEADLINE>
<TEXT>
   Storm {n} struck the {place} coast on Friday, and closed the port of
Smith &amp; Sons for {n} days.
   Officials in {place} said that flood number {n} was the worst in years.
</TEXT>
</DOC>
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode("cp1252"))


@pytest.fixture
def reviews(tmp_path):
    root = tmp_path / "data/opinosis"
    for thing in ("screen", "café", "battery"):
        lines = [f" My aunt {n} left her {thing} in town {n}{n} ." for n in range(3)]
        lines += [f"The {thing} is {word} enough ." for word in ("good", "small", "cheap")]
        write(root / f"topics/{thing}.txt.data", "\r\n".join(lines))
        for n, word in enumerate(("good", "small"), 1):
            write(root / f"summaries-gold/{thing}/{thing}.{n}.gold", f"A {word} {thing}.")
    return root


@pytest.fixture
def duc(tmp_path):
    for topic, place in ((30001, "Cuban"), (30002, "Irish")):
        for n in range(6):
            name = f"duc/DUC2004_Summarization_Documents/docs/d{topic}t/APW19981016.024{n}"
            write(tmp_path / name, STORY.format(n=n, place=place))
        for name in (f"2/D{topic}.M.100.T.A", f"2/D{topic}.M.100.T.B", f"1/D{topic}.P.10.T.A.X"):
            write(tmp_path / f"duc/eval/models/{name}", f"Storms struck the {place} coast.\n")
    return tmp_path / "duc"


def test_opinosis_is_read_packed_or_not(reviews, tmp_path):
    topics = read_topics(reviews)
    assert [(t.name, len(t.references)) for t in topics] == [
        ("battery", 2),
        ("café", 2),
        ("screen", 2),
    ]
    for kind in ("gztar", "zip"):
        archive = tmp_path / shutil.make_archive(tmp_path / kind / "all", kind, reviews.parent)
        assert read_topics(archive) == read_topics(archive.parent) == topics
        archive.write_bytes(archive.read_bytes()[:300])
        with pytest.raises(EmcommError, match="damaged or cut short"):
            read_topics(archive)
    shutil.rmtree(reviews / "summaries-gold/screen")
    with pytest.raises(EmcommError, match="screen has no human summaries"):
        read_topics(reviews)


def test_duc_is_read_and_scored_on_100_words(duc):
    topics = read_topics(duc)
    assert [(len(t.documents), len(t.references)) for t in topics] == [(6, 2), (6, 2)]
    benchmark = Benchmark(topics)
    assert len(benchmark.sentences) == 24
    assert benchmark.sentences[0].endswith("closed the port of Smith & Sons for 0 days.")
    assert benchmark.text(0, benchmark.leads()[0]).startswith("Storm 5")
    summaries = benchmark.summaries(resolve({"method": "lin-bilmes"}))
    assert 85 < len(benchmark.text(0, summaries[0]).split()) <= 100
    assert benchmark.score(summaries)[0]["rouge1_recall"] == 100


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(["<TEXT>", "</TEXT>", "<P>", "\n ", "&#x110000;", "a"]) | st.text())
)
def test_any_markup_gives_text_without_text_tags(parts):
    assert "<TEXT>" not in story_text("".join(parts).replace("&lt", ""))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 400), st.binary(min_size=1, max_size=8))
def test_a_damaged_archive_is_read_or_refused(tmp_path_factory, at, junk):
    folder = tmp_path_factory.mktemp("damaged")
    write(folder / "in/topics/a.txt.data", "One line.")
    write(folder / "in/a.1.gold", "One.")
    for kind in ("gztar", "zip"):
        archive = folder / shutil.make_archive(folder / "all", kind, folder / "in")
        data = archive.read_bytes()
        archive.write_bytes(data[:at] + junk + data[at + len(junk) :])
        with contextlib.suppress(EmcommError):
            assert len(read_topics(archive)) == 1


def test_no_topic_has_a_say_in_its_own_settings():
    specialists = np.eye(10)
    choices = held_out_choices(specialists)
    assert specialists[choices, np.arange(10)].sum() == 0
    assert (held_out_choices(np.vstack([specialists, np.full(10, 0.3)])) == 10).all()


def test_the_study_compares_methods_and_keeps_its_folder(reviews, duc, tmp_path):
    command = ["reproduce", "summarization", "--quick", "--out", tmp_path / "out", "--data"]
    scores = {row["method"]: row["rouge1_f"] for row in result(*command, reviews)["results"]}
    assert scores["default"] > 2 * scores["lead"]
    tests = pd.read_parquet(tmp_path / "out/tables/tests.parquet").set_index("method")
    assert tests.loc["lead", ["losses", "p"]].tolist() == [3, 0.25]
    assert "another corpus" in refusal(*command, duc)
    assert "needs --data" in refusal(*command[:-1])


def test_the_sweep_is_cross_validated_and_its_winner_can_be_used(reviews, tmp_path):
    out = tmp_path / "out"
    found = result(
        "sweep", "summarization", "--data", reviews, "--workers", 0, "--trials", 6, "--out", out
    )
    trials = pd.read_parquet(out / "trials")
    folds = trials.filter(like="_fold_").to_numpy()
    held_out = [folds[np.delete(folds, k, 1).sum(1).argmax(), k] for k in range(3)]
    assert found["cross_validated"] == pytest.approx(np.mean(held_out))
    assert found["best"]["rouge1_f"] == pytest.approx(folds.mean(1).max())
    topic = reviews / "topics/screen.txt.data"
    assert printed("summarize", topic, "--config", out / "best.yaml").count("\n") == 3


def test_the_default_beats_lexrank_on_opinosis(shared_data):
    benchmark = Benchmark(read_topics(shared_data / "opinosis"))
    scores = benchmark.score(benchmark.summaries(resolve()))
    assert np.mean([row["rouge1_f"] for row in scores]) > 31  # sumy's LexRank has 25.5
