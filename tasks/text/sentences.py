"""Sentences and their places, once it is clear which line breaks are only wrapping."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from emcomm.tasks.text.sentence_ends import FOOTNOTE, lacks_blanks, sentence_starts

_STOP = r"[.!?…。！？।؟][\"'”“’«»」)\]*_]{0,3}"  # noqa: RUF001
_ENDS_IN_STOP = re.compile(rf"{_STOP}(?:{FOOTNOTE})*$")
_ANY_STOP = re.compile(_STOP + r"(?:[\s\[]|$)")
_STOP_THEN_CAPITAL = re.compile(_STOP + r"\s+\W?[A-Z]")
_TOKENISED_STOPS = (" .", " !", " ?")
_MARKER = re.compile(r"(?:[-*+•]|#{1,6}|\d{1,2}[.)])\s")
_WIDEST_WRAP = 200
_LINES_SAMPLED = 2000
_SLACK = 4
"""Some tools wrap by bytes, of which a dash or a curly quote has three."""
_LONG_SENTENCE = 400
"""Characters. Prose has a stop more often than this."""


class Sentence(NamedTuple):
    text: str
    """On one line, with single spaces."""
    start: int
    end: int
    """`start` and `end` index the characters of the whole text."""
    line: int
    """Where it starts, from 1."""


class _Break(NamedTuple):
    """Between two lines of a paragraph."""

    reach: int
    """How long the first line would be with the next one's first word."""
    next_word: str
    after_stop: bool

    @property
    def is_mid_sentence(self) -> bool:
        return self.next_word.islower() and not self.after_stop


def ends_in_stop(text: str) -> bool:
    """Closing quotation marks, brackets and footnote marks may follow the stop."""
    if text.endswith(".") or text[-1:].isalpha():
        return text.endswith(".")
    return bool(_ENDS_IN_STOP.search(text[-24:]))


def _break(before: str, after: str) -> _Break:
    word, stop = after.split(maxsplit=1)[0], ends_in_stop(before)
    slack = 0 if before.isascii() and word.isascii() else _SLACK
    return _Break(len(before) + 1 + len(word) + slack, word, stop)


def _ends_in_hyphen(line: str) -> bool:
    return line.endswith("-") and line[-2:-1].isalpha()


def _wrap_width(text: str, lines: Sequence[str], breaks: Sequence[_Break]) -> float:
    """The reach past which a line was cut for lack of room. Infinite if lines are not wrapped."""
    cuts = [each for each in breaks if not each.after_stop]
    stops = len(_ANY_STOP.findall(text))
    is_punctuated = stops * _LONG_SENTENCE >= sum(map(len, lines))
    if not (cuts and is_punctuated and (stops > 2 or ends_in_stop(text.rstrip()))):
        return float("inf")
    width = sorted(len(line) for line in lines if line)[sum(map(bool, lines)) * 9 // 10]
    mid_sentence = sorted(cut.reach for cut in cuts if not cut.next_word.istitle())
    if (
        width > _WIDEST_WRAP
        or median(cut.reach for cut in cuts) < 0.85 * width
        or len(mid_sentence) < len(cuts) // 4
    ):
        return float("inf")
    # Text set in a proportional font has a ragged margin.
    ragged = mid_sentence[len(mid_sentence) // 20] - 1 if mid_sentence else width
    return max(min(width, ragged), 0.7 * width)


def _breaks(lines: Sequence[str], step: int) -> dict[int, _Break]:
    """Before each line that has another so many lines above it."""
    return {
        number: _break(lines[number - step], lines[number])
        for number in range(step, len(lines))
        if lines[number - step] and lines[number]
    }


def _is_double_spaced(lines: Sequence[str]) -> bool:
    """Whether blank lines alternate with the text, even in the middle of sentences."""
    if lines.count("") < 0.45 * len(lines):
        return False
    breaks = _breaks(lines, 2)
    mid_sentence = sum(cut.is_mid_sentence for cut in breaks.values())
    return mid_sentence * 4 > len(breaks) and len(_breaks(lines, 1)) * 10 <= len(breaks)


def _passages(text: str) -> Iterator[tuple[int, int]]:
    """The spans that no sentence crosses: paragraphs, headings, list items and unwrapped lines."""
    whole = text.split("\n")
    lines = [line.rstrip() for line in whole]
    step = 2 if _is_double_spaced(lines[:_LINES_SAMPLED]) else 1
    breaks = _breaks(lines, step)
    width = _wrap_width(text, lines, list(breaks.values()))
    # Where sentences start with capitals, lines that often do not are broken by hand.
    has_capitals = len(_STOP_THEN_CAPITAL.findall(text)) * _LONG_SENTENCE >= sum(map(len, lines))
    mid_sentence = sum(cut.is_mid_sentence for cut in breaks.values())
    is_broken = has_capitals and mid_sentence * 10 > len(breaks)
    start, position, first = 0, 0, ""
    for number, line in enumerate(lines):
        goes_on = not line and number + 1 in breaks
        if (cut := breaks.get(number)) and not first.startswith("#"):
            if _MARKER.match(line.lstrip()):
                goes_on = cut.reach > width and not (cut.after_stop or _MARKER.match(first))
            elif not lines[number - step].endswith(_TOKENISED_STOPS):
                goes_on = cut.reach > width or (cut.is_mid_sentence and is_broken)
                goes_on |= cut.is_mid_sentence and _ends_in_hyphen(lines[number - step])
                goes_on |= cut.next_word in ".!?" and not cut.after_stop
        if not goes_on:
            if first:
                yield start, position
            start, first = position, line.lstrip()
        position += len(whole[number]) + 1
    if first:
        yield start, len(text)


def _split(passage: str, language: str, is_glued: bool) -> Iterator[str]:
    """The passage has single spaces, so layout cannot sway its sentences."""
    marker = _MARKER.match(passage)
    skipped = marker.end() if marker else 0  # a list item's number is no sentence
    starts = [skipped + start for start in sentence_starts(passage[skipped:], language, is_glued)]
    for first, last in pairwise((0, *starts, len(passage))):
        if sentence := passage[first:last].strip():
            yield sentence


def _end(flat: str, sentence: str, start: int) -> int:
    """Where the sentence ends in a text that may have wider gaps between its words."""
    if flat.startswith(sentence, start):
        return start + len(sentence)
    for word in sentence.split():
        start = flat.index(word, start) + len(word)
    return start


def split_sentences(text: str, language: str | None = "en") -> list[Sentence]:
    """Takes prose, hard-wrapped or not, or a sentence per line, with or without full stops."""
    sentences, line, counted = [], 1, 0
    is_glued = lacks_blanks(text)
    for offset, end in _passages(text):
        flat, position = text[offset:end].replace("\n", " "), 0
        for sentence in _split(" ".join(flat.split()), language or "en", is_glued):
            start = flat.index(sentence[0], position)
            position = _end(flat, sentence, start)
            line, counted = line + text.count("\n", counted, offset + start), offset + start
            sentences.append(Sentence(sentence, offset + start, offset + position, line))
    return sentences
