"""How often each word stands near each other word (thesis section 2.4)."""

from typing import Any

import numpy as np
import numpy.typing as npt
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.embeddings.corpus import BREAK, Corpus, Ids
from emcomm.tasks.embeddings.settings import Embedding

_PAIRS_AT_ONCE = 16_000_000


def _following(ids: Ids, weights: npt.NDArray[np.float32], words: int) -> Any:
    """`[word, later word]`: each word's positions, times each position's following words."""
    count, window = len(ids), len(weights)
    padded = np.pad(ids, (0, window), constant_values=BREAK)
    passage = np.cumsum(padded == BREAK, dtype=np.int32)
    is_near = sliding_window_view(passage[1:], window) == passage[:count, None]
    later = sliding_window_view(padded[1:].clip(0), window).ravel()
    starts = np.arange(count + 1, dtype=np.int32)
    near = sparse.csr_array(((is_near * weights).ravel(), later, starts * window), (count, words))
    is_word = (ids != BREAK).astype(np.float32)
    return sparse.csc_array((is_word, ids.clip(0), starts), (words, count)).tocsr() @ near


def _drop_rarest(counts: Any, most: int) -> None:
    """Down to three quarters of the limit, so that it is seldom needed."""
    counts.data[np.argpartition(counts.data, -(3 * most // 4))[: -(3 * most // 4)]] = 0
    counts.eliminate_zeros()


def count_pairs(corpus: Corpus, settings: Embedding, weights: npt.ArrayLike) -> Any:
    """A symmetric sparse matrix, in which words `d` apart count `weights[d - 1]`."""
    words, random = len(corpus.words), np.random.default_rng(settings.seed)
    counts = sparse.csr_array((words, words), dtype=np.float32)
    for block in corpus.blocks(_PAIRS_AT_ONCE // settings.window):
        ids = block[corpus.survivors(block, settings.subsample, random)]
        if len(ids):
            counts += _following(ids, np.asarray(weights, np.float32), words)
        if counts.nnz > settings.max_pairs:
            _drop_rarest(counts, settings.max_pairs)
    if not counts.nnz:
        raise EmcommError("subsampling left no two words together; set subsample=0")
    return (counts + counts.T).tocsr()
