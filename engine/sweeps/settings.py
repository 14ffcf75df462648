"""What a sweep file may say, and how presets, files and options combine."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from emcomm.engine.sweeps.components import Component, Named
from emcomm.engine.sweeps.space import MAX_TRIALS, is_axis
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.idle import refuse_idle
from emcomm.experiment.settings import (
    Need,
    Settings,
    Tree,
    dotted,
    merge,
    validate,
)
from emcomm.tasks.registry import DEFAULT_TASK
from emcomm.tasks.task import Goal

_TIME_ARGUMENTS = {"time_attr", "max_t", "grace_period"}
_COMPONENTS = ("search", "scheduler")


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
    search: Named = Component("random")
    """`random` for the grid and random draws, or a searcher of Tune's."""
    trials: int | None = Field(None, ge=1, le=MAX_TRIALS)
    """In all, earlier commands' included. By default the grid, times 20 draws of any ranges."""
    seconds: float | None = Field(None, gt=0)
    """The most that one command spends on trials."""
    scheduler: Named = Component("none")
    """One of Tune's, which stops the trials that lag."""
    callbacks: list[Named] = Field(default_factory=list)
    """Tune calls them as trials start, report and end."""
    reduction: float = Field(3, gt=1)
    """The scheduler lets one trial in this many past each rung."""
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

    @field_validator("callbacks", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given] if given else []

    @property
    def is_scheduled(self) -> bool:
        return self.scheduler.name != "none"

    @property
    def counts_in_rungs(self) -> bool:
        """Whether `rungs` sets the scheduler's times, as against its own arguments."""
        is_named = self.is_scheduled and self.scheduler.instance is None
        return is_named and not _TIME_ARGUMENTS & self.scheduler.arguments.keys()

    @property
    def named_code(self) -> dict[str, str]:
        """The entries that name a class by its module, and that class."""
        given = [("search", self.search), ("scheduler", self.scheduler)]
        given += [("callbacks", callback) for callback in self.callbacks]
        return {kind: component.name for kind, component in given if component.names_code}

    def needs(self) -> Iterator[Need]:
        is_named = self.is_scheduled and self.scheduler.instance is None
        yield Need("reduction", "a scheduler that is given by name", is_named)
        yield Need(
            "rungs",
            "a named scheduler, without max_t, grace_period or time_attr",
            self.counts_in_rungs,
        )
        yield Need("second_goal", "second_metric", bool(self.second_metric))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.space:
            raise ValueError("a sweep needs a `space`: the settings that vary, and their values")
        if self.workers == 0 and self.address:
            raise ValueError("workers=0 runs without Ray, so it cannot use an address")
        if self.workers == 0 and self.callbacks:
            raise ValueError("workers=0 runs without Tune, so it cannot call callbacks")
        for kind, own in (("search", "random"), ("scheduler", "none")):
            if getattr(self, kind).name == own and getattr(self, kind).arguments:
                raise ValueError(f"{kind}={own} takes no arguments")
        return self


def _argument(given: Any) -> Any:
    """A class of Tune's does not convert text, as a setting does."""
    if not isinstance(given, str):
        return given
    for convert in (int, float):
        with suppress(ValueError):
            return convert(given)
    return {"true": True, "false": False}.get(given.lower(), given)


def as_layer(assigned: Tree) -> Tree:
    """Among `--set` assignments, a name that is not the sweep's own is the task's."""
    own = {name: v for name, v in assigned.items() if name in SweepSettings.model_fields}
    for kind in _COMPONENTS:
        if isinstance(own.get(kind), Mapping):
            own[kind] = {name: _argument(value) for name, value in own[kind].items()}
    return merge(own, {"settings": {n: v for n, v in assigned.items() if n not in own}})


def component_name(given: Any) -> Any:
    return given.get("name") if isinstance(given, Mapping) else given


def _section(layer: Tree, name: str) -> Tree:
    """Take `settings` or `space` out of a layer, under dotted names."""
    if not isinstance(tree := layer.pop(name, None) or {}, Mapping):
        raise EmcommError(f"{name} should be a group of settings")
    return dotted(tree, lambda _, mapping: name == "space" and is_axis(mapping))


def resolve(*layers: Mapping[str, Any]) -> SweepSettings:
    """Later layers win: they may also fix a setting that varied, or vary one that was fixed."""
    rest, sections = Tree(), dict[str, Tree](settings={}, space={})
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
        for kind in _COMPONENTS:  # arguments belong to the class that they came with
            was, now = component_name(rest.get(kind)), component_name(layer.get(kind))
            if was and now and was != now:
                del rest[kind]
        rest = merge(rest, layer)
    settings = validate(SweepSettings, rest | sections)
    refuse_idle(settings, {}, layers)
    return settings
