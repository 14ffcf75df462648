"""The distinct sentences of some documents, and the terms in each."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
from scipy import sparse

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.hyphens import hyphen_mender
from emcomm.tasks.text.languages import stems, stop_words
from emcomm.tasks.text.reading.layout import blanked
from emcomm.tasks.text.sentence_ends import FOOTNOTE
from emcomm.tasks.text.sentences import split_sentences
from emcomm.tasks.text.tokens import blank_out, has_chinese

Matrix = npt.NDArray[np.float32]
Indices = npt.NDArray[np.int64]
MAX_SENTENCES = 1_000_000
_FOOTNOTE_MARKS = re.compile(rf"(?<=[.,;:!?\"”)])(?:{FOOTNOTE})+(?= |$)")
_FENCED_CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


class NoSummaryError(EmcommError):
    """The text has no sentence that a summary could hold."""


class Extract(NamedTuple):
    text: str
    source: str
    position: int
    """Among its document's sentences, from 0."""
    line: int
    start: int
    end: int
    """`start` and `end` count characters, with each line ending as one."""


def numbered(names: Iterable[str]) -> tuple[list[str], Indices]:
    """The distinct names, and each name's place among them."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    places = array("q", map(numbers.__getitem__, names))
    return list(numbers), np.array(places, np.int64)


class Collection:
    """Sentences that differ only in case, spacing or punctuation count once. Code is skipped."""

    def __init__(self, documents: Mapping[str, str], language: str | None = "en") -> None:
        self.language = language
        distinct: dict[str, Extract] = {}
        for source, text in documents.items():
            prose = _FENCED_CODE.sub(lambda code: blanked(code[0]), text)
            sentences, mend = split_sentences(prose, language), hyphen_mender(prose, language)
            for position, (sentence, start, end, line) in enumerate(sentences):
                if "- " in sentence:
                    sentence = " ".join(mend(prose[start:end]).split())
                if "[" in sentence:
                    sentence = _FOOTNOTE_MARKS.sub("", sentence)
                if (tokens := " ".join(blank_out(sentence).split())) and tokens not in distinct:
                    distinct[tokens] = Extract(sentence, source, position, line, start, end)
            if len(distinct) > MAX_SENTENCES:
                raise EmcommError(f"{source}: past the limit of {MAX_SENTENCES:,} sentences in all")
        if not distinct:
            raise NoSummaryError(f"{next(iter(documents), 'the input')}: no words to summarise")
        self.sentences = list(distinct.values())
        self.lengths = np.array([tokens.count(" ") + 1 for tokens in distinct])
        """In tokens."""
        self.words = np.array([each.text.count(" ") + 1 for each in self.sentences])
        """Between blanks, but in Chinese in tokens."""
        for number, each in enumerate(self.sentences):
            if has_chinese(each.text):
                self.words[number] = self.lengths[number]
        self.vocabulary, self._tokens = numbered(chain.from_iterable(map(str.split, distinct)))
        self._owners = np.repeat(np.arange(len(distinct)), self.lengths)
        self.embeddings: dict[str, Matrix] = {}
        """Sentence vectors, by kind."""

    def __len__(self) -> int:
        return len(self.sentences)

    def _counts(self, owners: Indices, columns: Indices) -> Any:
        ones, shape = np.ones(len(owners), np.float32), (len(self), columns.max(initial=0) + 1)
        return sparse.csr_array((ones, (owners, columns)), shape)

    @cached_property
    def _stems(self) -> tuple[Indices, npt.NDArray[np.bool_]]:
        """For each token, its stem's number and whether it is a content word."""
        numbers = numbered(stems(self.vocabulary, self.language))[1]
        is_stop = np.fromiter(map(stop_words(self.language).__contains__, self.vocabulary), bool)
        return numbers[self._tokens], ~is_stop[self._tokens]

    @cached_property
    def tokens(self) -> Any:
        """Sparse counts, `[sentences, vocabulary]`."""
        return self._counts(self._owners, self._tokens)

    @cached_property
    def terms(self) -> Any:
        """Sparse counts of stems, without stop words."""
        numbers, is_content = self._stems
        return self._counts(self._owners[is_content], numbers[is_content])

    @cached_property
    def bigrams(self) -> Any:
        """Sparse counts of adjacent stems, unless both are stop words."""
        (numbers, is_content), owners = self._stems, self._owners
        kept = (owners[:-1] == owners[1:]) & (is_content[:-1] | is_content[1:])
        pairs = (numbers[:-1] * len(self.vocabulary) + numbers[1:])[kept]
        return self._counts(owners[1:][kept], np.unique(pairs, return_inverse=True)[1])
