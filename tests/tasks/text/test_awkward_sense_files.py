"""Files that could be misread in silence."""

import pytest

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import decode
from emcomm.tasks.text.senses import read_instances
from emcomm.tasks.text.targets import split_at_target
from tests.support.command_line import refusal, result


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        'lemma\ttext\tsense\nbank\t"Go to the bank.\tx\nbank\tOn the bank."\ty\n',
        'lemma\tsense\ttext\nbank\tx\t"Go to the bank.\nbank\ty\tOn the bank.\n',
        "text,lemma,sense\n# a comment\n#money in the bank,bank,x\nOn the bank,bank,y\n",
        "Word sense annotations\nword;text;sense\nbank;a bank;x\nbank;the bank;y\n",
        "lemma,word,text,sense\nbank,banks,two [banks],x\nbank,bank,a bank,y\n",
        'lemma,text,sense\nbank,"two\nlines, a bank",x\nbank,a bank,y\n',
        'lemma\ttext\tsense\nbank\t"two\nlines, a bank"\tx\nbank\ta bank\ty\n',
    ],
)
def test_every_row_keeps_its_own_label(file, text):
    found = read_instances(file("data.csv", text))
    assert [(each.lemma, *each.labels) for each in found] == [("bank", "x"), ("bank", "y")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('lemma,sense,text\nbank,x,"Go to the bank.\nbank,y,On it.\n', "not closed"),
        ("lemma,text,start,end\nbank,  The bank floods,6,12\n", "cuts a word"),
    ],
)
def test_doubt_is_an_error(file, text, cause):
    with pytest.raises(EmcommError, match=cause):
        read_instances(file("data.csv", text))


def test_an_aside_is_not_taken_for_the_target():
    with pytest.raises(ValueError, match="'sic' or 'banks'"):
        split_at_target("The banks [sic] were closed.", "bank")
    assert split_at_target("She [went] to a good school.", "go")[1] == "went"


def test_a_stray_byte_spoils_only_itself():
    assert decode("café “au” lait…".encode()[:-1], "file") == "café “au” lait\ufffd"


def test_keys_match_by_lemma_and_may_have_a_header(file):
    gold = file("gold.key", "Lemma Instance Sense\nbank 1 x\nbank 2 y\n")
    key = file("answers.key", "plant 1 p\nplant 2 q\nbank.n 1 x\nbank.n 2 y\n")
    assert result("wsd", "score", gold, key)["f1"] == 1


def test_a_report_of_senses_replaces_nothing_and_mixes_nothing(file, tmp_path):
    data, report = file("data.csv", "lemma,text\nbank,a bank\n"), file("report.html", "mine")
    assert "already holds" in refusal("wsi", "senses", "bank", data, "--out", tmp_path)
    assert "of one kind" in refusal("wsi", "senses", "bank", tmp_path, "--out", tmp_path / "new")
    assert report.read_text() == "mine"
