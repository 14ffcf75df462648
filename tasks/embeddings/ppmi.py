"""Positive pointwise mutual information, reduced by SVD (thesis section 2.4)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg

from emcomm.tasks.embeddings import kernels
from emcomm.tasks.embeddings.cooccurrence import count_pairs
from emcomm.tasks.embeddings.corpus import Corpus
from emcomm.tasks.embeddings.settings import Embedding
from emcomm.tasks.text.vectors import Matrix, Vectors


def weigh(counts: Any, smoothing: float) -> Any:
    """Turn symmetric counts into max(0, log p(context | word) / p(context)), in place."""
    totals = counts @ np.ones(counts.shape[1])
    prior = totals**smoothing / (totals**smoothing).sum()
    counts.data /= totals.astype(np.float32).repeat(np.diff(counts.indptr))
    counts.data /= prior.astype(np.float32)[counts.indices]
    np.log(counts.data.clip(1, out=counts.data), out=counts.data)
    counts.eliminate_zeros()
    return counts


def truncated_svd(matrix: Any, rank: int, iterations: int, seed: int) -> tuple[Matrix, Matrix]:
    """The left singular vectors and the singular values of a square CSR matrix, by a randomised
    subspace iteration. Libraries spend it in SciPy's sparse product, which is not vectorised."""

    def times(sparse: Any, dense: Any) -> Any:
        return kernels.multiply(sparse.indptr, sparse.indices, sparse.data, dense)

    size, transposed = matrix.shape[0], matrix.T.tocsr()
    width = min(size, (rank + 25) // 16 * 16)  # ten to spare at least, in whole SIMD registers
    projected = np.random.default_rng(seed).standard_normal((size, width), np.float32)
    for _ in range(iterations + 1):
        basis = linalg.qr(times(matrix, projected), mode="economic", check_finite=False)[0]
        projected = times(transposed, np.ascontiguousarray(basis))
    precise = projected.astype(np.float64)
    squares, rotation = (
        part[..., ::-1][..., :rank] for part in np.linalg.eigh(precise.T @ precise)
    )
    return basis @ rotation.astype(np.float32), np.sqrt(squares.clip(0), dtype=np.float32)


def epochs(corpus: Corpus, settings: Embedding, threads: int) -> Iterator[Vectors]:
    # The share of skip-gram's shrunken windows that reach each distance.
    weights = np.arange(settings.window, 0, -1) / settings.window
    ppmi = weigh(count_pairs(corpus, settings, weights), settings.smoothing)
    left, singular = truncated_svd(ppmi, settings.dimensions, settings.epochs, settings.seed)
    beyond_rank = (0, 0), (0, settings.dimensions - len(singular))
    matrix = np.pad(left * singular**settings.singular_power, beyond_rank)
    yield Vectors(corpus.words, matrix, counts=corpus.counts)
