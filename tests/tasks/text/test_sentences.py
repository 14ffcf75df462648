# ruff: noqa: RUF001
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm.tasks.text.sentences import split_sentences

PARAGRAPHS = [
    ["Harbour bridge to close"],
    [
        "Dr. Okafor told the council on Monday that the old bridge must close for repairs.",
        "The work will cost $3.5 million, e.g. for new cables, and should end by the spring.",
        "Will the ferry cope with the traffic?",
    ],
    [
        '"We have no choice," said Mayor Elin Berg of North Haven.',
        "Shop owners on Quay Street fear that their customers will simply drive elsewhere.",
        "J. R. Lund, who runs the café, expects to lose a third of his trade.",
    ],
]
SENTENCES = [sentence for paragraph in PARAGRAPHS for sentence in paragraph]


def texts(text):
    return [sentence.text for sentence in split_sentences(text)]


@pytest.mark.parametrize("between", ["\n\n", "\n", "\r\n\r\n"])
@pytest.mark.parametrize("width", [35, 50, 60, 72, 80, 100, 10_000])
def test_wrapping_changes_no_sentence(width, between):
    wrapped = (textwrap.fill(" ".join(paragraph), width) for paragraph in PARAGRAPHS)
    assert texts(between.join(wrapped)) == SENTENCES


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_lines_without_full_stops_are_sentences(case):
    even = ["The battery lasts all day", "The screen is very bright", "The keys feel a bit cheap"]
    for lines in (even, [*even, "Wow!", *even], [*SENTENCES[3:6], *even]):
        lines = [case(line.rstrip(".?")) for line in lines]
        assert texts("\n".join(lines)) == lines


def test_headings_and_list_items_stand_alone():
    text = "# Plan\nWe leave at dawn. Bring all\nthat you need\n- a tent\n1. Pack it. Then sleep."
    assert texts(text) == [
        *("# Plan", "We leave at dawn.", "Bring all that you need"),
        *("- a tent", "1. Pack it.", "Then sleep."),
    ]


def test_a_stop_inside_a_word_ends_nothing():
    assert texts("We use ASP.NET now. It works.") == ["We use ASP.NET now.", "It works."]


def test_stray_quotes_do_not_swallow_a_page():
    middle = "The rest of it works well enough. " * 30
    assert len(texts(f'It said "new on the box. {middle}The box said old" too.')) == 32


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text(" \n\r\t\x0c.!\"'(-#1aAé😀。") | st.text(), st.integers(1, 40))
def test_sentences_hold_all_the_text_and_know_their_place(piece, repeats):
    text = piece * repeats
    sentences = split_sentences(text)
    assert "".join("".join(s.text.split()) for s in sentences) == "".join(text.split())
    for sentence in sentences:
        assert " ".join(text[sentence.start : sentence.end].split()) == sentence.text
        assert sentence.line == 1 + text.count("\n", 0, sentence.start)


@pytest.mark.parametrize(
    ("language", "between", "sentences"),
    [
        ("en", " ", ["It dates from the '60s.", "Rock 'n' roll came.", "The boys' band plays."]),
        ("en", " ", ['It has 12" beams.', "They are oak.", 'Each plank is 2" thick.']),
        ("en", " ", ["It was small :( but clean.", "We slept.", "We will return :) soon."]),
        ("en", " ", ["They fly.[1]", "They rest.[2][3]", "They feed.¹", "They grew.12", "So."]),
        ("en", " ", ['"We are ready. We go," he said.', "He left (see p. 4. It is long).", "So."]),
        ("en", " ", ['"Is it?" he asked.', "He said 'Go now. It's late.'", "(It rained.)", "So."]),
        ("en", "", ["The pier is shut.", "Ferries wait.", "Mr.Smith left!", "Repairs go on."]),
        ("en", " ", ["Pass a torch.Tensor here.", "It works.", "It is fast.", "Try it.", "Go."]),
        ("de", " ", ["Am 3. Mai kam z.B. Schnee.", "»Gut. Ja.«", "Er lebte im 20. Jahrhundert."]),
        ("ru", " ", ["Он жил в Москве, т.е. дома.", "Ф. Тютчев уехал."]),
        ("sv", " ", ["Det är t.ex. bra.", "Han kom kl. 5 igår."]),
        ("fr", " ", ["M. Dupont est là !", "« Oui. Non. »", "Il part."]),
        ("zh", "", ["他说“好。走吧。”", "我们走了。", "“好。”"]),
    ],
)
def test_marks_and_languages(language, between, sentences):
    assert [each.text for each in split_sentences(between.join(sentences), language)] == sentences


@pytest.mark.parametrize("width", [35, 50, 60, 72])
def test_double_spacing_changes_no_sentence(width):
    wrapped = "\n\n".join(textwrap.fill(" ".join(paragraph), width) for paragraph in PARAGRAPHS)
    assert texts(wrapped.replace("\n", "\n\n")) == SENTENCES
