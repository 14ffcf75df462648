"""One occurrence of a word in its context, and the ways to point at it in plain text."""

import re
from dataclasses import dataclass

_MARKS = [
    re.compile(pattern)
    for pattern in (
        r"<head>([^<>]+)</head>",
        r"\[\[([^\[\]]+)\]\]",
        r"\*\*([^*]+)\*\*",
        r"\[([^\[\]]+)\]",
        r"\*([^*]+)\*",
    )
]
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
    name = "_".join(text.split())
    if not name.isprintable() or name.startswith("!!"):
        raise ValueError(f"{text[:40]!r} cannot be written in a key file")
    return name


def split_at_target(text: str, word: str = "") -> tuple[str, str, str]:
    """Left, target and right. The target is marked, or else is the one occurrence of `word`.

    The first kind of mark in `_MARKS` that the text has counts, so that `[[word]]` can be used
    in a text with other brackets. Raises ValueError with the cause.
    """
    for mark in _MARKS:
        if found := [match for match in mark.finditer(text) if match[1].strip()]:
            break
    else:
        pattern = rf"(?<!\w)({re.escape(word)})(?!\w)"
        found = list(re.finditer(pattern, text, re.IGNORECASE)) if word else []
        if len(found) > 1:
            raise ValueError(f"{word!r} occurs {len(found)} times; {HOW_TO_MARK}")
    if not found:
        raise ValueError(f"the text has no target; {HOW_TO_MARK}")
    if len(found) > 1:
        raise ValueError(f"{len(found)} targets are marked; mark one, as <head>word</head>")
    (match,) = found
    return text[: match.start()], match[1].strip(), text[match.end() :]
