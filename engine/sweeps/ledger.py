"""A sweep's folder. A trial counts once its row is in `trials`, which is written last."""

import json
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import yaml

from emcomm.engine.sweeps.settings import SweepSettings
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.identity import changed_settings
from emcomm.experiment.runs import CONFIG, Run
from emcomm.experiment.settings import Tree, merge
from emcomm.experiment.tables import write_table

BEST = "best.yaml"
LOGS = "tune"
CLAIMED = ("trials", "curves", BEST, LOGS)
BOOKKEEPING = (
    *("seed", "progress", "trial", "status", "seeds", "step", "seconds", "error", "given"),
    *("inputs_digests", "inputs_checksum"),
)
"""The columns of the tables that are neither settings nor metrics."""
WITH_RESULTS = ("finished", "stopped")
_TRIALS = "trials/trials.parquet"


def _curve_file(trial: int) -> str:
    return f"curves/trial-{trial:05d}.parquet"


def _as_row(cells: Mapping[str, Any]) -> Any:
    texts = {name: json.dumps(v) if isinstance(v, list | dict) else v for name, v in cells.items()}
    return pa.Table.from_pylist([texts])


def _joined(table: Any, row: Any) -> Any:
    """A setting that is a number in one trial and a word in another becomes text."""
    if table.schema == row.schema:
        return pa.concat_tables([table, row])
    for name in set(table.column_names) & set(row.column_names):
        kinds = {table.schema.field(name).type, row.schema.field(name).type} - {pa.null()}
        if len(kinds) > 1 and kinds != {pa.int64(), pa.float64()}:
            table, row = (
                part.set_column(part.column_names.index(name), name, part[name].cast(pa.string()))
                for part in (table, row)
            )
    return pa.concat_tables([table, row], promote_options="permissive")


class Sweep(Run):
    """A sweep's tables: `trials` has a row per point, `curves` one per point, seed and step."""

    def __init__(self, location: Location) -> None:
        super().__init__(location, "sweep")
        self._trials = self.arrow(_TRIALS) if self.folder.has(_TRIALS) else pa.table({})
        self.trials_run = 0
        """By this command."""
        self.first_format: int = self.config.setdefault(
            "first_format", self.config["format_version"]
        )
        """The format that it began in. All its trials get the defaults of that time."""

    @classmethod
    def open_or_create(cls, folder: Folder, settings: SweepSettings) -> "Sweep":
        """A sweep may grow, but its trials must stay comparable."""
        wanted = settings.model_dump(mode="json")
        if not folder.has(CONFIG):
            Run.create(folder, wanted, {}, CLAIMED, "sweep")
        sweep = cls(folder.location)
        was, now = (
            s["settings"] | {"task": s["task"], "seed": s["seed"]} for s in (sweep.settings, wanted)
        )
        changed = changed_settings(was, now, may_change=settings.space)
        changed += [name for name in sweep.settings["space"] if name not in settings.space]
        if changed and sweep.rows(*WITH_RESULTS):
            raise EmcommError(
                f"{folder} holds trials with another {changed[0]}; put it under `space`, or "
                "choose another folder"
            )
        if changed:
            sweep.drop([row["trial"] for row in sweep.rows()])
        return sweep

    def rows(self, *statuses: str) -> list[Tree]:
        rows: list[Tree] = self._trials.to_pylist()
        return [row for row in rows if not statuses or row["status"] in statuses]

    def curve(self, trial: int) -> Any:
        return self.arrow(_curve_file(trial))

    def _without(self, trials: list[int]) -> Any:
        if not len(self._trials):
            return pa.table({})
        return self._trials.filter(~pc.field("trial").isin(trials))

    def record(self, row: Tree, curve: Any) -> None:
        write_table(self.folder, _curve_file(row["trial"]), curve)
        self._trials = _joined(self._without([row["trial"]]), _as_row(row)).sort_by("trial")
        write_table(self.folder, _TRIALS, self._trials)

    def drop(self, trials: list[int]) -> None:
        if trials:
            self._trials = self._without(trials)
            write_table(self.folder, _TRIALS, self._trials)
            for trial in trials:
                self.folder.remove(_curve_file(trial))

    @property
    def best(self) -> Tree | None:
        """The row of the finished trial with the best mean."""
        metric, choose = self.settings["metric"], max if self.settings["goal"] == "max" else min
        ranked = [row for row in self.rows("finished") if row.get(metric) is not None]
        return choose(ranked, key=lambda row: row[metric], default=None)

    def save_best(self, own_settings: Tree) -> None:
        self.folder.write(BEST, yaml.safe_dump(merge(own_settings), sort_keys=False).encode())
