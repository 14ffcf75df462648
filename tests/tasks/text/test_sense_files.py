import json
import tarfile
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.keys import KeyLine, format_line, parse_key, read_key, write_key
from emcomm.tasks.text.sense_tables import parse_json_lines
from emcomm.tasks.text.senses import Instance, read_instances
from emcomm.tasks.text.senseval_xml import parse_xml
from emcomm.tasks.text.targets import split_at_target

fuzz = settings(max_examples=60, deadline=None, derandomize=True, database=None)
SENSEVAL2 = """<?xml version="1.0" encoding="iso-8859-1" ?>
<!DOCTYPE corpus SYSTEM
  "lexical-sample.dtd">
<corpus lang='english'><lexelt item="colourful.a">
<!-- <instance id="commented"> -->
<instance id="colorful.7" docsrc="x">
<answer instance="colorful.7" senseid="colorful%3:00:00::"/> <answer senseid="P"/>
<context>
[head]Caf\xe9s [/head] &bquo;A&mdash;B&equo; <head sats="s">colourful</head>kites
<sat id="s">up</sat> [as ever]
</context>
</instance></lexelt></corpus>"""
SENSEVAL3 = """<lexelt item="ask.v">
<instance id="ask.v.bnc.01"><context>
R & D , 1 < 2&frac12 ; : <head>ask</head> and <head>ask</head> again .
</context></instance>
</lexelt>"""
SEMEVAL = """<instances lemma="win" partOfSpeech="v">
<instance id="win.v.1" lemma="win" partOfSpeech="v" token="won" tokenEnd="10" tokenStart="7"
>A &amp; B  won it.</instance></instances>"""


