"""Runs one trial, wherever that is, and reports on it a batch of steps at a time."""

import math
import time
import traceback
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.task import Share, Task

_SECONDS_BETWEEN_UPDATES = 1.0


class Order(NamedTuple):
    """Some seeds of one point."""

    trial: int
    task: Task[Any]
    share: Share
    metrics: tuple[str, ...]
    rungs: tuple[float, ...]


class Reading(NamedTuple):
    step: int
    progress: float
    """The step as a share of the trial's length, if it has one."""
    values: npt.NDArray[np.float64]
    """`[metrics, seeds]`, with NaN for those not reported."""


class Update(NamedTuple):
    readings: list[Reading]
    seconds: float = 0.0
    is_last: bool = False
    error: str | None = None


def cause(error: BaseException) -> str:
    """In one line."""
    text = " ".join(str(error).split())[:500]
    if isinstance(error, EmcommError):
        return text
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in frames)
    return f"{type(error).__name__}: {text}{place}"


def _values(order: Order, reported: Mapping[str, npt.ArrayLike]) -> npt.NDArray[np.float64]:
    values = np.full((len(order.metrics), len(order.share.seeds)), np.nan)
    for name, given in reported.items():
        if name not in order.metrics:
            raise EmcommError(f"the task reported {name!r}, which is not among its metrics")
        if np.size(given) != values.shape[1]:
            raise EmcommError(f"the task must report one value of {name} for each seed")
        values[order.metrics.index(name)] = np.ravel(given)
    return values


def updates(order: Order, inputs: Arrays) -> Generator[Update, None, None]:
    """Training waits between updates, so they come only at ASHA's rungs and once a second."""
    length, rungs, error = order.task.length(), order.rungs, None
    readings: list[Reading] = []
    resumed = time.perf_counter()
    try:
        for step, reported in order.task.train(inputs, order.share):
            progress = step / length if length else math.nan
            readings.append(Reading(int(step), progress, _values(order, reported)))
            ahead = tuple(rung for rung in rungs if rung > progress)
            seconds = time.perf_counter() - resumed
            if (ahead != rungs or seconds > _SECONDS_BETWEEN_UPDATES) and not progress >= 1:
                yield Update(readings, seconds)
                readings, rungs, resumed = [], ahead, time.perf_counter()
    except (Exception, SystemExit) as failure:  # one trial's fault must not end the others
        error = cause(failure)
    yield Update(readings, time.perf_counter() - resumed, is_last=True, error=error)
