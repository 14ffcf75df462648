"""The difference between two conditions' runs, with its 95% interval and a t-test."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from emcomm.analysis.statistics.intervals import margin
from emcomm.analysis.statistics.significance import holm
from emcomm.experiment.arrays import Floats, Ints

PAIRED, WELCH = "paired t-test", "Welch's t-test"
TOO_FEW, CONSTANT = "too few seeds", "no variation over seeds"
_FEWEST_FOR_SATTERTHWAITE = 5


class Sample(NamedTuple):
    """A measure's value in each run of a condition."""

    seeds: Ints
    values: Floats

    def known(self) -> "Sample":
        is_known = np.isfinite(self.values)
        return Sample(self.seeds[is_known], self.values[is_known])


class Difference(NamedTuple):
    difference: float
    difference_low: float
    difference_high: float
    p: float
    """Two-sided."""
    test: str
    """Its name, or why there is none."""
    seeds: int
    """The pairs, or else the runs of the smaller condition."""


def _tested(mean: float, variance: float, freedom: float, test: str, seeds: int) -> Difference:
    error = np.sqrt(variance)
    if error <= 1e-12 * abs(mean):  # counts often repeat, which proves no difference
        return Difference(mean, np.nan, np.nan, np.nan, CONSTANT, seeds)
    half, p = float(margin(error, freedom)), 2 * special.stdtr(freedom, -abs(mean) / error)
    return Difference(mean, mean - half, mean + half, float(p), test, seeds)


def _welch(one: Floats, other: Floats) -> Difference:
    mean, sizes = float(one.mean() - other.mean()), np.array([len(one), len(other)])
    fewest = int(sizes.min())
    if fewest < 2:
        return Difference(mean, np.nan, np.nan, np.nan, TOO_FEW, fewest)
    variances = np.array([one.var(ddof=1), other.var(ddof=1)]) / sizes
    # With few runs, the usual degrees of freedom make the interval too narrow.
    freedom = fewest - 1.0
    if fewest >= _FEWEST_FOR_SATTERTHWAITE and variances.any():
        freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return _tested(mean, variances.sum(), freedom, WELCH, fewest)


def difference(one: Sample, other: Sample) -> Difference:
    """Paired by seed, if the two share at least 2 seeds and half of the smaller one's."""
    _, ours, theirs = np.intersect1d(one.seeds, other.seeds, return_indices=True)
    pairs = len(ours)
    if pairs < max(2, min(len(one.seeds), len(other.seeds)) / 2):
        return _welch(one.values, other.values)
    gaps = one.values[ours] - other.values[theirs]
    return _tested(float(gaps.mean()), gaps.var(ddof=1) / pairs, pairs - 1, PAIRED, pairs)


def differences(
    runs: pd.DataFrame, by: str, measures: Sequence[str], pairs: Sequence[tuple[object, object]]
) -> pd.DataFrame:
    """A row for each measure and pair of groups that both have it, from a row per run and `seed`.

    `p_holm` is corrected for the number of pairs.
    """
    members, seeds, rows = runs.groupby(by).indices, runs.seed.to_numpy(), []
    for measure in measures:
        values = runs[measure].to_numpy(np.float64, na_value=np.nan)
        for pair in pairs:
            one, other = (Sample(seeds[members[n]], values[members[n]]).known() for n in pair)
            if len(one.seeds) and len(other.seeds):
                rows.append((*pair, measure, *difference(one, other)))
    table = pd.DataFrame(rows, columns=[by, "against", "measure", *Difference._fields])
    corrected = table.groupby("measure").p.transform(holm)
    table.insert(table.columns.get_loc("p") + 1, "p_holm", corrected)
    return table
