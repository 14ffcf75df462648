"""What a sweep file may say, and how presets, files and options combine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from emcomm.engine.sweeps.space import MAX_TRIALS, is_axis
from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.settings import Settings, Tree, dotted, merge, read_file, validate
from emcomm.tasks.registry import DEFAULT_TASK, TASK_OF_SWEEP
from emcomm.tasks.task import Goal, find_task


class SweepSettings(Settings):
    task: str = DEFAULT_TASK
    """The name of a built-in task's command, or `module:Class`."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """The task's settings that all trials share."""
    space: dict[str, Any] = Field(default_factory=dict)
    """The task's settings that vary."""
    metric: str | None = None
    """Its mean over the seeds ranks the trials. By default the task's first."""
    goal: Goal | None = None
    """Needed where the task does not say which way is better."""
    second_metric: str | None = None
    """For the report's trade-off front."""
    second_goal: Goal | None = None
    seed: int = Field(0, ge=0, le=2**62)
    """Of the search, and the first of each trial's seeds."""
    seeds: int = Field(3, ge=1, le=10_000)
    """Runs of each trial."""
    search: Literal["random", "optuna"] = "random"
    trials: int | None = Field(None, ge=1, le=MAX_TRIALS)
    """In all, earlier commands' included. By default the grid, times 20 draws of any ranges."""
    seconds: float | None = Field(None, gt=0)
    """The most that one command spends on trials."""
    scheduler: Literal["none", "asha"] = "none"
    reduction: float = Field(3, gt=1)
    """ASHA lets one trial in this many past each rung."""
    rungs: int = Field(2, ge=1, le=20)
    """They lie at 1 / `reduction` of a trial's length, at the square of that, and so on."""
    cpus: int = Field(1, ge=1, le=1024)
    """For each trial."""
    gpus: float = Field(0, ge=0, le=1)
    """For each trial. With a fraction, trials share a GPU."""
    workers: int | None = Field(None, ge=0, le=100_000)
    """Trials at a time. 0 runs them in this process, without Ray. By default as many as fit."""
    address: str | None = None
    """Of a Ray cluster. By default `RAY_ADDRESS`, or else a private Ray on this machine."""
    resource_wait: float = Field(600, ge=0)
    """Seconds to wait for a cluster that is busy or can still grow."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.space:
            raise ValueError("a sweep needs a `space`: the settings that vary, and their values")
        if self.workers == 0 and self.address:
            raise ValueError("workers=0 runs without Ray, so it cannot use an address")
        return self


def read_source(source: str) -> Tree:
    """A preset, or a sweep file."""
    if task := TASK_OF_SWEEP.get(source):
        return {"task": task, **find_task(task).presets[source]}
    path = Path(source)
    if not (path.suffix or path.expanduser().exists()):
        advice = suggestion(source, TASK_OF_SWEEP)
        raise EmcommError(f"{source!r} is no file and no preset; {advice}")
    return read_file(path)


def as_layer(assigned: Tree) -> Tree:
    """Among `--set` assignments, a name that is not the sweep's own is the task's."""
    return merge(
        *(
            {name: value} if name in SweepSettings.model_fields else {"settings": {name: value}}
            for name, value in assigned.items()
        )
    )


def _section(layer: Tree, name: str) -> Tree:
    """Take `settings` or `space` out of a layer, under dotted names."""
    if not isinstance(tree := layer.pop(name, None) or {}, Mapping):
        raise EmcommError(f"{name} should be a group of settings")
    return dotted(tree, lambda _, mapping: name == "space" and is_axis(mapping))


def resolve(*layers: Mapping[str, Any]) -> SweepSettings:
    """Later layers win: they may also fix a setting that varied, or vary one that was fixed."""
    rest, sections = [], dict[str, Tree](settings={}, space={})
    for layer in map(merge, layers):
        fixed, varied = (_section(layer, name) for name in sections)
        if "game" in fixed:  # its short form would be lost beside `game.words`
            fixed["game.name"] = fixed.pop("game")
        if both := sorted(fixed.keys() & varied.keys()):
            raise EmcommError(f"{both[0]} is under both `settings` and `space`")
        for name, new, gone in (("settings", fixed, varied), ("space", varied, fixed)):
            sections[name] = {k: v for k, v in sections[name].items() if k not in gone} | new
        for which in ("", "second_"):  # a goal belongs to the metric that it came with
            if f"{which}metric" in layer:
                layer.setdefault(f"{which}goal", None)
        if layer.get("address"):  # a sweep that began without Ray may go on with it
            layer.setdefault("workers", None)
        rest.append(layer)
    return validate(SweepSettings, merge(*rest) | sections)
