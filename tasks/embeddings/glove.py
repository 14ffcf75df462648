"""GloVe (thesis section 2.5.3): weighted least squares on the logarithms of the counts."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numba
import numpy as np

from emcomm.tasks.embeddings.cooccurrence import count_pairs
from emcomm.tasks.embeddings.corpus import Corpus
from emcomm.tasks.embeddings.settings import Embedding
from emcomm.tasks.text.vectors import Vectors

_RUN = 16  # cells that are visited together: they share a word, whose vector stays in the cache
_RUNS_AT_ONCE = 50_000


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")  # type: ignore[untyped-decorator]
def descend(cells: Any, words: Any, contexts: Any, rate: Any, starts: Any) -> None:
    """AdaGrad on weight * (word . context + both biases - log count) ** 2 / 2, for each cell.

    `words[i, 0]` is a vector with its bias last, and `words[i, 1]` its sums of squared gradients.
    """
    row_starts, columns, weights, logs = cells
    bias = words.shape[2] - 1
    for start in starts:
        i = np.searchsorted(row_starts, start, side="right") - 1
        for cell in range(start, min(start + _RUN, len(columns))):
            while cell >= row_starts[i + 1]:
                i += 1
            j = columns[cell]
            error = words[i, 0, bias] + contexts[j, 0, bias] - logs[cell]
            for k in range(bias):
                error += words[i, 0, k] * contexts[j, 0, k]
            error *= weights[cell]
            word, word_sums = words[i, 0], words[i, 1]
            context, context_sums = contexts[j, 0], contexts[j, 1]
            for k in range(bias):
                by_word, by_context = error * context[k], error * word[k]
                word_sums[k] += by_word * by_word
                context_sums[k] += by_context * by_context
                word[k] -= rate * by_word / np.sqrt(word_sums[k])
                context[k] -= rate * by_context / np.sqrt(context_sums[k])
            word_sums[bias] += error * error
            context_sums[bias] += error * error
            word[bias] -= rate * error / np.sqrt(word_sums[bias])
            context[bias] -= rate * error / np.sqrt(context_sums[bias])


def epochs(corpus: Corpus, settings: Embedding, threads: int) -> Iterator[Vectors]:
    random, size = np.random.default_rng(settings.seed), settings.dimensions
    counts = count_pairs(corpus, settings, 1 / np.arange(1, settings.window + 1))
    weights = (counts.data / np.float32(settings.full_weight_count)).clip(max=1)
    weights **= np.float32(0.75)
    cells = counts.indptr, counts.indices, weights, np.log(counts.data, out=counts.data)
    words, contexts = np.ones((2, len(corpus.words), 2, size + 1), np.float32)
    for side in (words, contexts):
        side[:, 0] = (random.random((len(side), size + 1), np.float32) - 0.5) / size
    visit = partial(descend, cells, words, contexts, np.float32(settings.learning_rate))
    with ThreadPoolExecutor(threads) as pool:  # without locks, as in the original
        for _ in range(settings.epochs):
            starts = _RUN * random.permutation(-(-counts.nnz // _RUN))
            list(pool.map(visit, np.array_split(starts, len(starts) // _RUNS_AT_ONCE + 1)))
            summed = words[:, 0, :size] + contexts[:, 0, :size]
            yield Vectors(corpus.words, summed, counts=corpus.counts)
