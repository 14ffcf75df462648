"""Compares maps, `[maps, stimuli]` of words, by how they divide the stimuli."""

import numpy as np
import numpy.typing as npt
from scipy import sparse

from emcomm.analysis.statistics.intervals import jackknife_variance, margin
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


def mean_of_pairs(scores: Floats, rows: Ints, columns: Ints | None) -> tuple[float, float, float]:
    """The mean score of pairs, and its interval. `rows` and `columns` number the independent
    units that the items come from. Without `columns`, the items are paired among themselves.

    Pairs share items, so the interval comes from leaving out a unit at a time.
    """
    counted = np.ones(scores.shape)
    if columns is None:
        np.fill_diagonal(counted, 0)
    if not counted.any():
        return np.nan, np.nan, np.nan
    cells = np.stack([scores * counted, counted])
    whole = cells.sum((1, 2))[:, None]
    by_row = np.stack([np.bincount(rows, each) for each in cells.sum(2)])
    if columns is None:
        same_unit = cells * (rows[:, None] == rows)
        within = np.stack([np.bincount(rows, each) for each in same_unit.sum(2)])
        left_out = [2 * by_row - within]
    else:
        left_out = [by_row, np.stack([np.bincount(columns, each) for each in cells.sum(1)])]
    mean = float(whole[0, 0] / whole[1, 0])
    remains = [whole - side for side in left_out]
    if not all(count.all() for _, count in remains):
        return mean, np.nan, np.nan
    variance = sum(jackknife_variance(mean, total / count) for total, count in remains)
    half = float(margin(np.sqrt(variance), min(len(count) for _, count in remains) - 1))
    return mean, mean - half, mean + half


def mean_rand(
    ones: Words, others: Words | None = None, units: tuple[Ints, Ints] | None = None
) -> tuple[float, float, float]:
    """The mean index between two groups of maps, or inside one, and its interval.

    `units` tells, for each group, which maps depend on each other, as those of one run do.
    """
    against = ones if others is None else others
    if not len(ones) or not len(against):
        return np.nan, np.nan, np.nan
    given = units or (np.arange(len(ones)), np.arange(len(against)))
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in given)
    return mean_of_pairs(adjusted_rand(ones, against), rows, None if others is None else columns)
