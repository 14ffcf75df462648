"""Reads the tables of a folder in which some runs stopped early, and so end before the others."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from emcomm.experiment.runs import Run
from emcomm.experiment.tables import joined

TABLE = "stops"
SCHEMA = pa.schema(
    {"run": pa.int32(), "round": pa.int32(), "reason": pa.string(), "value": pa.float64()}
)


def of_runs(table: Any, runs: Collection[int]) -> Any:
    return table.filter(np.isin(table["run"].to_numpy(), list(runs)))


def by_run(table: Any) -> Any:
    """Each run's rows keep their order."""
    return table.take(np.argsort(table["run"].to_numpy(), kind="stable"))


def carried_on(earlier: Any | None, later: Any) -> Any:
    """A row for each run: its later one, if it has not stopped."""
    if earlier is None or len(later) == len(earlier):
        return later
    stopped = np.setdiff1d(earlier["run"].to_numpy(), later["run"].to_numpy())
    return by_run(joined([of_runs(earlier, stopped.tolist()), later]))


def stop_rounds(folder: Run) -> dict[int, int]:
    """The last round of each run that has stopped."""
    if not (folder.folder.has(TABLE) and folder.folder.names(TABLE)):
        return {}
    return {row["run"]: row["round"] for row in folder.arrow(TABLE).to_pylist()}


def rows_at(folder: Run, table: str, round: int, columns: Sequence[str] | None = None) -> Any:
    """Each run's rows of a round, or of its last if it stopped before."""
    if not (stopped := {run: last for run, last in stop_rounds(folder).items() if last < round}):
        return folder.arrow(table, columns, round=round)
    ends = np.full(folder.settings["seeds"], round)
    ends[list(stopped)] = list(stopped.values())
    with_keys = None if columns is None else list(dict.fromkeys(["run", "round", *columns]))
    rows = folder.arrow(table, with_keys, round=np.unique(ends).tolist())
    rows = by_run(rows.filter(rows["round"].to_numpy() == ends[rows["run"].to_numpy()]))
    return rows if columns is None else rows.select(columns)
