"""One rule for what a word is, so that vectors and their users agree."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e"
WORD = re.compile(rf"[^\W_]+(?:[{_MARKS}]+[^\W_]*)*")
"""Letters and digits, with the vowel signs and accents that `\\w` leaves out."""
_ASCII_WORDS = bytes(
    ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 10 if code == 10 else 32
    for code in range(256)
)
# These stay uncompiled, since compiling so many characters would slow every start.
_HAN = "[\u3400-\u9fff]"
_WITHOUT_BLANKS = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]"
_LONGEST_CHINESE_WORD = 6
_CONTEXT = 12


@cache
def _chinese_runs() -> re.Pattern[str]:
    return re.compile(f"{_HAN}{_HAN}*")


def has_chinese(text: str) -> bool:
    return not text.isascii() and bool(_chinese_runs().search(text))


def _cut_into_words(run: re.Match[str]) -> str:
    import rjieba

    return f" {' '.join(rjieba.cut(run[0]))} "


def _with_blanks(line: str) -> str:
    """Chinese is cut into words by jieba, unless it has been, or is only a name in passing."""
    lengths = list(map(len, _chinese_runs().findall(line)))
    is_passing = 10 * sum(lengths) < len(line)
    if max(lengths) <= _LONGEST_CHINESE_WORD and (is_passing or re.search(f"{_HAN} {_HAN}", line)):
        return line
    return _chinese_runs().sub(_cut_into_words, line)


def is_word_edge(text: str, at: int) -> bool:
    """Whether a word can start or end there. In Thai or kana, which have no blanks, any can."""
    pair = text[at - 1 : at + 1]
    if at == 0 or len(pair) < 2 or not pair.isalnum():
        return True
    if not _chinese_runs().fullmatch(pair):
        return not pair.isascii() and bool(re.search(_WITHOUT_BLANKS, pair))
    import rjieba

    start = max(at - _CONTEXT, 0)
    return at - start in accumulate(map(len, rjieba.cut(text[start : at + _CONTEXT])))


def blank_out(text: str) -> str:
    """The same lines, with nothing but blanks between their tokens."""
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode()
    if "\n" in text:
        return "\n".join(map(blank_out, text.split("\n")))
    if has_chinese(text):
        text = _with_blanks(text)
    return " ".join(WORD.findall(unicodedata.normalize("NFC", text).lower()))


def tokenise(text: str) -> list[str]:
    """Lower-cased runs of letters and digits: "Don't" gives `don` and `t`."""
    return blank_out(text).split()


def tokenise_lines(text: str) -> Iterator[list[str]]:
    """The tokens of each line that has any."""
    return filter(None, map(str.split, blank_out(text).split("\n")))
