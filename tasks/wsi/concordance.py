"""Finds words in a corpus of any size, and keeps a random sample of their sentences."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from emcomm.tasks.text.documents import Paths, find_files, listed
from emcomm.tasks.text.inflections import inflections
from emcomm.tasks.text.instances import Instance, word_of
from emcomm.tasks.text.reading import Reading, read_texts
from emcomm.tasks.text.sentences import split_sentences
from emcomm.tasks.text.tokens import is_word_edge

_REACH = 600
"""Characters on each side of a word, within which its sentence is sought."""
_BLANKS = re.compile(r"\s+")


class Occurrences(NamedTuple):
    sample: list[Instance]
    """In the corpus's order. An id is `FILE:LINE:COLUMN`, or `FILE#RECORD:LINE:COLUMN`."""
    total: int


class _Hit(NamedTuple):
    priority: float
    """Random. The least are kept."""
    number: int
    place: str
    before: str
    target: str
    after: str

    def instance(self, lemma: str, language: str | None) -> Instance:
        text, start = self.before + self.target + self.after, len(self.before)
        end = start + len(self.target)
        around = [s for s in split_sentences(text, language) if s.start < end and s.end > start]
        left, right = text[around[0].start : start], text[end : around[-1].end]
        left, target, right = (_BLANKS.sub(" ", part) for part in (left, self.target, right))
        return Instance(self.place, lemma, left, target, right)


def _pattern(forms: Iterable[str]) -> re.Pattern[str]:
    """It starts with a literal, which `re` finds many times faster than a word boundary."""
    spellings = (r"\s+".join(map(re.escape, form.split())) for form in sorted(forms, reverse=True))
    return re.compile(f"(?:{'|'.join(spellings)})(?![a-z0-9])")


def _spans(pattern: re.Pattern[str], lowered: str) -> list[tuple[int, int]]:
    spans = (match.span() for match in pattern.finditer(lowered))
    return [
        span for span in spans if is_word_edge(lowered, span[0]) and is_word_edge(lowered, span[1])
    ]


def _surroundings(block: str, start: int, end: int) -> tuple[str, str, str]:
    """Cut at line breaks if there are any, so that the splitter sees how the text is wrapped."""
    before, after = block[max(start - _REACH, 0) : start], block[end : end + _REACH]
    if start > _REACH:
        before = before.partition("\n" if "\n" in before[: _REACH // 2] else " ")[2]
    if end + _REACH < len(block):
        after = after.rpartition("\n" if "\n" in after[_REACH // 2 :] else " ")[0]
    return before, block[start:end], after


def _blocks(corpus: Paths, reading: Reading) -> Iterator[tuple[str, int, int, str]]:
    """Each with its source's name, and the line and column where it starts."""
    files = find_files(corpus)
    has_namesakes = len({file.name for file in files}) < len(files)
    for file, texts in groupby(read_texts(corpus, reading), attrgetter("path")):
        name = str(file) if has_namesakes else file.name
        name = "".join(c if c.isprintable() and c not in " !" else "_" for c in name)
        line = column = 1
        for _, block, record, _ in texts:
            if record:
                yield f"{name}#{record}", 1, 1, block
                continue
            yield name, line, column, block
            line += (breaks := block.count("\n"))
            column = len(block) - block.rfind("\n") if breaks else column + len(block)


def find_occurrences(
    lemmas: Iterable[str],
    corpus: Paths,
    most: int,
    language: str | None = "en",
    seed: int = 0,
    reading: Reading | None = None,
) -> dict[str, Occurrences]:
    """Of any inflection, in any case. A part of speech, as in `bank.n`, is ignored."""
    words = {lemma: word_of(lemma).replace("_", " ") for lemma in lemmas}
    forms = inflections(words.values(), language)
    patterns = {lemma: _pattern(forms[word]) for lemma, word in words.items()}
    corpus = listed(corpus)
    kept: dict[str, list[_Hit]] = {lemma: [] for lemma in words}
    totals = dict.fromkeys(words, 0)
    randoms = {lemma: np.random.default_rng(seed) for lemma in words}
    for name, first_line, first_column, block in _blocks(corpus, reading or Reading()):
        lowered = block.replace("İ", "I").lower()  # the one letter that would grow longer
        for lemma, pattern in patterns.items():
            if not (spans := _spans(pattern, lowered)):
                continue
            hits = kept[lemma]
            priorities = randoms[lemma].random(len(spans))
            line, line_start, counted = first_line, 1 - first_column, 0
            for index in np.sort(priorities.argsort()[:most]).tolist():
                start, end = spans[index]
                if breaks := block.count("\n", counted, start):
                    line, line_start = line + breaks, block.rfind("\n", counted, start) + 1
                counted, place = start, f"{name}:{line}:{start - line_start + 1}"
                order = priorities[index], totals[lemma] + index
                hits.append(_Hit(*order, place, *_surroundings(block, start, end)))
            if len(hits) >= 2 * most:
                kept[lemma] = sorted(hits)[:most]
            totals[lemma] += len(spans)
    samples = {lemma: sorted(hits)[:most] for lemma, hits in kept.items()}
    in_order = {lemma: sorted(hits, key=attrgetter("number")) for lemma, hits in samples.items()}
    return {
        lemma: Occurrences([hit.instance(lemma, language) for hit in hits], totals[lemma])
        for lemma, hits in in_order.items()
    }
