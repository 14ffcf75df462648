"""`emcomm summarize`, as a user meets it."""

import gzip
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.summarization import summaries, summarize
from emcomm.tasks.summarization.settings import MEASURES
from tests.support.command_line import printed, refusal, result

PARAGRAPHS = [
    "Harbour bridge",
    "The council will close the harbour bridge for repairs in May. Engineers found rust in the "
    "bridge’s cables last winter. The repairs will cost £3 million. Dr. Okafor chairs the council.",  # noqa: RUF001
    "A ferry will carry traffic across the harbour during the repairs. The ferry holds forty cars. "
    "Drivers expect long queues for the ferry. A café owner keeps a parrot named José.",
]
ARTICLE = "\n\n".join(PARAGRAPHS) + "\n"


@pytest.fixture
def article(tmp_path):
    (path := tmp_path / "article.txt").write_text(ARTICLE, "utf-8")
    return path


def test_an_article_is_summed_up_by_its_main_points(article):
    assert printed("summarize", article, "--sentences", 2).splitlines() == [
        "The council will close the harbour bridge for repairs in May.",
        "A ferry will carry traffic across the harbour during the repairs.",
    ]


def test_budgets_are_kept_and_used(article):
    assert len(printed("summarize", article).splitlines()) == 3
    assert len(printed("summarize", article, "--sentences", 99).splitlines()) == 9
    assert 20 < len(printed("summarize", article, "--words", 25).split()) <= 25
    assert 120 < len(printed("summarize", article, "--bytes", 150).encode()) <= 150
    assert "the shortest has 2" in refusal("summarize", article, "--words", 1)
    assert "one budget" in refusal("summarize", article, "--words", 9, "--sentences", 2)


def test_json_gives_each_sentence_its_place(article, tmp_path):
    other = "Tolls rise.\nBridge tolls will pay for the cables and the ferry.\n"
    (tmp_path / "more.txt.gz").write_bytes(gzip.compress(other.encode()))
    (tmp_path / "empty.txt").touch()
    found = result("summarize", tmp_path, "--sentences", 9)["sentences"]
    texts = {str(article): ARTICLE, str(tmp_path / "more.txt.gz"): other}
    assert all(texts[s["source"]][s["start"] : s["end"]] == s["text"] for s in found)
    assert [(s["position"], s["line"]) for s in (found[0], found[-1])] == [(1, 3), (1, 2)]


def test_a_file_gives_one_summary_however_it_was_saved(article):
    wrapped = "\n\n".join(textwrap.fill(paragraph, 60) for paragraph in PARAGRAPHS)
    clean = printed("summarize", article, "--sentences", 7)
    assert not clean.isascii()
    for text in (ARTICLE, wrapped, wrapped.replace("\n", "\r\n"), f"{ARTICLE}\n{ARTICLE}"):
        for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-16"):
            article.write_bytes(text.encode(encoding))
            assert printed("summarize", article, "--sentences", 7) == clean


def test_a_word_wrapped_at_its_hyphen_is_mended():
    text = "The crew found a well-\nknown fault in the pre-\nand post-war cables."
    assert "a well-known fault in the pre- and post-war" in str(summarize(text))


def test_lines_without_stops_and_repeats():
    lines = ["the staff were friendly and helpful", "the staff was very helpful and friendly"]
    lines += ["our room had a view of the river", "staff seemed friendly and helpful to us"]
    chosen = str(summarize("\n".join(lines * 5), sentences=2)).splitlines()
    assert chosen == [lines[0], lines[2]]
    assert len(set(str(summarize("\n".join(lines * 5), sentences=3)).splitlines())) == 3


def test_markup_and_terminal_codes_are_not_passed_on():
    code = (
        "## The harbour bridge repairs ferry\n```\nbridge = ferry(harbour, repairs, council)\n```"
    )
    assert "ferry(" not in str(summarize(f"{code}\n{ARTICLE}", sentences=99))
    assert "##" not in str(summarize(f"{code}\n{ARTICLE}"))
    assert str(summarize("The bridge is \x1b[31mred.")) == "The bridge is ?[31mred."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no words"),
        (b" \n...\n", "no words"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
        (bytes(range(1, 128)) * 9, "not plain text"),
        (b"%PDF-1.4\n1 0 obj", "not plain text"),
    ],
)
def test_what_is_not_text_is_refused(article, content, cause):
    article.write_bytes(content)
    assert f"{article}: {cause}" in refusal("summarize", article)


