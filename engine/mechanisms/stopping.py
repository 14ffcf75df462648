"""Early stopping. Each run is judged on its own rows of `metrics`, whatever it is stacked with."""

import math
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from emcomm.engine.settings import Simulation
from emcomm.engine.training import schedule
from emcomm.experiment import stops
from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.tables import joined, with_columns

Tables = dict[str, Any]


class Stopping:
    """Knows which runs have stopped, and how the others have done so far."""

    def __init__(self, settings: Simulation) -> None:
        self._rule, self._runs = settings.stopping, range(settings.seeds)
        self._endless = settings.model_copy(update={"rounds": 2**62})
        self.rounds: dict[int, int] = {}
        """The last round of each run that has stopped."""
        self._best: dict[int, tuple[float, int]] = {}

    @property
    def is_over(self) -> bool:
        return len(self.rounds) == len(self._runs)

    def export(self) -> dict[str, Any]:
        if not self._rule.is_on:
            return {}
        return {"stopped": list(self.rounds.items()), "best": list(self._best.items())}

    def restore(self, progress: Mapping[str, Any]) -> None:
        self.rounds, self._best = dict(progress.get("stopped", ())), dict(progress.get("best", ()))

    def of_running(self, tables: Tables) -> Tables:
        if not self.rounds:
            return tables
        return _of_runs(tables, [run for run in self._runs if run not in self.rounds])

    def require_metric(self, metrics: Any) -> None:
        if self._rule.is_on and (name := self._rule.metric) not in metrics.column_names:
            advice = suggestion(name, metrics.column_names[2:])
            raise EmcommError(f"stopping.metric: this run logs no {name!r}; {advice}")

    def _reason(self, run: int, value: float, round: int) -> str | None:
        rule, score = self._rule, self._rule.sign * value
        if rule.threshold is not None and score >= rule.sign * rule.threshold:
            return "threshold"
        if run not in self._best or score > self._best[run][0] + rule.tolerance:
            self._best[run] = score, round
        is_stale = rule.patience is not None and round - self._best[run][1] >= rule.patience
        return "patience" if is_stale else None

    def judge(self, round: int, metrics: Any) -> Any | None:
        """Stop the runs that are due, and return their rows of `stops`."""
        rule = self._rule
        if not (rule.is_on and round >= rule.after and rule.metric in metrics.column_names):
            return None
        if not schedule.is_logged(self._endless, round):  # a longer run would not be judged here
            return None
        rows = []
        for run, value in zip(*(metrics[c].to_pylist() for c in ("run", rule.metric)), strict=True):
            is_known = value is not None and math.isfinite(value)
            if is_known and (reason := self._reason(run, value, round)):
                self.rounds[run] = round
                rows.append({"run": run, "round": round, "reason": reason, "value": float(value)})
        return pa.Table.from_pylist(rows, stops.SCHEMA) if rows else None


def _of_runs(tables: Tables, runs: list[int]) -> Tables:
    own = {name: stops.of_runs(table, runs) for name, table in tables.items()}
    return {name: table for name, table in own.items() if len(table)}


def with_endings(tables: Tables, final: Tables, ending: list[int]) -> Tables:
    """A round's rows, in which the runs that end have those of a last round."""
    others = [run for run in tables["metrics"]["run"].to_pylist() if run not in ending]
    going_on, final = _of_runs(tables, others), _of_runs(final, ending)
    logged = stops.of_runs(tables["metrics"], ending)  # with what callbacks have added
    measured = zip(final["metrics"].column_names, final["metrics"].columns, strict=True)
    final["metrics"] = with_columns(logged, dict(measured))
    return going_on | {
        name: stops.by_run(joined([going_on[name], rows])) if name in going_on else rows
        for name, rows in final.items()
    }
