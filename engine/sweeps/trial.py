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
from emcomm.experiment.settings import Tree
from emcomm.tasks.task import Share, Task

_SECONDS_BETWEEN_UPDATES = 1.0


class Reporting(NamedTuple):
    """What the trials of a sweep report, and when."""

    metric_names: tuple[str, ...]
    ranked_by: str
    full_budget: float
    """A trial's length, in the unit in which a scheduler's first rung lies at 1."""
    rungs: tuple[float, ...] = ()
    """The budgets at which a scheduler decides."""
    every_step: bool = False

    def budget(self, progress: float) -> float:
        return round(progress * self.full_budget, 9)  # so that a third of 9 is exactly 3

    def result(self, step: int, progress: float, means: Mapping[str, float]) -> Tree:
        """One step, as Tune's searchers, schedulers and callbacks see it."""
        place = {"training_iteration": step, "progress": progress, "budget": self.budget(progress)}
        return {**means, **place}


class TrialSpec(NamedTuple):
    """All that a worker needs, beside the inputs, to train some seeds of one point."""

    task: Task[Any]
    share: Share
    reporting: Reporting


class Metrics(NamedTuple):
    """What a trial measured at one step."""

    step: int
    progress: float
    """The step as a fraction of the trial's length, if it has one."""
    values: npt.NDArray[np.float64]
    """`[metrics, seeds]`, with NaN for those not reported."""


class Update(NamedTuple):
    steps: list[Metrics]
    """Since the last update."""
    result: Tree
    """Of the latest step, with the means over the seeds. `done` says whether the trial is over."""
    seconds: float = 0.0
    error: str | None = None

    def __repr__(self) -> str:
        """Tune formats each result for a debug log, and arrays are slow to format."""
        return f"Update of {len(self.steps)} steps"


def cause(error: BaseException) -> str:
    """In one line."""
    text = " ".join(str(error).split())[:500]
    if isinstance(error, EmcommError):
        return text
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in frames)
    return f"{type(error).__name__}: {text}{place}"


def _values(spec: TrialSpec, reported: Mapping[str, npt.ArrayLike]) -> npt.NDArray[np.float64]:
    names = spec.reporting.metric_names
    values = np.full((len(names), len(spec.share.seeds)), np.nan)
    for name, given in reported.items():
        if name not in names:
            raise EmcommError(f"the task reported {name!r}, which is not among its metrics")
        if np.size(given) != values.shape[1]:
            raise EmcommError(f"the task must report one value of {name} for each seed")
        values[names.index(name)] = np.ravel(given)
    return values


def _progress(step: int, length: int | None) -> float:
    if length is None:
        return math.nan
    return step / length if length else 1.0


def _result(reporting: Reporting, latest: Metrics | None, done: bool) -> Tree:
    if latest is None:
        latest = Metrics(0, 0.0, np.full((len(reporting.metric_names), 1), np.nan))
    means = dict(zip(reporting.metric_names, latest.values.mean(1).tolist(), strict=True))
    return reporting.result(latest.step, latest.progress, means) | {"done": done}


def failure(reporting: Reporting, error: str) -> Update:
    """The only update of a trial that cannot start."""
    return Update([], _result(reporting, None, done=True) | {"error": error}, error=error)


def updates(spec: TrialSpec, inputs: Arrays, steps_done: int = 0) -> Generator[Update, None, None]:
    """Training waits between updates, so they come once a second unless something needs more.

    A task keeps no checkpoint. A trial that was paused, or lost its worker, trains through the
    `steps_done` that it has reported again, in silence.
    """
    reporting, length = spec.reporting, spec.task.length()
    rungs, latest, error = reporting.rungs, None, None
    steps: list[Metrics] = []
    resumed = time.perf_counter()
    try:
        for count, (step, reported) in enumerate(spec.task.train(inputs, spec.share), 1):
            progress = _progress(step, length)
            latest = Metrics(int(step), progress, _values(spec, reported))
            if count <= steps_done:
                continue
            steps.append(latest)
            ahead = tuple(rung for rung in rungs if rung > reporting.budget(progress))
            seconds = time.perf_counter() - resumed
            is_due = reporting.every_step or ahead != rungs or seconds > _SECONDS_BETWEEN_UPDATES
            if is_due and (length is None or step < length):
                yield Update(steps, _result(reporting, latest, done=False), seconds)
                steps, rungs, resumed = [], ahead, time.perf_counter()
    except (Exception, SystemExit) as fault:  # one trial's fault must not end the others
        error = cause(fault)
    result = _result(reporting, latest, done=True)
    if not (error or math.isfinite(result[reporting.ranked_by])):
        error = f"the trial did not end with a finite {reporting.ranked_by} for every seed"
    if error:
        result |= {reporting.ranked_by: math.nan, "error": error}
    yield Update(steps, result, time.perf_counter() - resumed, error)
