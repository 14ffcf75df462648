"""Compares maps, `[maps, stimuli]` of words, by how they divide the stimuli."""

import numpy as np
import numpy.typing as npt
from scipy import sparse

from emcomm.analysis.statistics import intervals
from emcomm.experiment.arrays import Floats, Ints
from emcomm.populations.lexicons import Words

_CELLS_AT_ONCE = 1 << 24


def _categories(maps: Words) -> tuple[npt.NDArray[np.float32], Ints]:
    """`[categories, stimuli]`: which stimuli each word of each map covers; and each one's map."""
    words = np.unique(maps, return_inverse=True)[1].reshape(maps.shape)
    span = words.max() + 1
    used, category = np.unique(words + span * np.arange(len(maps))[:, None], return_inverse=True)
    members = np.zeros((len(used), maps.shape[1]), np.float32)
    members[category.reshape(maps.shape), np.arange(maps.shape[1])] = 1
    return members, used // span


def adjusted_rand(ones: Words, others: Words) -> Floats:
    """`[ones, others]`: scikit-learn's `adjusted_rand_score`, for all pairs at once."""
    (left, left_map), (right, right_map) = _categories(ones), _categories(others)
    stimuli = ones.shape[1]
    by_map = sparse.csr_array((np.ones(len(right)), (right_map, np.arange(len(right)))))
    joined = np.full((len(ones), len(others)), -float(stimuli))  # ordered pairs, in both maps
    for rows in np.array_split(np.arange(len(left)), 1 + len(left) * len(right) // _CELLS_AT_ONCE):
        np.add.at(joined, left_map[rows], (by_map @ np.square(right @ left[rows].T)).T)
    in_one = np.bincount(left_map, np.square(left.sum(1)))[:, None] - stimuli
    in_other = np.bincount(right_map, np.square(right.sum(1))) - stimuli
    chance = in_one * in_other / max(stimuli * (stimuli - 1), 1)
    room = (in_one + in_other) / 2 - chance
    return np.asarray(np.divide(joined - chance, room, out=np.ones_like(room), where=room > 0))


def mean_rand(ones: Words, others: Words | None = None) -> tuple[float, float, float]:
    """The mean index between two groups of maps, or inside one, and its interval.

    Pairs share maps, so it is the maps that are resampled.
    """
    is_inside = others is None
    others = ones if others is None else others
    if not len(ones) or len(others) < 1 + is_inside:
        return np.nan, np.nan, np.nan
    counted = 1 - is_inside * np.eye(len(ones), len(others))
    scores = adjusted_rand(ones, others) * counted
    mean = float(scores.sum() / counted.sum())
    if counted.sum() <= 1 + is_inside:
        return mean, np.nan, np.nan
    left = intervals.resamples(len(ones))
    right = left if is_inside else intervals.resamples(len(others), seed=1)
    with np.errstate(invalid="ignore"):
        means = (left @ scores * right).sum(1) / (left @ counted * right).sum(1)
    low, high = intervals.bounds(means)
    return mean, float(low), float(high)
