"""The all-words format, and its keys without lemmas."""

import pytest

from emcomm.experiment.errors import EmcommError
from emcomm.tasks import wsd
from emcomm.tasks.text.keys import parse_key
from emcomm.tasks.text.senses import read_instances
from tests.support.command_line import printed, refusal, result

XML = """<?xml version="1.0" encoding="UTF-8" ?>
<corpus lang="en" source="sample"><text id="d000">
<sentence id="d000.s000">
<wf lemma="muddy" pos="ADJ">Muddy</wf>
<instance id="d000.s000.t000" lemma="bank" pos="NOUN">banks</instance>
<wf lemma="&amp;" pos="CONJ">&amp;</wf>
<instance id="d000.s000.t001" lemma="give_way" pos="VERB">gave way</instance>
</sentence>
<sentence id="d000.s001">
<instance id="d000.s001.t000" lemma="bank" pos="NOUN">Banks</instance>
<wf lemma="lend" pos="VERB">lend</wf>
</sentence>
</text></corpus>
"""
KEY = """d000.s000.t000 bank%1:17:01::
d000.s000.t001 give_way%2:38:00:: give_way%2:30:00::
d000.s001.t000 bank%1:14:00::
"""


@pytest.fixture
def data(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/a.gold.key.txt").write_text(KEY)
    (tmp_path / "set/a.data.xml").write_text(XML)
    return tmp_path / "set/a.data.xml"


def test_instances_have_their_sentence_and_the_senses_of_the_key_beside_them(data):
    found = [(e.lemma, e.left, e.target, e.right, len(e.labels)) for e in read_instances(data)]
    assert found == [
        ("bank.n", "Muddy ", "banks", " & gave way", 1),
        ("give_way.v", "Muddy banks & ", "gave way", "", 2),
        ("bank.n", "", "Banks", " lend", 1),
    ]
    assert read_instances(data.parent) == read_instances(data)


def test_answers_have_two_columns_and_score_against_either_file(data, tmp_path):
    model = wsd.train(data, tmp_path / "model")
    answers = printed("wsd", "predict", model.folder, data)
    assert answers.splitlines()[::2] == KEY.splitlines()[::2]
    (tmp_path / "answers").write_text(answers)
    for gold in (data, data.with_name("a.gold.key.txt")):
        assert result("wsd", "score", gold, tmp_path / "answers")["f1"] == 1
    assert wsd.score(data, tmp_path / "answers").by_lemma["bank.n"].total == 2
    assert "has no lemmas" in refusal("wsi", "score", *[tmp_path / "answers"] * 2)


def test_scores_are_those_of_the_framework_s_scorer():
    """It gives each answer its share of right senses, over those answered and over all."""
    answers = "d000.s000.t000 bank%1:17:01:: bank%1:14:00::\nd000.s000.t001 give_way%2:30:00::\n"
    fine = wsd.score(parse_key(KEY, "gold"), parse_key(answers, "key")).fine
    assert (fine.precision, fine.recall, fine.f1) == (0.75, 0.5, 0.6)


@pytest.mark.parametrize(
    ("text", "lemma"),
    [
        ("senseval2.d000.s000.t000 x y", ""),
        ("mine.7 bn:00008364n", ""),
        ("id sense\nfirst shore\nsecond money\nthird shore money", ""),
        ("bank 1\nbank 2\nbank 3 shore", "bank"),
        ("art art.40001 art%1:06:00::", "art"),
    ],
)
def test_a_key_s_content_tells_whether_it_has_lemmas(text, lemma):
    assert parse_key(text, "key")[0].lemma == lemma


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.data.xml", XML[:-30], "cut short"),
        ("a.data.xml", XML.replace('lemma="bank"', ""), "lacks its id, its lemma"),
        ("a.gold.key.txt", KEY.replace("d000", "d001"), "labels none"),
        ("b.data.xml", XML.replace("bank", "shore").replace("give", "make"), "is also in"),
    ],
)
def test_faults_are_named(data, name, text, cause):
    data.with_name(name).write_text(text)
    with pytest.raises(EmcommError, match=cause):
        read_instances(data.parent)
