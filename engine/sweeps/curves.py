"""A trial's learning curves, with a row for each step and seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from emcomm.engine.sweeps.trial import Reading


def tabulate(trial: int, seeds: range, metrics: Sequence[str], readings: list[Reading]) -> Any:
    values = np.hstack([np.empty((len(metrics), 0)), *(reading.values for reading in readings)])
    keys = {
        "trial": np.full(values.shape[1], trial),
        "seed": np.tile(seeds, len(readings)),
        "step": np.array([reading.step for reading in readings], np.int64).repeat(len(seeds)),
        "progress": np.array([reading.progress for reading in readings]).repeat(len(seeds)),
    }
    columns = (pa.array(column, mask=~np.isfinite(column)) for column in values)
    return pa.table(keys | dict(zip(metrics, columns, strict=True)))


def scores(curve: Any, metric: str, sign: int) -> list[tuple[float, float]]:
    """The progress and the signed mean over the seeds, at each step."""
    progress, step = np.unique(curve["progress"].to_numpy(), return_inverse=True)
    means = np.bincount(step, curve[metric].to_numpy()) / np.bincount(step)
    return list(zip(progress.tolist(), (sign * means).tolist(), strict=True))


def final_means(curve: Any, metrics: Sequence[str]) -> dict[str, float | None]:
    """Over the seeds, of each one's last row."""
    _, from_end = np.unique(curve["seed"].to_numpy()[::-1], return_index=True)
    final = curve.take(len(curve) - 1 - from_end)
    return {name: pc.mean(final[name]).as_py() for name in metrics}
