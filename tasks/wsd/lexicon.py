"""The LSTM's words, and the embeddings that they start from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.principal_axes import principal_axes
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.text.vectors import Matrix, Vectors
from emcomm.tasks.wsd.blstm import EMBEDDING_SCALE
from emcomm.tasks.wsd.settings import LstmSettings
from emcomm.tasks.wsd.windows import PADDING, Windows, windows

UNKNOWN = 1
_RESERVED = ["", "<unknown>"]
_RANDOM_DIMENSIONS, _RANDOM_SCALE = 100, 0.1
_COMMON = 1e-3
"""A word this frequent has half weight in a mean, as in Arora et al.'s sentence vectors."""


class Lexicon(NamedTuple):
    words: list[str]
    embedding: Matrix
    rarity: Matrix
    coverage: float | None
    """The share of the training tokens that have a pretrained vector."""


def read_windows(instances: Sequence[Instance], settings: LstmSettings) -> Windows:
    return windows(instances, max(settings.context, settings.passage), settings.punctuation)


def renumber(seen: Windows, numbers: Mapping[str, int]) -> Ints:
    """The windows in a lexicon's numbers."""
    return np.array([numbers.get(word, UNKNOWN) for word in seen.words])[seen.sides]


def _standardised(matrix: Matrix, weights: Matrix, dimensions: int | None) -> Matrix:
    if dimensions and dimensions > matrix.shape[1]:
        raise EmcommError(
            f"lstm.dimensions is {dimensions}, but the vectors have {matrix.shape[1]}"
        )
    matrix = matrix - (weights / weights.sum()) @ matrix
    if dimensions and dimensions < matrix.shape[1]:
        axes = principal_axes(torch.from_numpy(matrix), dimensions).axes
        matrix = matrix @ axes.flip(1).numpy()  # the order that checkpoints were trained with
    return np.asarray(matrix * (EMBEDDING_SCALE / (matrix.std() or 1)), np.float32)


def build_lexicon(
    seen: Windows, settings: LstmSettings, vectors: Vectors | None, seed: int
) -> Lexicon:
    """Frozen embeddings cannot learn a word that has no vector, so it counts as unknown."""
    occurrences = np.bincount(seen.sides.ravel(), minlength=len(seen.words))
    occurrences[PADDING] = 0
    counts = {word: n for word, n in zip(seen.words, occurrences.tolist(), strict=True) if n}
    dimensions = settings.dimensions or (vectors.dimensions if vectors else _RANDOM_DIMENSIONS)
    vectors, coverage = vectors if settings.pretrained else None, None
    if vectors:
        if not (covered := sum(n for word, n in counts.items() if vectors.row(word) >= 0)):
            raise EmcommError("the vectors have none of the training words")
        coverage = covered / sum(counts.values())
        spare = (word.lower() for word in vectors.words[: settings.spare_words] if word.isalpha())
        counts = dict.fromkeys(spare, 0) | counts
    if vectors and not settings.train_embeddings:
        counts = {word: n for word, n in counts.items() if vectors.row(word) >= 0}
    words, shares = [*_RESERVED, *counts], np.array([0, 0, *counts.values()], np.float32)
    shares /= max(shares.sum(), 1)
    rarity = _COMMON / (_COMMON + shares)
    random = np.random.default_rng(seed)
    embedding = random.standard_normal((len(words), dimensions), np.float32) * _RANDOM_SCALE
    if vectors:
        found = np.flatnonzero((rows := vectors.rows(counts)) >= 0)
        places = found + len(_RESERVED)
        weights = (shares * rarity)[places]
        embedding[places] = _standardised(vectors.matrix[rows[found]], weights, settings.dimensions)
    embedding[: len(_RESERVED)] = rarity[: len(_RESERVED)] = 0
    return Lexicon(words, embedding, rarity, coverage)
