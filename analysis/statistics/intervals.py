"""Means with 95% intervals, by the percentile bootstrap."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emcomm.experiment.arrays import Floats

RESAMPLES = 1000
_GROUPS_AT_ONCE = 256


def resamples(count: int, seed: int = 0) -> Floats:
    """`[RESAMPLES, count]`: how often each item is drawn. The same for every analysis."""
    random = np.random.default_rng(seed)
    return random.multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(np.float64)


def bounds(means: Floats) -> Floats:
    """The interval's ends along the first axis, leaving out resamples that had no mean."""
    ordered, defined = np.sort(means, 0), (~np.isnan(means)).sum(0)
    places = np.multiply.outer([0.025, 0.975], (defined - 1).clip(0)).round().astype(np.int64)
    return np.take_along_axis(ordered, places, 0)


def _estimates(values: Floats) -> Floats:
    """From `[items, ...]` to the mean, low and high, `[3, ...]`. NaN stands for no value."""
    known, values = ~np.isnan(values), np.nan_to_num(values)
    estimates = np.full((3, *values.shape[1:]), np.nan)
    with np.errstate(invalid="ignore"):
        estimates[0] = values.sum(0) / known.sum(0)
        if len(values) > 1:
            draws = resamples(len(values))
            means = np.tensordot(draws, values, 1) / np.tensordot(draws, known, 1)
            estimates[1:] = np.where(known.sum(0) > 1, bounds(means), np.nan)
    return estimates


def summarize(table: pd.DataFrame, by: Sequence[str], measures: Sequence[str]) -> pd.DataFrame:
    """A row per group: its size `n`, and each measure's mean, `_low` and `_high`.

    The rows of a group are resampled, so each should be an independent run or language.
    """
    group = table.groupby(list(by), sort=False, dropna=False).ngroup().to_numpy()
    order, sizes = group.argsort(kind="stable"), np.bincount(group)
    starts = sizes.cumsum() - sizes
    values = table[list(measures)].to_numpy(np.float64, na_value=np.nan)[order]
    estimates = np.empty((3, len(sizes), len(measures)))
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for some in np.array_split(alike, -(-len(alike) // _GROUPS_AT_ONCE)):
            estimates[:, some] = _estimates(values[np.arange(size)[:, None] + starts[some]])
    columns = {
        measure + suffix: estimates[kind, :, index]
        for index, measure in enumerate(measures)
        for kind, suffix in enumerate(("", "_low", "_high"))
    }
    return table[list(by)].iloc[order[starts]].reset_index(drop=True).assign(n=sizes, **columns)
