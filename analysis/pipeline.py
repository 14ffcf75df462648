"""From run folders to tables, and from those to a report."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from emcomm.analysis.population.conditions import baseline_condition, compare
from emcomm.analysis.population.dialects import SAME_DIALECT
from emcomm.analysis.population.folders import open_folders
from emcomm.analysis.population.games import (
    GameAnalysis,
    Modules,
    References,
    game_analyses,
    users_modules,
)
from emcomm.analysis.population.history import History, read_history
from emcomm.analysis.population.tables import DESCRIPTION, common_tables
from emcomm.analysis.report.frames import RUN, Tables
from emcomm.analysis.report.publishing import Analysis, publish
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.report_folder import ReportFolder
from emcomm.experiment.runs import fresh_location


def read_histories(
    locations: Sequence[Location], dialect: float = SAME_DIALECT, pool: bool = True
) -> list[History]:
    if not 0 <= dialect <= 1:
        raise EmcommError(f"the agreement within a dialect must be from 0 to 1; got {dialect}")
    return [read_history(source, dialect) for source in open_folders(locations, pool)]


def _with_columns(runs: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """A game's measures of its runs. Where both have a column, the game's values win."""
    aligned = runs[RUN].merge(own, "left", RUN).drop(columns=RUN)
    shared = {name: aligned[name].fillna(runs[name]) for name in aligned if name in runs}
    return runs.assign(**shared).join(aligned.drop(columns=list(shared)))


def tabulate(
    histories: Sequence[History],
    wcs: Location | None,
    prior: Location | None,
    games: Sequence[GameAnalysis] | None = None,
    baseline: str | None = None,
) -> Tables:
    references = References(Path(wcs) if wcs else None, Path(prior) if prior else None)
    against = baseline and baseline_condition(histories, baseline)
    tables = common_tables(histories)
    for game in game_analyses(histories) if games is None else games:
        own = game.tables(references)
        if "runs" in own:
            tables["runs"] = _with_columns(tables["runs"], own.pop("runs"))
        if taken := sorted(own.keys() & {"summary", "differences", *tables}):
            raise EmcommError(f"{game.module.__name__} makes a table {taken[0]!r}, which exists")
        tables |= own
    runs = tables["runs"]
    measures = list(runs.drop(columns=DESCRIPTION).select_dtypes(["number", "bool"]))
    summary = summarize(runs, ["condition"], measures)
    if len(summary) > 1:
        tables["differences"] = compare(runs, measures, against or None)
    elif baseline:
        raise EmcommError("a baseline needs another condition to compare with it")
    return {"summary": summary, **tables}


def measure(
    *locations: Location,
    wcs: Location | None = None,
    prior: Location | None = None,
    dialect: float = SAME_DIALECT,
    baseline: str | None = None,
    sections: Modules = (),
) -> Tables:
    """The tables of `analyze`, as DataFrames by name. Nothing is drawn or saved."""
    users, histories = users_modules(sections), read_histories(locations, dialect)
    return tabulate(histories, wcs, prior, game_analyses(histories, users), baseline)


def analyze(
    *locations: Location,
    wcs: Location | None = None,
    prior: Location | None = None,
    dialect: float = SAME_DIALECT,
    baseline: str | None = None,
    sections: Modules = (),
    out: Location | None = None,
    force: bool = False,
) -> Analysis:
    """Write `report.html`, `figures` and `tables` for run folders, or for folders of them.

    `wcs` is human naming data, and `prior` the needs that efficiency is measured under.
    `baseline` names the condition that the others are compared with.
    `sections` are modules of your own, or their names, that add to the report.
    `out` is by default `analysis` inside a single location, or else a new folder under `runs`.
    `force` replaces files there that an earlier `analyze` did not write.
    """
    from emcomm.analysis.population import report, settings  # tables need no matplotlib

    users, histories = users_modules(sections), read_histories(locations, dialect)
    games = game_analyses(histories, users)
    tables = tabulate(histories, wcs, prior, games, baseline)
    options = {"wcs": wcs, "prior": prior, "dialect": dialect, "baseline": baseline}
    named = {"sections": [module.__name__ for module in users]}
    folders = [str(Folder(location)) for location in locations]
    parts = [
        *report.sections(histories, games, tables),
        settings.settings_section(histories, games, folders, options | named),
    ]
    inside = Folder(locations[0]).location_of("analysis") if len(locations) == 1 else None
    place = ReportFolder(out or inside or fresh_location("analysis"), "analyze", force)
    return publish(place, report.title(histories, tables), tables, parts)
