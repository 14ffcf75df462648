"""One occurrence of a word in its context, and the ways to point at it in plain text."""

import re
import unicodedata
from dataclasses import dataclass

_SURE_MARK = re.compile(r"<head>([^<>]+)</head>|\[\[([^\[\]]+)\]\]")
_PLAIN_MARK = re.compile(r"\[([^\[\]]{1,40})\]|\*\*([^*\[]{1,40})\*\*|\*([^*\[]{1,40})\*")
_ENDINGS = r"(?:[ey]|\w?(?:s|es|ed|ing|er|est))?"
HOW_TO_MARK = "mark it as [word], [[word]], *word* or <head>word</head>"


@dataclass(frozen=True, slots=True)
class Instance:
    """`left + target + right` is the text. `id`, `lemma` and the labels hold no blanks."""

    id: str
    lemma: str
    left: str
    target: str
    right: str
    labels: tuple[str, ...] = ()
    alias: str = ""
    """The lemma's name in key files, where it differs: Senseval-2's `art.n` is `art` there."""

    @property
    def text(self) -> str:
        return self.left + self.target + self.right

    @property
    def key_lemma(self) -> str:
        return self.alias or self.lemma

    @property
    def word(self) -> str:
        return word_of(self.lemma)


def word_of(lemma: str) -> str:
    """A lemma without its part of speech: `bank` for `bank.n`."""
    return re.sub(r"(?<=.)\.[nvajrs]$", "", lemma)


def as_name(text: str) -> str:
    """An id, lemma or label as one field of a key file."""
    name = "_".join(unicodedata.normalize("NFC", text).split())
    if not name.isprintable() or name.startswith("!!"):
        raise ValueError(f"{text[:40]!r} cannot be written in a key file")
    return name


def _inside(mark: re.Match[str]) -> str:
    return mark[mark.lastindex or 0].strip()


def _unsure_targets(text: str, word: str) -> list[re.Match[str]]:
    """Brackets and stars have other uses, such as `[1]` and `[sic]`, so doubt is an error."""
    marks = [m for m in _PLAIN_MARK.finditer(text) if any(map(str.isalpha, _inside(m)))]
    if not word or any(word[:1].lower() in _inside(mark)[:1].lower() for mark in marks):
        return marks
    # Beside a mark that does not look like the word, an inflected form raises doubt too.
    form = re.escape(re.sub("(?<=..)[ey]$", "", word)) + _ENDINGS if marks else re.escape(word)
    bare = list(re.finditer(rf"(?<!\w){form}(?!\w)", text, re.IGNORECASE))
    if marks:
        return marks + [m for m in bare if not marks[0].start() <= m.start() < marks[0].end()]
    if len(bare) > 1:
        raise ValueError(f"{word!r} occurs {len(bare)} times; {HOW_TO_MARK}")
    return bare


def split_at_target(text: str, word: str = "") -> tuple[str, str, str]:
    """Left, target and right. The target is marked, or else is the one occurrence of `word`.

    Raises ValueError with the cause.
    """
    found = [mark for mark in _SURE_MARK.finditer(text) if _inside(mark)]
    if not (found := found or _unsure_targets(text, word)):
        raise ValueError(f"the text has no target; {HOW_TO_MARK}")
    if len(found) > 1:
        first, second = (_inside(each)[:40] for each in found[:2])
        raise ValueError(f"the target could be {first!r} or {second!r}; mark one, as [[word]]")
    (match,) = found
    return text[: match.start()], _inside(match), text[match.end() :]
