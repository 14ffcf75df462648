"""Means with 95% intervals, by Student's t distribution."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy import special

from emcomm.experiment.arrays import Floats

ENDS = ("", "_low", "_high")
"""What follows a measure's name in the columns of its mean and of its interval."""


def with_intervals(measures: Sequence[str]) -> list[str]:
    return [measure + end for measure in measures for end in ENDS]


def margin(error: npt.ArrayLike, freedom: npt.ArrayLike) -> Floats:
    """Half a 95% interval, from a standard error. NaN without a degree of freedom."""
    return np.asarray(special.stdtrit(freedom, 0.975) * np.asarray(error))


def jackknife_variance(estimate: float, without_each: Floats) -> float:
    """An estimate's variance, from its values with each independent unit left out in turn."""
    count = len(without_each)
    return float(np.square(without_each - estimate).sum() * (count - 1) / count)


def summarize(table: pd.DataFrame, by: Sequence[str], measures: Sequence[str]) -> pd.DataFrame:
    """A row per group: its size `n`, and each measure's mean, `_low` and `_high`.

    The rows of a group must be independent, as runs with different seeds are. Missing values are
    left out, and a single value gives no interval.
    """
    group = table.groupby(list(by), sort=False, dropna=False).ngroup().to_numpy()
    _, firsts, sizes = np.unique(group, return_index=True, return_counts=True)
    values = pd.DataFrame(table[list(measures)].to_numpy(np.float64, na_value=np.nan))
    groups = values.groupby(group)
    means, counts = groups.mean().to_numpy(), groups.count().to_numpy()
    margins = margin(groups.sem().to_numpy(), counts - 1)
    estimates = np.stack([means, means - margins, means + margins], -1)
    names = with_intervals(measures)
    keys = table[list(by)].iloc[firsts].reset_index(drop=True).assign(n=sizes)
    return keys.join(pd.DataFrame(estimates.reshape(len(sizes), len(names)), columns=names))