def test_mistakes_are_named(article, monkeypatch):
    assert "no such file" in refusal("summarize", article.with_name("lost"))
    assert "'tfidf'?" in refusal("summarize", article, "--similarity", "tf-idf")
    assert "give --vectors" in refusal("summarize", article, "--method", "multsum")
    assert "no use for" in refusal("summarize", article, "--vectors", "v", "--method", "default")
    monkeypatch.setattr(summaries, "MAX_BYTES", 100)
    assert "limit" in refusal("summarize", article)


def test_the_default_imports_nothing_heavy(article):
    program = (
        "import sys; from emcomm.cli.main import _run; _run(sys.argv[1:]); print(*sys.modules)"
    )
    out = subprocess.check_output([sys.executable, "-c", program, "summarize", article], text=True)
    assert "harbour" in out
    assert not {"torch", "pandas", "pyarrow", "sklearn", "spacy", "numba"} & set(out.split())


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(["the", "cat", "good", "Dog", "é", ".", "\n", "#", "```", "9"])),
    st.sampled_from([name for name in MEASURES if "-" not in name] + ["tfidf,positive"]),
    st.sampled_from(["sentences", "words", "bytes"]),
    st.integers(1, 12),
    st.booleans(),
)
def test_any_text_gets_a_summary_within_its_budget(words, name, unit, budget, bigrams):
    try:
        with np.errstate(all="raise"):
            text = str(
                summarize(" ".join(words), similarity=name, bigrams=bigrams, **{unit: budget})
            )
    except EmcommError:
        return
    sizes = {"sentences": text.split("\n"), "words": text.split(), "bytes": f"{text}\n".encode()}
    assert text
    assert len(sizes[unit]) <= budget


def test_a_broken_word_loses_its_hyphen_and_a_sentence_its_footnote():
    text = "The harbour reopened and the coun-\ncil paid for it.[3] The ferry ran on time again."
    assert str(summarize(text)).startswith("The harbour reopened and the council paid for it.\n")


def test_each_record_gets_a_row(tmp_path):
    records, out = tmp_path / "a.jsonl", tmp_path / "summaries.csv"
    bodies = [PARAGRAPHS[1], "", "=1+1 is a formula."]
    pd.DataFrame({"id": [7, 8, 9], "body": bodies}).to_json(records, orient="records", lines=True)
    command = "summarize", records, "--field", "body", "--sentences", 1
    first = "The council will close the harbour bridge for repairs in May."
    rows = result(*command, "--each")["summaries"]
    expected = [("7", first), ("8", ""), ("9", bodies[2])]
    assert [(row["id"], row["summary"]) for row in rows] == expected
    assert printed(*command, "--each").splitlines()[1] == f"{records}\t1\t7\t{first}"
    assert result(*command)["sentences"][0]["source"] == f"{records}#1"
    out.write_text("mine")
    assert "--force" in refusal(*command, "--out", out)
    printed(*command, "--out", out, "--force")
    assert pd.read_csv(out).summary.fillna("").tolist() == [first, "", f"'{bodies[2]}"]


def test_a_language_picks_stems_and_stop_words():
    text = (
        "Und der Hund war da und er war es auch. Und die Katze war da und sie war es auch. "
        "Und der Wind war da und er war es auch. Alte Brücken brauchen teure Kabel. "
        "Eine alte Brücke braucht Kabel."
    )
    plain = {"sentences": 1, "lead": 0, "readable": False, "idf": 0}
    assert "Brücke" in str(summarize(text, language="German", **plain))
    assert "Brücke" not in str(summarize(text, **plain))
    with pytest.raises(EmcommError, match="'german'"):
        summarize(text, language="germn")
    with pytest.raises(EmcommError, match="only for English"):
        summarize(text, language="de", similarity="positive")


def test_a_long_article_gives_its_definition_and_whole_short_sentences():
    random = np.random.default_rng(0)
    words = [f"topic{number}" for number in range(400)]
    common = " and ".join(words[:12])
    subjects = ["Terns", "Gulls", "Auks", "Skuas"] * 20
    body = [f"{each} like {' and '.join(random.choice(words[:120], 5))}." for each in subjects]
    body += [f"Terns said of {common}:", f"Terns eat {' and '.join(words[:60])}."]
    opening = "Terns are slender migratory seabirds of coasts, rivers and wetlands worldwide."
    text = "\n\n".join(["Tern", opening, *body[::-1]])
    chosen = str(summarize(text, sentences=3)).splitlines()
    assert chosen[0] == opening
    assert all(line.endswith(".") and len(line.split()) < 20 for line in chosen)
    assert opening not in str(summarize(text, sentences=3, readable=False))
