"""One rule for what a word is, so that vectors and their users agree."""

import re
import unicodedata
from collections.abc import Iterator

_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e"
WORD = re.compile(rf"[^\W_]+(?:[{_MARKS}]+[^\W_]*)*")
"""Letters and digits, with the vowel signs and accents that `\\w` leaves out."""
_ASCII_WORDS = bytes(
    ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 10 if code == 10 else 32
    for code in range(256)
)


def blank_out(text: str) -> str:
    """The same lines, with nothing but blanks between their tokens."""
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode()
    if "\n" in text:
        return "\n".join(map(blank_out, text.split("\n")))
    return " ".join(WORD.findall(unicodedata.normalize("NFC", text).lower()))


def tokenise(text: str) -> list[str]:
    """Lower-cased runs of letters and digits: "Don't" gives `don` and `t`."""
    return blank_out(text).split()


def tokenise_lines(text: str) -> Iterator[list[str]]:
    """The tokens of each line that has any."""
    return filter(None, map(str.split, blank_out(text).split("\n")))
