import itertools

import pytest

from emcomm.experiment.decoding import LABEL_ENCODINGS, guess_encoding
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import decode

WESTERN = ["café", "ü;ß\n", "a,b\nMüller,Núñez\nSøren,François\n", "naïve", "£3 – €4", "x,µm\n1,2"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_and_long_files_are_read_in_the_usual_encodings(encoding):
    for text in (*WESTERN, "", "1,2\n" * 100_000 + "Søren,3\n"):
        assert decode(text.encode(encoding), "file") == text


def test_a_few_western_names_among_numbers_are_not_taken_for_another_script():
    names = ["Søren", "Åsa", "Zoë", "José", "Kågebäck", "Þór", "Müller", "Núñez"]
    tables = {f"name,x\n{a},1\n{b},2\n": "cp1252" for a, b in itertools.combinations(names, 2)}
    tables["name,x\nАнна,1\nБорис,2\n"] = "cp1251"  # noqa: RUF001
    for text, encoding in tables.items():
        data = text.encode(encoding)
        assert data.decode(guess_encoding(data, "file", LABEL_ENCODINGS)) == text


@pytest.mark.parametrize("data", [b"\x1f\x8b\x08\0\0\0abc", b"PK\3\4\0\0a"])
def test_what_is_not_text_is_refused(data):
    with pytest.raises(EmcommError, match="not a text file"):
        decode(data, "file")
