"""Instance-context embeddings (thesis section 4.3.1), and the plain mean that they improve on."""

from collections.abc import Sequence

import numpy as np

from emcomm.experiment.arrays import Ints
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.text.tokens import tokenise
from emcomm.tasks.text.vectors import Matrix, Vectors, unit
from emcomm.tasks.wsi.settings import Induction

_NUMBERS_AT_ONCE = 1 << 19


def _centred(points: Matrix) -> Matrix:
    """Rows of zeros stay so, as do rows that are all alike."""
    is_known = points.any(1, keepdims=True)
    offsets = points - points.sum(0) / max(int(is_known.sum()), 1)
    return np.where(
        is_known & (np.abs(offsets) > 1e-4).any(1, keepdims=True), unit(offsets), points
    )


def context_rows(instances: Sequence[Instance], vectors: Vectors, window: int) -> Ints:
    """`[instances, 2 * window]`: each side's words, nearest first, and -1 where there is none."""
    rows = np.full((len(instances), 2, window), -1)
    for sides, instance in zip(rows, instances, strict=True):
        left, right = tokenise(instance.left)[: -window - 1 : -1], tokenise(instance.right)[:window]
        sides[0, : len(left)] = list(map(vectors.row, left))
        sides[1, : len(right)] = list(map(vectors.row, right))
    return rows.reshape(len(instances), -1)


def target_row(instances: Sequence[Instance], vectors: Vectors) -> int:
    """The lemma's, so that inflections are weighed alike; else that of a form of it; else -1."""
    rows = vectors.rows([instances[0].word, *(each.target for each in instances)])
    return int(next(iter(rows[rows >= 0]), -1))


def embed_rows(rows: Ints, target: int, vectors: Vectors, settings: Induction) -> Matrix:
    """From `context_rows` and `target_row`, at unit length and not centred."""
    window, is_ice = settings.window, settings.method == "ice"
    weights = (rows >= 0).astype(np.float32)
    if is_ice and settings.temporal:
        weights *= np.tile(1 - np.arange(1, window + 1) / (window + 1), 2)
    is_semantic = is_ice and settings.semantic and target >= 0
    contexts = vectors.matrix if vectors.contexts is None else vectors.contexts
    summed = contexts if settings.summed == "context" else vectors.matrix
    sums = np.empty((len(rows), vectors.dimensions), np.float32)
    step = max(_NUMBERS_AT_ONCE // (2 * window * vectors.dimensions), 1)
    for some in (slice(start, start + step) for start in range(0, len(rows), step)):
        if is_semantic:  # skip-gram's belief that the pair is real: a sigmoid
            weights[some] *= (1 + np.tanh(contexts[rows[some]] @ vectors.matrix[target] / 2)) / 2
        words = unit(summed[rows[some]]) if settings.unit_words else summed[rows[some]]
        sums[some] = (weights[some, None] @ words)[:, 0]
    return unit(sums)


def embed_contexts(instances: Sequence[Instance], vectors: Vectors, settings: Induction) -> Matrix:
    """One lemma's instances at unit length, or 0 for one without a known word in its window."""
    rows = context_rows(instances, vectors, settings.window)
    points = embed_rows(rows, target_row(instances, vectors), vectors, settings)
    return _centred(points) if settings.centre else points
