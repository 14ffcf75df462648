"""A trial's learning curves, with a row for each step and seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from emcomm.engine.sweeps.trial import Metrics, Reporting
from emcomm.experiment.settings import Tree


def tabulate(trial: int, seeds: range, names: Sequence[str], steps: list[Metrics]) -> Any:
    values = np.hstack([np.empty((len(names), 0)), *(metrics.values for metrics in steps)])
    keys = {
        "trial": np.full(values.shape[1], trial),
        "seed": np.tile(seeds, len(steps)),
        "step": np.array([metrics.step for metrics in steps], np.int64).repeat(len(seeds)),
        "progress": np.array([metrics.progress for metrics in steps]).repeat(len(seeds)),
    }
    columns = (pa.array(column, mask=~np.isfinite(column)) for column in values)
    return pa.table(keys | dict(zip(names, columns, strict=True)))


def results(curve: Any, reporting: Reporting) -> list[Tree]:
    """What the trial reported to Tune at each step."""
    steps, first, place = np.unique(
        curve["step"].to_numpy(), return_index=True, return_inverse=True
    )
    progress, seeds = curve["progress"].to_numpy()[first], np.bincount(place)
    means = {name: np.full(len(steps), np.nan) for name in reporting.metric_names}
    for name in means.keys() & curve.column_names:
        means[name] = np.bincount(place, curve[name].to_numpy()) / seeds
    return [
        reporting.result(int(step), progress[row], {name: means[name][row] for name in means})
        for row, step in enumerate(steps)
    ]


def final_means(curve: Any, names: Sequence[str]) -> dict[str, float | None]:
    """Over the seeds, of each one's last row."""
    _, from_end = np.unique(curve["seed"].to_numpy()[::-1], return_index=True)
    final = curve.take(len(curve) - 1 - from_end)
    return {name: pc.mean(final[name]).as_py() for name in names}
