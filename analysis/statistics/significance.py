"""Whether one method beats another on the same topics or lemmas."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy import stats

from emcomm.analysis.statistics.intervals import bounds, resamples

_PERMUTATIONS = 9999


class PairedTest(NamedTuple):
    difference: float
    """The mean of the scores less the baseline's."""
    difference_low: float
    difference_high: float
    """Its 95% interval, by the bootstrap over pairs."""
    p: float
    """Two-sided, by flipping the differences' signs: exact for up to 13 pairs."""
    wins: int
    losses: int


def paired_test(
    scores: npt.ArrayLike, baseline: npt.ArrayLike, weights: npt.ArrayLike | None = None
) -> PairedTest:
    """A permutation test. With `weights`, such as each lemma's instances, the mean is weighted."""
    gaps = np.asarray(scores, np.float64) - np.asarray(baseline, np.float64)
    sizes = np.ones(len(gaps)) if weights is None else np.asarray(weights, np.float64)
    weighted, low, high, p = gaps * sizes, np.nan, np.nan, np.nan
    if len(gaps) > 1:
        draws = resamples(len(gaps))
        low, high = bounds(draws @ weighted / (draws @ sizes))
        p = stats.permutation_test(
            (weighted,),
            np.sum,
            permutation_type="samples",
            n_resamples=_PERMUTATIONS,
            batch=1000,
            random_state=0,
        ).pvalue
    estimates = map(float, (weighted.sum() / sizes.sum(), low, high, p))
    difference, low, high, p = estimates
    return PairedTest(difference, low, high, p, int((gaps > 0).sum()), int((gaps < 0).sum()))


def paired_tests(
    table: pd.DataFrame, by: str, unit: str, measure: str, pairs: Sequence[tuple[str, str]]
) -> pd.DataFrame:
    """A row for each (method, baseline) of `pairs`, from a table with a row per `by` and `unit`.

    `p_holm` is `p` corrected for the number of pairs, by Holm's method.
    """
    scores, rows = table.pivot(index=unit, columns=by, values=measure), []
    for method, baseline in pairs:
        both = scores[scores[method].notna() & scores[baseline].notna()]
        test = paired_test(both[method], both[baseline])
        rows.append({by: method, "against": baseline, **test._asdict()})
    tests = pd.DataFrame(rows, columns=[by, "against", *PairedTest._fields])
    ordered = tests.p.sort_values()
    return tests.assign(p_holm=(ordered * np.arange(len(tests), 0, -1)).cummax().clip(upper=1))
