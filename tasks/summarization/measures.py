"""Sentence similarities (Papers IV and V), and MULTSUM's product of them.

A measure is built for some sentences, its columns. It then compares any rows with those, so that
the whole matrix never has to exist.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from emcomm.tasks.summarization.collection import Collection, Indices, Matrix
from emcomm.tasks.summarization.settings import Summarization
from emcomm.tasks.summarization.word_lists import valences

Measure = Callable[[Indices], Matrix]
_KEYWORDS = 50
_REPETITIVE = 0.13
"""A mean cosine between sentences. Reviews of one thing have 0.2, long articles 0.05."""
_TINY = np.float32(1e-12)


def _with_values(counts: Any, values: Any) -> Any:
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape, np.float32)


def _idf(counts: Any) -> Any:
    """Of each column. Every sentence counts as a document."""
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((counts.shape[0] + 1) / frequencies.clip(1))


def _products(features: Any, columns: Indices) -> Measure:
    """Of sparse rows."""
    others = features[columns].T.tocsr()
    return lambda rows: (features[rows] @ others).toarray()


def unit_terms(counts: Any, idf: float = 0) -> Any:
    """Sparse rows of (1 + log tf) · idf^power, at unit length."""
    weights = (1 + np.log(counts.data)) * (_idf(counts) ** idf)[counts.indices]
    owners = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    return _with_values(counts, weights / np.sqrt(np.bincount(owners, weights**2))[owners])


def mean_cosine(text: Collection) -> float:
    """Of the terms of any two sentences, each with itself too."""
    return float(np.square(unit_terms(text.terms).sum(0) / len(text)).sum())


def _suitable_idf(text: Collection) -> float:
    return max(0.0, (1 - mean_cosine(text) / _REPETITIVE) / 2)


def _tfidf(text: Collection, columns: Indices, settings: Summarization) -> Measure:
    counts = sparse.hstack([text.terms, text.bigrams], "csr") if settings.bigrams else text.terms
    idf = _suitable_idf(text) if settings.idf is None else settings.idf
    return _products(unit_terms(counts, idf), columns)


def _shared(
    features: Any, sizes: Any, columns: Indices, divisor: Callable[[Matrix], Matrix]
) -> Measure:
    """What two sentences have in common, over a function of their summed sizes."""
    products, sizes = _products(features, columns), sizes.astype(np.float32)
    return lambda rows: products(rows) / divisor(sizes[rows, None] + sizes[columns]).clip(_TINY)


def _keyword(text: Collection, columns: Indices) -> Measure:
    scores = text.terms.sum(0) * _idf(text.terms)
    scores[np.argsort(-scores, kind="stable")[_KEYWORDS:]] = 0
    features = _with_values(text.terms, np.sqrt(scores)[text.terms.indices])
    return _shared(features, text.lengths, columns, np.positive)


def _sentiment(text: Collection, columns: Indices, sign: int) -> Measure:
    is_listed = np.array([valences().get(word, 0) * sign > 0 for word in text.vocabulary])
    shares = (text.tokens @ is_listed / text.lengths).astype(np.float32)
    return lambda rows: 1 - np.abs(shares[rows, None] - shares[columns])


def _cosine(vectors: Matrix, columns: Indices) -> Measure:
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(_TINY)
    others = unit[columns].T
    return lambda rows: (unit[rows] @ others + 1) / 2


def _nearness(vectors: Matrix, columns: Indices) -> Measure:
    """Minus the Euclidean distance. Rescaling makes it 1 - distance / the largest distance."""
    centred = vectors - vectors.mean(0)  # else rounding swamps small distances
    squares, others = np.square(centred).sum(1), -2 * centred[columns].T
    return lambda rows: (
        -np.sqrt((centred[rows] @ others + squares[rows, None] + squares[columns]).clip(0))
    )


def measure(name: str, text: Collection, columns: Indices, settings: Summarization) -> Measure:
    """As defined, before any rescaling."""
    match name.split("-"):
        case [kind, distance]:
            return (_cosine if distance == "cosine" else _nearness)(text.embeddings[kind], columns)
        case ["positive" | "negative"]:
            return _sentiment(text, columns, 1 if name == "positive" else -1)
        case ["overlap"]:
            return _shared(text.terms.sign(), np.diff(text.terms.indptr), columns, np.sqrt)
        case ["textrank"]:  # a one-word sentence would divide by log 1
            return _shared(text.terms.sign(), np.log(text.lengths.clip(2)), columns, np.positive)
        case ["keyword"]:
            return _keyword(text, columns)
    return _tfidf(text, columns, settings)


def _rescaled(raw: Measure, columns: Indices) -> Measure:
    """Linearly to [0, 1], by the range among the columns. A constant becomes 1."""
    own = raw(columns)
    low, high = own.min(), own.max()

    def rescale(values: Matrix) -> Matrix:
        if high - low <= 1e-6 * abs(high):
            return np.ones_like(values)
        values -= low
        values /= high - low
        return values.clip(0, 1, out=values)

    own = rescale(own)
    return lambda rows: own if rows is columns else rescale(raw(rows))


def similarity(text: Collection, columns: Indices, settings: Summarization) -> Measure:
    """The element-wise product of the settings' measures, from 0 to 1."""
    factors = [
        _rescaled(measure(name, text, columns, settings), columns) for name in settings.measures
    ]

    def product(rows: Indices) -> Matrix:
        values = factors[0](rows).copy()
        for factor in factors[1:]:
            values *= factor(rows)
        return values

    return _rescaled(product, columns) if factors[1:] else factors[0]