def read(tmp_path, text, name="instances.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_instances(tmp_path / name)


def test_senseval_2_loses_its_markup_and_keeps_its_words(tmp_path):
    (found,) = read(tmp_path, SENSEVAL2, "a.xml", "latin-1")
    assert found.text == 'Cafés "A—B" colourful kites\nup [as ever]'
    assert (found.lemma, found.key_lemma, found.target) == ("colourful.a", "colorful", "colourful")
    assert found.labels == ("colorful%3:00:00::", "P")


def test_senseval_3_need_not_be_well_formed(tmp_path):
    expected = Instance("ask.v.bnc.01", "ask.v", "R & D , 1 < 2½ : ", "ask", " and ask again .")
    assert read(tmp_path, SENSEVAL3, "EnglishLS.train") == [expected]


def test_semeval_offsets_count_characters_not_entities(tmp_path):
    assert read(tmp_path, SEMEVAL) == [Instance("win.v.1", "win.v", "A & B  ", "won", " it.")]


@pytest.mark.parametrize(
    "text",
    [
        "id,lemma,text,sense\n1,bank,the [bank] of it,river side|edge",
        "Senses\n\nSense;Sentence;Word;ID\r\n;;;\r\nriver side | edge;the *bank* of it;bank;1\r\n",
        "id\tlemma\tleft\ttarget\tright\tlabel\n1\tbank\tthe\tbank\tof it\triver_side|edge",
        "id,lemma,text,start,end,sense\n1,bank,the bank of it,4,8,river side|edge",
        "id,lemma,text,sense,note\n1,bank,the bank of it,river side|edge,unmarked",
        '{"id": 1, "lemma": "bank", "text": "the <head>bank</head> of it", "more": {},'
        ' "senses": ["river side", "edge"]}\n\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_plain_form_gives_the_same_instance(tmp_path, text, encoding):
    expected = Instance("1", "bank", "the ", "bank", " of it", ("river_side", "edge"))
    assert read(tmp_path, text, encoding=encoding) == [expected]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no instances"),
        ("lemma,text\nbank,no such word", "line 2: the text has no target"),
        ("lemma,text\nbank,bank to bank", "'bank' occurs 2 times"),
        ("lemma,text\nbank,[bank] to [bank]", "could be 'bank' or 'bank'"),
        ("lemma,text\nbank,the bank [sic]", "could be 'sic' or 'bank'"),
        ("lemma,text\n,the [bank]", "the lemma is missing"),
        ("lemma,text,start,end\nbank,the bank,4,9", "no part of the text"),
        ("lemma,text,id\nbank,a bank,1\nbank,the bank,1", "'1' is there twice"),
        (
            f"lemma,text,sense\nbank,a {'very ' * 20}old bank,\x1b[2J",
            "cannot be written in a key file",
        ),
        ("text,sense\na [bank],1", "expected a header with lemma"),
        ('{"lemma": "a", "text": "a"}\n[1]', "line 2: expected one JSON object"),
        ('{"lemma": "a", "text": ["a"]}', "text should be text"),
        (SENSEVAL3.replace("head>", "b>"), "line 2: the instance has no target"),
        (SENSEVAL3[:90], "has no </instance>"),
        (SENSEVAL3.removesuffix("</lexelt>"), "cut short"),
        (SEMEVAL.replace('"7"', '"6"'), "has ' won' at its offsets"),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(EmcommError, match=cause):
        read(tmp_path, text)


def test_a_folder_is_read_in_order_and_its_rows_are_numbered_by_file(tmp_path):
    for name in ("b.csv", "a.csv", "README"):
        (tmp_path / name).write_text("lemma,text\nbank,a bank\nbank,the bank")
    assert [each.id for each in read_instances(tmp_path)] == ["a.1", "a.2", "b.1", "b.2"]


@pytest.mark.parametrize(
    ("text", "word", "target"),
    [
        ("[sic] a [[bank]] *now*", "", "bank"),
        ("the Bank [1]", "bank", "Bank"),
        ("a bank of **banks**", "bank", "banks"),
        ("**he [went] there**", "go", "went"),
        ("a [work of art]", "art", "work of art"),
    ],
)
def test_other_brackets_are_not_taken_for_the_target(text, word, target):
    assert split_at_target(text, word)[1] == target


@pytest.mark.parametrize("unit", ["<a ", "<!--", "<instance a=' ", "&aaaa", "[/", "<a"])
def test_unclosed_markup_takes_no_quadratic_time(unit):
    started = time.process_time()
    with pytest.raises(EmcommError):
        list(parse_xml('<instance id="1">' + unit * 50_000 + "></instance>", "file"))
    assert time.process_time() - started < 1


_PIECES = st.sampled_from([*SENSEVAL2.split(), *SEMEVAL.split(), "</instance>", "&#xD800;", "&#9"])


@fuzz
@given(st.sampled_from([SENSEVAL2, SENSEVAL3, SEMEVAL]), st.integers(0, 400), _PIECES | st.text())
def test_damaged_xml_is_read_or_refused(text, place, piece):
    try:
        found = list(parse_xml(text[:place] + piece + text[place + 3 :], "file"))
    except EmcommError:
        return
    assert all(each.target and each.id.split() == [each.id] for each in found)


_NAMES = st.sampled_from(["lemma", "text", "sense", "id", "target", "start", "end", "left"])
_VALUES = st.sampled_from(["a", "a [b] c", 0, 1, None, 1.5, ["x"], "²"]) | st.text()


@fuzz
@given(st.dictionaries(_NAMES, _VALUES))
def test_any_record_is_read_or_refused(tmp_path_factory, changes):
    line = json.dumps({"lemma": "a", "text": "a b"} | changes)
    try:
        (found,) = parse_json_lines(line, tmp_path_factory.getbasetemp())
    except EmcommError:
        return
    assert found.target.strip()
    written = format_line(KeyLine(found.lemma, found.id, found.labels))
    assert parse_key(written, "key")[0][:3] == (found.lemma, found.id, found.labels)


def test_key_lines_are_given_as_they_stand():
    assert parse_key("a 1 x/2 y and/or !! why\n\n a  1\n", "key") == [
        KeyLine("a", "1", ("x", "y", "and/or"), (2.0, None, None)),
        KeyLine("a", "1", (), ()),
    ]


@pytest.mark.parametrize("text", ["", "a", "a 1 x/-1", "a 1 x/nan", "a 1 x/inf", "<?xml v?>"])
def test_a_bad_key_is_refused(text):
    with pytest.raises(EmcommError, match="key"):
        parse_key(text, "key")


@fuzz
@given(st.text("ab1./!- \n"))
def test_what_is_read_from_a_key_can_be_written_back(text):
    try:
        lines = parse_key(text, "key")
    except EmcommError:
        return
    again = parse_key("\n".join(map(format_line, lines)), "key")
    assert [line[:3] for line in again] == [line[:3] for line in lines]


def test_a_label_with_a_slash_is_read_back(tmp_path):
    write_key(gold := tmp_path / "gold", [KeyLine("a", "1", ("1/2",))])
    assert read_key(gold)[0].labels == ("1/2",)


def test_semeval_s_two_forms_agree(shared_data, tmp_path):
    with tarfile.open(shared_data / "semeval2013/semeval2013.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    by_offsets, by_tags = (
        {each.id: (each.lemma, each.target, "".join(each.text.split())) for each in instances}
        for form in ("xml-format", "senseval2-format")
        for instances in [read_instances(tmp_path / "semeval2013/contexts" / form)]
    )
    assert (len(by_offsets), len(by_tags)) == (3564, 3571)
    assert by_offsets.items() <= by_tags.items()
