"""Trains a study's conditions, a run folder each, and reports on them."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol, cast, runtime_checkable

import pandas as pd

from emcomm.analysis.pipeline import read_histories
from emcomm.analysis.population.history import History
from emcomm.analysis.report import Section
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.publishing import Analysis, publish
from emcomm.analysis.reproductions.settings_section import settings_section
from emcomm.experiment.errors import EmcommError, Interrupted, suggestion
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.idle import effective_settings
from emcomm.experiment.report_folder import ReportFolder
from emcomm.experiment.runs import CONFIG, Run
from emcomm.experiment.settings import dotted
from emcomm.tasks.registry import STUDIES

STEPS = ("all", "train", "tables")


@dataclass(frozen=True)
class Request:
    quick: bool = False
    data: Path | None = None
    prior: Path | None = None
    vectors: str | None = None
    encoder: str | None = None
    parser: str | None = None


@dataclass(frozen=True)
class Condition:
    name: str
    """Of its folder, under `runs`."""
    settings: dict[str, Any]
    """As `simulate(set=...)` takes them."""
    factors: dict[str, Any] = field(default_factory=dict)
    """Its place in the study, as columns of the tables."""


@dataclass(frozen=True)
class Findings:
    tables: Tables
    """The first is the headline, which the command prints."""
    sections: Sequence[Section]
    """The first is the `opening`."""


class Study(Protocol):
    """A module with these names."""

    TITLE: str

    def check(self, request: Request) -> None:
        """Refuse bad input before hours of training."""

    def conditions(self, request: Request) -> list[Condition]: ...

    def findings(self, histories: Sequence[History], request: Request) -> Findings:
        """From the finished runs. Each source's `name` is its condition's."""


@runtime_checkable
class OwnStudy(Protocol):
    """A module that trains models of its own, rather than populations."""

    TITLE: str

    def train(self, request: Request, folder: Folder, device: str | None, progress: bool) -> None:
        """Start or finish them, in this process, under `runs` in the folder."""

    def findings(self, request: Request, folder: Folder) -> Findings: ...


def with_factors(table: pd.DataFrame, conditions: Sequence[Condition]) -> pd.DataFrame:
    factors = pd.DataFrame({"folder": each.name, **each.factors} for each in conditions)
    return factors.merge(table, on="folder")


def _require_same(location: str, condition: Condition) -> None:
    from emcomm.engine.inputs import read_inputs
    from emcomm.engine.settings import resolve
    from emcomm.engine.stored_simulation import stored_settings

    run, (wanted, game) = Run(location, "simulation"), resolve(condition.settings)
    if (played := dotted(run.settings).get("game.name")) != wanted.game.name:
        raise EmcommError(f"{location} holds another game, {played}; choose another folder")
    run.require_same(
        effective_settings(wanted),
        read_inputs(wanted, game),
        may_change={"game.prior"},  # the file may have moved; its content is compared
        stored=effective_settings(stored_settings(run)[0]),
    )


def train(
    conditions: Sequence[Condition],
    out: Location,
    workers: int | None = None,
    device: str | None = None,
    address: str | None = None,
    progress: bool = True,
) -> None:
    """Start or finish each condition in `out/runs`. Those that are finished are left alone."""
    from emcomm import engine

    for number, condition in enumerate(conditions, 1):
        if progress:
            print(f"{condition.name} ({number} of {len(conditions)})", file=sys.stderr)
        location = Folder(out).location_of(f"runs/{condition.name}")
        agents = condition.settings["population"] * condition.settings["seeds"]
        where = {"workers": workers and min(workers, agents), "device": device, "address": address}
        given: dict[str, Any] = {name: value for name, value in where.items() if value is not None}
        try:
            if Folder(location).has(CONFIG):
                _require_same(location, condition)
                engine.resume(location, progress=progress, **given)
            else:
                engine.simulate(out=location, set=condition.settings, progress=progress, **given)
        except KeyboardInterrupt:
            raise Interrupted(f"{condition.name} is saved. To go on, repeat the command") from None


def _finished(folder: Folder, conditions: Sequence[Condition]) -> list[History]:
    histories = read_histories(
        [folder.location_of(f"runs/{each.name}") for each in conditions], pool=False
    )
    for history, condition in zip(histories, conditions, strict=True):
        source, wanted = history.source, condition.settings
        if (source.last_round, source.shape.seeds) != (wanted["rounds"], wanted["seeds"]):
            raise EmcommError(
                f"{source.folder} has {source.shape.seeds} runs at round {source.last_round}, "
                f"not {wanted['seeds']} at round {wanted['rounds']}; train it first"
            )
    return histories


@contextmanager
def _saying_how_to_go_on() -> Iterator[None]:
    try:
        yield
    except Interrupted:
        raise
    except KeyboardInterrupt:
        raise Interrupted("what was trained is saved. To go on, repeat the command") from None


def reproduce(
    name: str,
    *,
    data: Location | None = None,
    prior: Location | None = None,
    vectors: str | None = None,
    encoder: str | None = None,
    parser: str | None = None,
    out: Location | None = None,
    quick: bool = False,
    step: str = "all",
    workers: int | None = None,
    device: str | None = None,
    address: str | None = None,
    progress: bool = True,
    force: bool = False,
) -> Analysis:
    """Run a study, or go on with it. `step` may be `train` or `tables`, to do only that.

    `out` is by default `runs/reproduce-NAME`. After `train`, the result has no tables.
    `force` replaces a report there that is not this command's own, but never a run.
    """
    for kind, given, valid in (("study", name, list(STUDIES)), ("step", step, STEPS)):
        if given not in valid:
            raise EmcommError(f"unknown {kind} {given!r}; {suggestion(given, valid)}")
    module: object = importlib.import_module(STUDIES[name])
    files = Path(data) if data else None, Path(prior) if prior else None
    request = Request(quick, *files, vectors, encoder, parser)
    location = out or f"runs/reproduce-{name}{'-quick' * quick}"
    place = ReportFolder(location, "reproduce", force)
    if isinstance(module, OwnStudy) and (workers or address or prior):
        raise EmcommError(f"{name} trains in this process, and takes no workers or prior")
    study, folder = cast(Study, module), place.folder
    conditions: list[Condition] = []
    with _saying_how_to_go_on():
        if isinstance(module, OwnStudy):
            if step != "tables":
                module.train(request, folder, device, progress)
            found = None if step == "train" else module.findings(request, folder)
        else:
            conditions = study.conditions(request)
            if step != "train":
                study.check(request)
            if step != "tables":
                train(conditions, folder.location, workers, device, address, progress)
            found = None
            if step != "train":
                found = study.findings(_finished(folder, conditions), request)
        if found is None:
            return Analysis(folder, {}, {})
        title = f"{study.TITLE} (quick size)" if quick else study.TITLE
        options = asdict(request)
        settings = settings_section(name, options, folder, {c.name: c.settings for c in conditions})
        return publish(place, title, found.tables, [*found.sections, settings])
