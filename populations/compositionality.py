"""How far the structure of messages follows that of meanings. Information is in bits.

Meanings are `[stimuli, attributes]` and messages `[stimuli, positions]`, both categorical.
"""

from typing import Any

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Floats
from emcomm.populations.lexicons import Words

_MOST_STIMULI = 2000


def spell(words: Words, symbols: int, positions: int) -> Words:
    """The symbols of each of a lexicon's words, on a new last axis."""
    return np.asarray(
        words[..., None].astype(np.int64) // symbols ** np.arange(positions) % symbols
    )


def topographic_similarity(
    meanings: npt.NDArray[Any], messages: Words, metric: str = "hamming"
) -> float:
    """Spearman's correlation between the distances of meanings and those of their messages
    (Brighton and Kirby 2006), on at most 2,000 of the stimuli. NaN if either is constant."""
    from scipy.spatial.distance import pdist
    from scipy.stats import spearmanr

    some = slice(None, None, -(-len(messages) // _MOST_STIMULI))
    distances = pdist(meanings[some], metric), pdist(messages[some], "hamming")
    if any(len(np.unique(each)) < 2 for each in distances):
        return np.nan
    return float(spearmanr(*distances).statistic)


def entropy(*columns: Words) -> float:
    """Of the columns jointly."""
    shares = np.unique(np.column_stack(columns), axis=0, return_counts=True)[1] / len(columns[0])
    return float(-(shares * np.log2(shares)).sum())


def mutual_information(first: Words, second: Words) -> Floats:
    """Between each column of one and each column of the other."""
    return np.array([[entropy(a) + entropy(b) - entropy(a, b) for b in second.T] for a in first.T])


def positional_disentanglement(meanings: Words, messages: Words) -> float:
    """Chaabouni et al. (2020): how much more a position tells of one attribute than of the next,
    as a share of its entropy, averaged over the positions that vary."""
    told = np.sort(np.pad(mutual_information(messages, meanings), [(0, 0), (1, 0)]))
    entropies = np.array([entropy(position) for position in messages.T])
    gaps = (told[:, -1] - told[:, -2])[entropies > 0] / entropies[entropies > 0]
    return float(gaps.mean()) if len(gaps) else np.nan
