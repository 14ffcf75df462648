"""Finds groups of agents who speak alike."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import distance

from emcomm.experiment.arrays import Ints
from emcomm.populations import lexicons
from emcomm.populations.lexicons import Words

SAME_DIALECT = 0.5
MOST_CLUSTERED = 500


def spread(count: int, most: int) -> Ints:
    """Up to `most` indices below `count`, evenly spaced, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def dialects(words: Words, agreement: float = SAME_DIALECT) -> Ints:
    """A dialect for each agent of `[agents, stimuli]`, numbered from the largest down.

    Groups merge while their members, on average, have the same word for at least `agreement` of
    the stimuli. In a large population, the agents outside a sample join the nearest dialect.
    """
    if len(words) == 1:
        return np.zeros(1, np.int64)
    sampled = spread(len(words), MOST_CLUSTERED)
    # Renumbered, since `pdist` computes in floats, which cannot tell all long words apart.
    numbered = np.unique(words[sampled], return_inverse=True)[1].reshape(len(sampled), -1)
    tree = hierarchy.linkage(distance.pdist(numbered, "hamming"), "average")
    found = hierarchy.fcluster(tree, 1 - agreement, "distance") - 1
    if len(sampled) < len(words):
        typical = [lexicons.mode_map(words[sampled[found == d]]) for d in range(found.max() + 1)]
        nearest = np.argmax([np.count_nonzero(words == each, axis=1) for each in typical], 0)
        nearest[sampled] = found
        found = nearest
    return np.asarray((-np.bincount(found)).argsort(kind="stable").argsort()[found])
