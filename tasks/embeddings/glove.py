"""GloVe (thesis section 2.5.3): weighted least squares on the logarithms of the counts."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from emcomm.tasks.embeddings.cooccurrence import count_pairs
from emcomm.tasks.embeddings.corpus import Corpus
from emcomm.tasks.embeddings.kernels import RUN, descend
from emcomm.tasks.embeddings.settings import Embedding
from emcomm.tasks.text.vectors import Vectors

_RUNS_AT_ONCE = 10_000


def epochs(corpus: Corpus, settings: Embedding, threads: int) -> Iterator[Vectors]:
    random, words = np.random.default_rng(settings.seed), len(corpus.words)
    counts = count_pairs(corpus, settings, 1 / np.arange(1, settings.window + 1))
    weights = np.minimum(counts.data, np.float32(settings.full_weight_count))
    weights /= np.float32(settings.full_weight_count)
    weights **= np.float32(0.75)
    cells = counts.indptr, counts.indices, weights, np.log(counts.data, out=counts.data)
    vectors = random.standard_normal((2 * words, settings.dimensions), np.float32)
    vectors *= 0.1 / settings.dimensions**0.5
    state = np.tile(np.array([0, 1, 1], np.float32), (2 * words, 1))
    visit = partial(descend, cells, vectors, state, np.float32(settings.learning_rate))
    runs = -(-counts.nnz // RUN)
    with ThreadPoolExecutor(threads) as pool:  # without locks, as in the original
        for _ in range(settings.epochs):
            draws = RUN * random.permutation(runs), random.random(runs, np.float32)
            list(pool.map(visit, *(np.array_split(d, runs // _RUNS_AT_ONCE + 1) for d in draws)))
            yield Vectors(corpus.words, vectors[:words] + vectors[words:], counts=corpus.counts)
