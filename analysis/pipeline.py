"""From run folders to tables, and from those to a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from emcomm.analysis.population.dialects import SAME_DIALECT
from emcomm.analysis.population.folders import open_folders
from emcomm.analysis.population.games import References, by_game
from emcomm.analysis.population.history import History, read_history
from emcomm.analysis.population.tables import DESCRIPTION, common_tables
from emcomm.analysis.report import frames
from emcomm.analysis.report.frames import RUN, Tables
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.report_folder import ReportFolder
from emcomm.experiment.runs import fresh_location

if TYPE_CHECKING:
    from emcomm.analysis.report.page import Section

_OWN = ", by the game's analysis"


@dataclass(frozen=True)
class Analysis:
    """A written report, and its tables."""

    folder: Folder
    tables: Tables
    figures: list[str]

    @property
    def files(self) -> dict[str, Any]:
        where = {"out": str(self.folder), "report": f"{self.folder}/report.html"}
        return where | {"figures": self.figures, "tables": list(self.tables)}


def read_histories(
    locations: Sequence[Location], dialect: float = SAME_DIALECT, pool: bool = True
) -> list[History]:
    if not 0 <= dialect <= 1:
        raise EmcommError(f"the agreement within a dialect must be from 0 to 1; got {dialect}")
    return [read_history(source, dialect) for source in open_folders(locations, pool)]


def tabulate(histories: Sequence[History], wcs: Location | None, prior: Location | None) -> Tables:
    references = References(Path(wcs) if wcs else None, Path(prior) if prior else None)
    tables, measured = common_tables(histories), []
    for game, played in by_game(histories):
        own = game.tables(played, references)
        measured += [own.pop("runs")] if "runs" in own else []
        tables |= own
    if measured:
        runs = tables["runs"].merge(pd.concat(measured), "left", RUN, suffixes=("", _OWN))
        for name in runs.filter(like=_OWN):  # measured here, and also logged by newer runs
            logged = name.removesuffix(_OWN)
            runs[logged] = runs.pop(name).fillna(runs[logged])
        tables["runs"] = runs
    measures = list(tables["runs"].columns.drop(DESCRIPTION))
    return {"summary": summarize(tables["runs"], ["condition"], measures), **tables}


def measure(
    *locations: Location,
    wcs: Location | None = None,
    prior: Location | None = None,
    dialect: float = SAME_DIALECT,
) -> Tables:
    """The tables of `analyze`, as DataFrames by name. Nothing is drawn or saved."""
    return tabulate(read_histories(locations, dialect), wcs, prior)


def publish(
    place: ReportFolder, title: str, tables: Tables, sections: Sequence["Section"]
) -> Analysis:
    from emcomm.analysis.report.page import write_report

    with place.replacing() as draft:
        frames.save_all(draft, tables)
        figures = write_report(draft, title, sections)
    return Analysis(place.folder, tables, figures)


def analyze(
    *locations: Location,
    wcs: Location | None = None,
    prior: Location | None = None,
    dialect: float = SAME_DIALECT,
    out: Location | None = None,
    force: bool = False,
) -> Analysis:
    """Write `report.html`, `figures` and `tables` for run folders, or for folders of them.

    `wcs` is human naming data, and `prior` the needs that efficiency is measured under.
    `out` is by default `analysis` inside a single location, or else a new folder under `runs`.
    `force` replaces files there that an earlier `analyze` did not write.
    """
    from emcomm.analysis.population.sections import details, overview

    histories = read_histories(locations, dialect)
    tables = tabulate(histories, wcs, prior)
    sections = [
        overview(histories, tables),
        *(part for game, played in by_game(histories) for part in game.sections(played, tables)),
        *details(histories, tables),
    ]
    inside = f"{Folder(locations[0]).location}/analysis" if len(locations) == 1 else None
    count, others = len(tables["runs"]), len(histories) - 1
    title = f"{count:,} run{'s' * (count > 1)} in {histories[0].source.name}"
    title += f" and {others:,} more folder{'s' * (others > 1)}" if others else ""
    place = ReportFolder(out or inside or fresh_location("analysis"), "analyze", force)
    return publish(place, title, tables, sections)
