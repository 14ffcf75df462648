"""Keeps track of a sweep's trials, for Tune and for this process alike."""

import json
import math
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event

import pyarrow as pa
import pyarrow.compute as pc

from emcomm.engine.sweeps import curves
from emcomm.engine.sweeps.inputs import DataChangedError, Inputs
from emcomm.engine.sweeps.ledger import WITH_RESULTS, Sweep
from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.sweeps.points import Point
from emcomm.engine.sweeps.search import RandomSearch
from emcomm.engine.sweeps.trial import Metrics, TrialSpec, Update, cause
from emcomm.experiment import identity, progress
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.interruption import deferred_interrupt
from emcomm.experiment.settings import Tree
from emcomm.tasks.task import Share


@dataclass
class Trial:
    """One that is waiting or running."""

    number: int
    point: Point
    seeds_done: int = 0
    """By earlier commands. Such a trial only gains seeds, and no scheduler stops it."""
    seconds: float = 0.0
    digests: identity.Digests = field(default_factory=dict)
    steps: list[Metrics] = field(default_factory=list)


class TrialTracker:
    """Knows which trials are waiting, running and done, and writes each to the folder as it ends.

    The search chooses their points, and a scheduler decides when they stop.
    """

    def __init__(self, plan: Plan, sweep: Sweep, search: RandomSearch) -> None:
        self.plan, self.sweep, self.search = plan, sweep, search
        self.reporting, self._settings = plan.reporting, plan.settings
        self.waiting, self.running = deque[Trial](), dict[int, Trial]()
        self._statuses, self._scores = Counter[str](), list[float]()
        self._deadline, self._interrupt = math.inf, Event()
        self._report: progress.Report = lambda done, status: None
        self._take_up(sweep.rows())

    def _take_up(self, rows: list[Tree]) -> None:
        """Learn from the table what has been done, and queue what was left undone."""
        plan = self.plan
        earlier = [(row, plan.points.of(json.loads(row["given"]))) for row in rows]
        plan.inputs.require_unchanged(
            (row, point.task)
            for row, point in earlier
            if row["seeds"] and not isinstance(point.outcome, str)
        )
        abandoned = []
        for row, point in earlier:
            if not (row["seeds"] or plan.holds(point)):
                abandoned.append(row["trial"])
                continue
            lacks_seeds = row["seeds"] < self._settings.seeds and row["status"] != "stopped"
            if lacks_seeds and plan.holds(point):
                seconds = row["seconds"] if row["seeds"] else 0.0
                self.waiting.append(Trial(row["trial"], point, row["seeds"], seconds))
                self.search.remember(point, None)
            else:
                self._count_in(row)
                self.search.remember(point, self._result(row))
        self.waiting = deque(sorted(self.waiting, key=lambda trial: not trial.seeds_done))
        self.sweep.drop(abandoned)
        self._begun = len(rows) - len(abandoned)
        self._next_number = 1 + max((row["trial"] for row in rows), default=-1)

    def _result(self, row: Tree) -> Tree | None:
        if row["status"] not in WITH_RESULTS or row.get(self.plan.metric) is None:
            return None
        means = {name: row.get(name) for name in self.reporting.metric_names}
        return means | {"training_iteration": row["step"], "done": True}

    def _count_in(self, row: Tree) -> None:
        self._statuses[row["status"]] += 1
        if row["status"] == "finished" and row.get(self.plan.metric) is not None:
            self._scores.append(row[self.plan.metric])

    def has_next(self) -> bool:
        """Whether a trial can start now. If none waits, the search is asked for one."""
        may_ask = not self.waiting and not self.is_exhausted
        if may_ask and (point := self.search.ask(self._next_number)):
            self.waiting.append(Trial(self._next_number, point))
            self._begun, self._next_number = self._begun + 1, self._next_number + 1
        return bool(self.waiting)

    @property
    def adds_seeds_next(self) -> bool:
        """Trials that only gain seeds come before all others."""
        return bool(self.waiting and self.waiting[0].seeds_done)

    @property
    def is_exhausted(self) -> bool:
        """No further trial will start."""
        return not self.waiting and (self.search.is_finished or self._begun >= self.plan.budget)

    @property
    def done(self) -> int:
        return self._statuses.total()

    @property
    def most_left(self) -> int:
        return len(self.waiting) + max(self.plan.budget - self._begun, 0)

    @property
    def must_stop(self) -> bool:
        return self._interrupt.is_set() or time.monotonic() > self._deadline

    @contextmanager
    def session(self, report: progress.Report) -> Iterator[None]:
        """Trials run inside it. Those that an interrupt or the time cuts off are recorded so."""
        with deferred_interrupt() as interrupt:
            self._report, self._interrupt = report, interrupt
            yield
            self.cut_off()

    def start_clock(self) -> None:
        allowed = self._settings.seconds or math.inf
        self._deadline = min(self._deadline, time.monotonic() + allowed)

    def start_next(self) -> tuple[Trial, TrialSpec, Inputs] | None:
        settings = self._settings
        while not self.must_stop and self.has_next():
            trial = self.waiting.popleft()
            self.running[trial.number] = trial
            try:
                inputs = self.plan.inputs.for_trial(trial.number, trial.point.task)
            except DataChangedError:
                raise
            except EmcommError as error:
                self.close(trial, "failed", cause(error))
                continue
            trial.digests = inputs.digests
            share = Share(self._seeds(trial), "cuda" if settings.gpus else "cpu", settings.cpus)
            return trial, TrialSpec(trial.point.task, share, self.reporting), inputs
        return None

    def _seeds(self, trial: Trial) -> range:
        first = self._settings.seed
        return range(first + trial.seeds_done, first + self._settings.seeds)

    def receive(self, trial: Trial, update: Update) -> None:
        trial.steps += update.steps
        trial.seconds += update.seconds
        if update.result["done"]:
            self.close(trial, "failed" if update.error else "finished", update.error)
        else:
            self._show()

    def cut_off(self) -> None:
        for trial in list(self.running.values()):
            del self.running[trial.number]
            if trial.steps and not trial.seeds_done:
                self._record(trial, "unfinished")

    def close(self, trial: Trial, status: str, error: str | None = None) -> None:
        del self.running[trial.number]
        row = self._record(trial, status, error)
        self._count_in(row)
        self.search.tell(trial.number, trial.point, self._result(row))
        self._show()

    def _record(self, trial: Trial, status: str, error: str | None = None) -> Tree:
        names, seeds = self.reporting.metric_names, self._seeds(trial)
        curve = curves.tabulate(trial.number, seeds, names, trial.steps)
        if trial.seeds_done:
            earlier = self.sweep.curve(trial.number).filter(pc.field("seed") < seeds.start)
            curve = pa.concat_tables([earlier, curve], promote_options="default")
        has_results = status in WITH_RESULTS
        row = {
            "trial": trial.number,
            "status": status,
            **curves.final_means(curve if has_results else curve[:0], names),
            "seeds": self._settings.seeds if has_results else trial.seeds_done,
            "step": trial.steps[-1].step if trial.steps else 0,
            "seconds": trial.seconds,
            "error": error or "",
            **trial.point.cells,
            "given": json.dumps(trial.point.given, default=str),
            "inputs_digests": json.dumps(trial.digests),
        }
        self.sweep.record(row, curve)
        self.sweep.trials_run += 1
        return row

    def _show(self) -> None:
        parts = [f"{self._statuses[s]} {s}" for s in ("stopped", "failed") if self._statuses[s]]
        if self._scores:
            best = max(self._scores) if self.plan.goal == "max" else min(self._scores)
            parts.append(f"best {self.plan.metric} {best:.4g}")
        steps = [trial.steps[-1].step for trial in self.running.values() if trial.steps]
        running = f"{len(self.running)} running" + (f", at step {max(steps)}" if steps else "")
        self._report(self.done, "  ".join([running, *parts]))
