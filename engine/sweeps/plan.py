"""A sweep's settings, checked against its task before any trial starts."""

import dataclasses
import itertools
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from emcomm.engine.sweeps import space
from emcomm.engine.sweeps.inputs import InputReader
from emcomm.engine.sweeps.ledger import BOOKKEEPING, Sweep
from emcomm.engine.sweeps.points import Point, Points
from emcomm.engine.sweeps.settings import SweepSettings
from emcomm.engine.sweeps.space import Axis, Range
from emcomm.engine.sweeps.trial import Reporting
from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.formats import FORMAT_VERSION
from emcomm.experiment.idle import IdleSettingError
from emcomm.experiment.settings import Tree
from emcomm.tasks.task import Goal

_DRAWS_PER_GRID_POINT = 20
_MOST_CORNERS = 1000
_INSTEAD = {"device": "gpus", "threads": "cpus", "seed": "seed", "seeds": "seeds"}


class Plan:
    """What a sweep will do: its space in the task's own types, its budget and its metrics."""

    def __init__(self, settings: SweepSettings, earlier: Sweep | None = None) -> None:
        """`earlier` is the sweep that this one goes on with."""
        self.settings, self.inputs = settings, InputReader()
        self.points = Points(settings, earlier.first_format if earlier else FORMAT_VERSION)
        for name in sorted(self.points.task_type.reserved & {*settings.settings, *settings.space}):
            advice = f"; set the sweep's own `{_INSTEAD[name]}`" if name in _INSTEAD else ""
            raise EmcommError(f"the sweep decides a trial's {name}{advice}")
        self.goals: dict[str, Goal | None] = {}
        self.needed_bytes = 0
        self.lengths: set[int | None] = set()
        self.axes = {name: space.read_axis(name, given) for name, given in settings.space.items()}
        self._first = {name: axis.values[0] for name, axis in self.axes.items()}
        self._stored = earlier.settings["settings"] | earlier.settings["space"] if earlier else {}
        for name in self.points.at(self._first).refused.keys() - self.axes.keys():
            self._acting_point(name)
        self.axes = {name: self._typed(name, axis) for name, axis in self.axes.items()}
        self._check_grid()
        self.metric, self.goal = self._ranking(
            settings.metric or next(iter(self.goals), ""), settings.goal
        )
        chosen: Tree = {"metric": self.metric, "goal": self.goal}
        if settings.second_metric:
            second = self._ranking(settings.second_metric, settings.second_goal, "second_goal")
            chosen |= {"second_metric": second[0], "second_goal": second[1]}
        self.resolved = settings.model_copy(update=chosen | {"address": None})

    def _corners(self) -> Iterator[Tree]:
        """Combinations of the values and of the ranges' ends, the nearest to the first first."""
        for name, axis in self.axes.items():
            yield from (self._first | {name: value} for value in axis.values)
        combinations = itertools.product(*(axis.values for axis in self.axes.values()))
        for values in itertools.islice(combinations, _MOST_CORNERS):
            yield dict(zip(self.axes, values, strict=True))

    def _acting_point(self, name: str) -> Tree:
        """Values of the space beside which a setting has an effect."""
        need = self.points.at(self._first).idle.get(name)
        if need is None:
            return self._first
        for corner in self._corners():
            with suppress(EmcommError):
                if name not in self.points.at(corner).idle:
                    return corner
        if self._stored.get(name) == (self.settings.settings | self.settings.space)[name]:
            return self._first  # a release that took such settings began this sweep
        raise IdleSettingError(name, need)

    def _probe(self, name: str, values: Tree) -> Any:
        """Read a point's files and learn its needs. Returns a value as its setting holds it."""
        task = self.points.at(values).task
        own, inputs = task.own_settings(), self.inputs.read(task).arrays
        if name not in own:
            raise EmcommError(f"space.{name} is a group of settings; name one of them")
        self.goals |= task.goals(inputs)
        if clash := sorted(own.keys() & self.goals | {*own, *self.goals} & {*BOOKKEEPING}):
            raise EmcommError(f"the task's {clash[0]!r} names another column too; rename it")
        self.lengths.add(task.length())
        self.needed_bytes = max(self.needed_bytes, task.needed_bytes(inputs, self.settings.seeds))
        return own[name]

    def _typed(self, name: str, axis: Axis) -> Axis:
        others = self._acting_point(name)
        values = tuple(self._probe(name, others | {name: value}) for value in axis.values)
        if not isinstance(axis, Range):
            values = tuple({json.dumps(value): value for value in values}.values())
        elif not all(type(end) in (int, float) for end in values):
            raise EmcommError(f"space.{name} is not a number, so it cannot have a range")
        return dataclasses.replace(axis, values=values)

    def _check_grid(self) -> None:
        """Values that are each valid may not go together."""
        settings, grid = self.settings, space.grid(self.axes)
        size = math.prod(map(len, grid.values()))
        is_whole_grid = len(grid) == len(self.axes)
        default = size * (1 if is_whole_grid else _DRAWS_PER_GRID_POINT)
        if default > space.MAX_TRIALS and not (settings.trials or settings.seconds):
            raise EmcommError(
                f"{default:,} trials are more than the limit of {space.MAX_TRIALS:,}; set `trials`"
            )
        distinct = {
            self.points.at(self._first | dict(zip(grid, values, strict=True))).key
            for values in itertools.islice(itertools.product(*grid.values()), space.MAX_TRIALS)
        }
        is_open = is_whole_grid or settings.seconds
        self.budget = settings.trials or (space.MAX_TRIALS if is_open else default)
        self.expected_trials = min(self.budget, len(distinct)) if is_whole_grid else self.budget

    def _ranking(self, metric: str, goal: Goal | None, goal_name: str = "goal") -> tuple[str, Goal]:
        if metric not in self.goals:
            raise EmcommError(f"unknown metric {metric!r}; {suggestion(metric, self.goals)}")
        if metric.startswith(("test_", "training_")):
            raise EmcommError(f"{metric} is not measured on validation data, so it cannot rank")
        if (goal := goal or self.goals[metric]) is None:
            raise EmcommError(f"say which way {metric} is better: set {goal_name} to max or min")
        return metric, goal

    @property
    def reporting(self) -> Reporting:
        settings = self.settings
        scheduler, full_budget = settings.scheduler, settings.reduction**settings.rungs
        reporting = Reporting(tuple(self.goals), self.metric, full_budget)
        if scheduler.name == "asha" and not (scheduler.arguments or settings.callbacks):
            rungs = tuple(settings.reduction**power for power in range(settings.rungs))
            return reporting._replace(rungs=rungs)  # it decides nothing between them
        return reporting._replace(every_step=settings.is_scheduled or bool(settings.callbacks))

    def holds(self, point: Point) -> bool:
        acting = (name for name in self.axes if name not in point.idle)
        return all(point.cells.get(name) in self.axes[name] for name in acting)
