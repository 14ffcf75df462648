"""A sweep's settings, checked against its task before any trial starts."""

import dataclasses
import functools
import itertools
import json
import math
import zlib
from typing import Any, NamedTuple

from emcomm.engine.sweeps import space
from emcomm.engine.sweeps.settings import SweepSettings
from emcomm.engine.sweeps.space import Axis, Range
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.settings import Tree
from emcomm.tasks.task import Goal, Task, find_task

BOOKKEEPING = (
    "seed",
    "progress",
    "trial",
    "status",
    "seeds",
    "step",
    "seconds",
    "error",
    "given",
    "inputs_checksum",
)
_DRAWS_PER_GRID_POINT = 20
_INSTEAD = {"device": "gpus", "threads": "cpus", "seed": "seed", "seeds": "seeds"}


class Inputs(NamedTuple):
    arrays: Arrays
    checksum: int


class Plan:
    def __init__(self, settings: SweepSettings) -> None:
        self.settings, self.task_type = settings, find_task(settings.task)
        for name in sorted(self.task_type.reserved & {*settings.settings, *settings.space}):
            advice = f"; set the sweep's own `{_INSTEAD[name]}`" if name in _INSTEAD else ""
            raise EmcommError(f"the sweep decides a trial's {name}{advice}")
        self._inputs: dict[str, Inputs] = {}
        self.goals: dict[str, Goal | None] = {}
        self.needed_bytes = 0
        axes = {name: space.read_axis(name, given) for name, given in settings.space.items()}
        self._first = {name: axis.values[0] for name, axis in axes.items()}
        self.axes = {name: self._typed(name, axis) for name, axis in axes.items()}
        self._check_grid()
        metric, goal = self._ranking(settings.metric or next(iter(self.goals), ""), settings.goal)
        self.metric, self.sign = metric, 1 if goal == "max" else -1
        chosen: Tree = {"metric": metric, "goal": goal}
        if settings.second_metric:
            second = self._ranking(settings.second_metric, settings.second_goal, "second_goal")
            chosen |= {"second_metric": second[0], "second_goal": second[1]}
        self.resolved = settings.model_copy(update=chosen | {"address": None})

    def task(self, point: Tree) -> Task[Any]:
        return self.task_type(self.settings.settings | point)

    def inputs(self, task: Task[Any]) -> Inputs:
        """The last ones read are kept, since most trials share theirs."""
        own = task.own_settings()
        key = json.dumps([own[name] for name in task.input_settings or own])
        if key not in self._inputs:
            arrays = task.read_inputs()
            parts = (array.tobytes() for array in arrays.values())
            checksum = functools.reduce(lambda so_far, part: zlib.crc32(part, so_far), parts, 0)
            self._inputs = {key: Inputs(arrays, checksum)}
        return self._inputs[key]

    def _probe(self, name: str, value: Any) -> Any:
        """Read a value's files and learn its needs. Returns it as its setting holds it."""
        task = self.task(self._first | {name: value})
        own, inputs = task.own_settings(), self.inputs(task).arrays
        if name not in own:
            raise EmcommError(f"space.{name} is a group of settings; name one of them")
        self.goals |= task.goals(inputs)
        if clash := sorted(own.keys() & self.goals | {*own, *self.goals} & {*BOOKKEEPING}):
            raise EmcommError(f"the task's {clash[0]!r} names another column too; rename it")
        if self.settings.scheduler == "asha" and task.length() is None:
            raise EmcommError(f"ASHA needs a trial's length, which {self.settings.task} lacks")
        self.needed_bytes = max(self.needed_bytes, task.needed_bytes(inputs, self.settings.seeds))
        return own[name]

    def _typed(self, name: str, axis: Axis) -> Axis:
        values = tuple(self._probe(name, value) for value in axis.values)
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
        is_open = is_whole_grid or settings.seconds
        self.budget = settings.trials or (space.MAX_TRIALS if is_open else default)
        self.expected_trials = min(self.budget, size) if is_whole_grid else self.budget
        for values in itertools.islice(itertools.product(*grid.values()), space.MAX_TRIALS):
            self.task(self._first | dict(zip(grid, values, strict=True)))

    def _ranking(self, metric: str, goal: Goal | None, goal_name: str = "goal") -> tuple[str, Goal]:
        if metric not in self.goals:
            raise EmcommError(f"unknown metric {metric!r}; {suggestion(metric, self.goals)}")
        if metric.startswith(("test_", "training_")):
            raise EmcommError(f"{metric} is not measured on validation data, so it cannot rank")
        if (goal := goal or self.goals[metric]) is None:
            raise EmcommError(f"say which way {metric} is better: set {goal_name} to max or min")
        return metric, goal

    def holds(self, own_settings: Tree) -> bool:
        return all(own_settings.get(name) in axis for name, axis in self.axes.items())
