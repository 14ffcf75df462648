"""How much each of a sweep's settings matters for its metric."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from emcomm.analysis.report.frames import Tables
from emcomm.analysis.statistics.differences import CONSTANT, TOO_FEW
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.wording import shown_setting

OVER_SEEDS, OVER_TRIALS = "repeated-measures ANOVA", "ANOVA over trials"
_MOST_VALUES = 10
_RANGES = 3
_COLUMNS = ["setting", "best_value", "worst_value", "effect", "p", "test"]


def _levels(values: "pd.Series[Any]") -> "pd.Series[str]":
    """Each trial's value as text. Where many numbers were drawn, the third that it lies in."""
    if values.nunique() <= _MOST_VALUES or values.dtype.kind not in "if":
        return values.astype(object).map(shown_setting)
    by_range = values.groupby(pd.qcut(values, _RANGES, labels=False, duplicates="drop"))
    return by_range.transform(lambda some: f"{some.min():.3g} to {some.max():.3g}").fillna("none")


def _f_test(
    between: float, within: float, freedom: tuple[int, int], test: str
) -> tuple[float, str]:
    """From two sums of squares."""
    if freedom[1] < 1:
        return np.nan, TOO_FEW if test == OVER_SEEDS else "too few trials"
    if within <= 1e-20 * between or within == 0:
        return np.nan, CONSTANT
    ratio = (between / freedom[0]) / (within / freedom[1])
    return float(special.fdtrc(*freedom, ratio)), test


def _over_seeds(units: pd.DataFrame) -> tuple[float, str]:
    scores = units.pivot(index="seed", columns="value", values="score").dropna().to_numpy()
    seeds, levels = scores.shape
    if not seeds:
        return np.nan, TOO_FEW
    centred = scores - scores.mean(1, keepdims=True)
    between, within = (
        seeds * np.square(centred.mean(0)).sum(),
        np.square(centred - centred.mean(0)).sum(),
    )
    return _f_test(between, within, (levels - 1, (levels - 1) * (seeds - 1)), OVER_SEEDS)


def _over_trials(units: pd.DataFrame) -> tuple[float, str]:
    means, levels = units.groupby("value").score.transform("mean"), units.value.nunique()
    between, within = (
        np.square(means - units.score.mean()).sum(),
        np.square(units.score - means).sum(),
    )
    return _f_test(between, within, (levels - 1, len(units) - levels), OVER_TRIALS)


def is_full_grid(trials: pd.DataFrame) -> bool:
    """Whether each combination of the settings' values was tried, and there are few of each."""
    counts = trials.nunique(dropna=False)
    return bool(math.prod(counts.tolist()) == len(trials) and counts.max() <= _MOST_VALUES)


def effects(runs: pd.DataFrame, settings: dict[str, Any]) -> Tables:
    """`by_value` has the metric's mean at each value of each setting, and `effects` their spread.

    In a full grid, the other settings are the same at every value, so only seeds add chance.
    Otherwise the draws of the other settings do too, and the trials are the units.
    """
    metric, varied = settings["metric"], list(settings["space"])
    runs = runs.dropna(subset=metric)
    trials = runs.drop_duplicates("trial").set_index("trial")[varied]
    is_grid, means, rows = is_full_grid(trials), [], []
    for name in varied:
        levels = _levels(trials[name].sort_values())
        if levels.nunique() < 2:
            continue
        scored = runs[["trial", "seed"]].assign(value=runs.trial.map(levels), score=runs[metric])
        units = scored.groupby(
            ["value", "seed" if is_grid else "trial"], as_index=False
        ).score.mean()
        own = summarize(units, ["value"], ["score"]).set_index("value").loc[levels.unique()]
        own = own.drop(columns="n").assign(trials=levels.value_counts())
        ranked = own.score.sort_values(ascending=settings["goal"] == "min")
        test = _over_seeds(units) if is_grid else _over_trials(units)
        rows.append((name, ranked.index[0], ranked.index[-1], np.ptp(ranked), *test))
        means.append(own.reset_index(names="value").assign(setting=name))
    if not rows:
        return {}
    by_value = pd.concat(means)[["setting", "value", "trials", "score", "score_low", "score_high"]]
    return {
        "effects": pd.DataFrame(rows, columns=_COLUMNS).sort_values(
            "effect", ascending=False, ignore_index=True
        ),
        "by_value": by_value.rename(columns=lambda name: name.replace("score", metric)).reset_index(
            drop=True
        ),
    }
