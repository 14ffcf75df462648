"""Topographic similarity (Brighton and Kirby 2006): Spearman's correlation between the distances
of meanings and the distances of their messages."""

from functools import lru_cache
from typing import Any

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Floats, Ints
from emcomm.populations.meanings import Meanings
from emcomm.populations.messages import NOTHING, Messages, as_strings, lengths

_MOST_PAIRS = 2_000_000
_SMALLEST_GROUP = 100


def _groups(rows: int) -> list[Ints]:
    """The rows within which every two are compared: all rows or, above 2,000, random groups.

    Any two rows are then equally likely to meet, and whole groups are far quicker to compare than
    as many scattered pairs.
    """
    size = max(_SMALLEST_GROUP, 2 * _MOST_PAIRS // rows)
    if size >= rows:
        return [np.arange(rows)]
    drawn = np.random.default_rng(0).permutation(rows)[: 2 * _MOST_PAIRS // size]
    return np.array_split(drawn, -(-len(drawn) // size))


@lru_cache(maxsize=2)
def _above_diagonal(size: int) -> Ints:
    """Flat indices into a square matrix, in the order of SciPy's `pdist`."""
    return np.flatnonzero(np.triu(np.ones((size, size), bool), 1))


def _centred_ranks(counts: Ints) -> Floats:
    """The mean rank of each value in order, given how often it occurs, less that of all."""
    return np.asarray(counts.cumsum() - (counts + counts.sum()) / 2)


class Topsim:
    """Measures many languages for the same meanings, whose distances it ranks once."""

    def __init__(self, meanings: Meanings, eos: int | None = None) -> None:
        from scipy.spatial.distance import pdist

        self._eos, self._distance = eos, meanings.message_distance
        values = meanings.numbers
        self._groups = _groups(len(values))
        # Groups are drawn from sorted rows, so the order in which they came cannot matter.
        self._meaning = np.unique(values, axis=0, return_inverse=True)[1].ravel()
        values = values[self._meaning.argsort()]
        distances = np.concatenate(
            [pdist(values[rows], meanings.distance) for rows in self._groups]
        )
        _, level, counts = np.unique(distances, return_inverse=True, return_counts=True)
        ranks = _centred_ranks(counts)
        self._ranks = ranks[level]
        self._spread = 0.0 if np.isnan(distances).any() else float(counts @ ranks**2)

    def _message_distances(self, messages: Messages) -> npt.NDArray[Any]:
        from rapidfuzz.distance import Hamming, Levenshtein
        from rapidfuzz.process import cdist

        if self._eos is not None and self._distance != "normalised_edit":
            messages = np.where(messages == NOTHING, self._eos, messages)  # padded, as in EGG
        texts = as_strings(messages).tolist()
        scorer = Hamming.distance if self._distance == "hamming" else Levenshtein.distance
        distances = cdist(texts, texts, scorer=scorer, dtype=np.min_scalar_type(messages.shape[1]))
        if self._distance == "normalised_edit":
            length = lengths(messages)
            distances = 2.0 * distances / np.maximum(length[:, None] + length, 1)
        return np.asarray(distances.take(_above_diagonal(len(texts))))

    def __call__(self, messages: Messages) -> float:
        """Of `[stimuli, positions]`. NaN if either distance is the same for all pairs."""
        if not self._spread:
            return np.nan
        messages = messages[np.lexsort((*messages.T, self._meaning))]
        level = np.concatenate([self._message_distances(messages[rows]) for rows in self._groups])
        if self._distance == "normalised_edit":
            level = np.unique(level, return_inverse=True)[1]
        level = level.astype(np.intp)
        counts = np.bincount(level)
        ranks = _centred_ranks(counts)
        spread = counts @ ranks**2
        if not spread:
            return np.nan
        return float(ranks @ np.bincount(level, self._ranks) / np.sqrt(spread * self._spread))
