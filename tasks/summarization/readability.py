"""Which sentences of running prose can be read out of their context."""

import re
from collections import defaultdict

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.tasks.summarization.collection import Collection, Indices
from emcomm.tasks.summarization.measures import mean_cosine
from emcomm.tasks.text.sentences import ends_in_stop

_LEANING = re.compile(
    r"\W*(?:He|She|They|It|His|Her|Their|Its|This|These|That|Those|Such|Both|Here|Then|But|And|"
    r"Or|So|Yet|However|Also|Thus|Hence|Therefore|Instead|Moreover|Furthermore|Similarly|Other|"
    r"Others|Another|Nevertheless|Otherwise|Consequently|Finally|For example|For instance|"
    r"In addition|In contrast|As a result|On the other hand|The (?:latter|former|following))\b"
)
"""English openings that lean on the sentence before."""
_NOT_PROSE = re.compile(r"ISBN|://|doi:|\| |=| pp?\. ?\d")
_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)+ [A-Z]")
_SMALL_WORD = re.compile(r" [^\W\dA-Z]{4}")
_EASY_WORDS = 25
_BROKEN_COST, _LEANING_COST, _QUOTED_COST = 4.0, 1.5, 1.3
_OPENING_SENTENCES = 3
_LONGEST_INTRODUCTION = 70
_SUBJECT_TERMS = 5
_ALIKE, _MUCH_ALIKE = 0.08, 0.15
"""Mean cosines between sentences. Reviews of one thing have 0.1 to 0.3, and most articles less."""
_FEWEST_OPINIONS = 10


def are_opinions(text: Collection) -> bool:
    """Whether many voices say much the same, as in reviews. No sentence leans on another there,
    and the first is no better than the rest."""
    if len(text) < _FEWEST_OPINIONS:
        return False
    likeness = mean_cosine(text) - 1 / len(text)
    if likeness <= _ALIKE:
        return False
    on_next_line = np.diff([each.line for each in text.sentences]) == 1
    documents = len({each.source for each in text.sentences})
    is_listed = on_next_line.mean() > 0.6 or documents >= _FEWEST_OPINIONS
    return is_listed or (likeness > _MUCH_ALIKE and len(text) >= 3 * _FEWEST_OPINIONS)


def _is_whole(sentence: str) -> bool:
    """Not a heading, a list item, a lead-in to one, or a piece of a quotation."""
    return bool(
        ends_in_stop(sentence)
        and not (sentence[0].islower() or sentence[0] in ",;:)-*•")
        and sentence.count('"') % 2 == 0
        and sentence.count("(") == sentence.count(")")
        and sentence.count("“") == sentence.count("”") + sentence.count("„")
    )


def _is_title(sentence: str) -> bool:
    if _SECTION_NUMBER.match(sentence):
        return True
    return not _SMALL_WORD.search(sentence) and sum(map(str.istitle, sentence.split())) >= 3


def _cost(sentence: str) -> float:
    if not _is_whole(sentence) or _is_title(sentence) or _NOT_PROSE.search(sentence):
        return _BROKEN_COST
    leaning = _LEANING_COST if _LEANING.match(sentence) else 1.0
    is_speech = '"' in sentence or "“" in sentence or "«" in sentence or sentence[-1] in "?!"
    return leaning * (_QUOTED_COST if is_speech else 1.0)


def reading_costs(text: Collection, candidates: Indices) -> Floats:
    """What a sentence's gain is divided by: 1 if it is whole, stands alone and is not long."""
    costs: Floats = np.maximum(text.words[candidates] / _EASY_WORDS, 1.0)
    costs *= [_cost(text.sentences[each].text) for each in candidates.tolist()]
    return costs


def introductions(text: Collection, candidates: Indices) -> Indices:
    """For each document, the first whole sentence at its top that names one of the commonest
    terms, if any does. They are given as places among the candidates."""
    subject = np.argsort(-text.terms.sum(0), kind="stable")[:_SUBJECT_TERMS]
    names_subject = text.terms[:, subject].sum(1) > 0
    found, seen = [], defaultdict[str, int](int)
    for place, number in enumerate(candidates.tolist()):
        sentence = text.sentences[number]
        if seen[sentence.source] < _OPENING_SENTENCES and _is_whole(sentence.text):
            seen[sentence.source] += 1
            is_speech = sentence.text[0] in '"“«„'
            if (
                names_subject[number]
                and text.words[number] <= _LONGEST_INTRODUCTION
                and not is_speech
            ):
                found.append(place)
                seen[sentence.source] = _OPENING_SENTENCES
    return np.array(found, np.int64)
