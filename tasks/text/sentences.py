"""Sentences, by Wikimedia's sentencex, once it is clear which line breaks are only wrapping."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from sentencex import get_sentence_boundaries

_STOP = r"[.!?…。！？][\"'”’)\]*_]{0,3}"  # noqa: RUF001
_ENDS_IN_STOP = re.compile(_STOP + "$")
_ANY_STOP = re.compile(_STOP + r"(?:\s|$)")
_STOP_THEN_CAPITAL = re.compile(_STOP + r"\s+\W?[A-Z]")
_TOKENISED_STOPS = (" .", " !", " ?")
_MARKER = re.compile(r"(?:[-*+•]|#{1,6}|\d{1,2}[.)])\s")
_MISSED_END = re.compile(
    r" (?:me|art|ill|ore|miss|no|ok|OK|[mM]ay|etc)\. (?=[A-Z])| (?<!\. )[.!?] (?![.!?\"'”)])"
)
"""After words that the library takes for abbreviations, and at the stops of tokenised text."""
_WITHOUT_QUOTES = str.maketrans(dict.fromkeys("\"'“”‘’«»`()[]", " "))  # noqa: RUF001
_WIDEST_WRAP = 200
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


def _break(before: str, after: str) -> _Break:
    word, stop = after.split(maxsplit=1)[0], _ENDS_IN_STOP.search(before[-4:])
    slack = 0 if before.isascii() and word.isascii() else _SLACK
    return _Break(len(before) + 1 + len(word) + slack, word, bool(stop))


def _wrap_width(text: str, lines: Sequence[str], breaks: Sequence[_Break]) -> float:
    """The reach past which a line was cut for lack of room. Infinite if lines are not wrapped."""
    cuts = [each for each in breaks if not each.after_stop]
    stops = len(_ANY_STOP.findall(text))
    is_punctuated = stops * _LONG_SENTENCE >= sum(map(len, lines))
    ends_in_stop = _ENDS_IN_STOP.search(text.rstrip()[-4:])
    if not (cuts and is_punctuated and (stops > 2 or ends_in_stop)):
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


def _passages(text: str) -> Iterator[tuple[int, int]]:
    """The spans that no sentence crosses: paragraphs, headings, list items and unwrapped lines."""
    whole = text.split("\n")
    lines = [line.rstrip() for line in whole]
    breaks = {
        number: _break(lines[number - 1], lines[number])
        for number in range(1, len(lines))
        if lines[number - 1] and lines[number]
    }
    width = _wrap_width(text, lines, list(breaks.values()))
    # Where sentences start with capitals, lines that often do not are broken by hand.
    has_capitals = len(_STOP_THEN_CAPITAL.findall(text)) * _LONG_SENTENCE >= sum(map(len, lines))
    mid_sentence = sum(cut.is_mid_sentence for cut in breaks.values())
    is_broken = has_capitals and mid_sentence * 10 > len(breaks)
    start, position, first = 0, 0, ""
    for number, line in enumerate(lines):
        goes_on = False
        if (cut := breaks.get(number)) and not first.startswith("#"):
            if _MARKER.match(line.lstrip()):
                goes_on = cut.reach > width and not (cut.after_stop or _MARKER.match(first))
            elif not lines[number - 1].endswith(_TOKENISED_STOPS):
                goes_on = cut.reach > width or (cut.is_mid_sentence and is_broken)
                goes_on |= cut.next_word in ".!?" and not cut.after_stop
        if not goes_on:
            if first:
                yield start, position
            start, first = position, line.lstrip()
        position += len(whole[number]) + 1
    if first:
        yield start, len(text)


def _starts(passage: str) -> list[int]:
    """Of all sentences but the first. The library would also cut `ASP.NET` in two."""
    starts = (found["start_index"] for found in get_sentence_boundaries("en", passage)[1:])
    spaced = {at for at in starts if passage[at - 1] == " " or not passage[at - 1].isascii()}
    return sorted(spaced.union(found.end() for found in _MISSED_END.finditer(passage)))


def _split(passage: str) -> Iterator[list[str]]:
    """The words of each sentence. The library sees single spaces, so layout cannot sway it."""
    marker = _MARKER.match(passage)
    skipped = marker.end() if marker else 0  # a list item's number is no sentence
    starts = (skipped + start for start in _starts(passage[skipped:]))
    for first, last in pairwise((0, *starts, len(passage))):
        sentence, start = passage[first:last], 0
        if len(sentence) > _LONG_SENTENCE:  # it never splits inside quotes, even stray ones
            for inner in _starts(sentence.translate(_WITHOUT_QUOTES)):
                if (end := sentence.rfind(" ", start, inner)) > start:
                    yield sentence[start:end].split()
                    start = end
        yield sentence[start:].split()


def split_sentences(text: str) -> list[Sentence]:
    """Takes prose, hard-wrapped or not, or a sentence per line, with or without full stops."""
    sentences, line, counted = [], 1, 0
    for position, end in _passages(text):
        for words in filter(None, _split(" ".join(text[position:end].split()))):
            joined, start = " ".join(words), text.index(words[0], position)
            if text.startswith(joined, start):
                position = start + len(joined)
            else:
                for word in words:
                    position = text.index(word, position) + len(word)
            line, counted = line + text.count("\n", counted, start), start
            sentences.append(Sentence(joined, start, position, line))
    return sentences
