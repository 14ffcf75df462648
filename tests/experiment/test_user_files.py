# ruff: noqa: RUF001
import pytest

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import decode

WESTERN = ["café", "ü;ß\n", "a,b\nMüller,Núñez\nSøren,François\n", "naïve", "£3 – €4", "x,µm\n1,2"]
RUSSIAN = "Порт снова открылся в понедельник после шторма."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_and_long_files_are_read_in_the_usual_encodings(encoding):
    for text in (*WESTERN, "", "1,2\n" * 100_000 + "Søren,3\n"):
        assert decode(text.encode(encoding), "file") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((RUSSIAN, encoding) for encoding in ("cp1251", "koi8-r", "cp866")),
        ("source,target\nИван,Ольга\n", "cp1251"),
        ("港口在周一重新开放。渡轮在中午恢复了正常的班次。", "gbk"),
        ("港口在週一重新開放。渡輪在中午恢復了正常的班次。", "big5"),
        ("港は月曜日に再開しました。", "shift_jis"),
        ("Přístav byl v pondělí po bouři znovu otevřen.", "cp1250"),
    ],
)
def test_legacy_encodings_are_read_right(text, encoding):
    assert decode(text.encode(encoding), "file") == text


@pytest.mark.parametrize("data", [b"\x1f\x8b\x08\0\0\0abc", b"PK\3\4\0\0a", b"words\0and words"])
def test_what_is_not_text_is_refused(data):
    with pytest.raises(EmcommError, match="not a text file"):
        decode(data, "file")
