"""Hands out trials and takes in their results, for Tune and for this process alike."""

import json
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from emcomm.engine.sweeps import curves
from emcomm.engine.sweeps.halving import Halving
from emcomm.engine.sweeps.ledger import Sweep
from emcomm.engine.sweeps.plan import Inputs, Plan
from emcomm.engine.sweeps.search import OptunaSearch, RandomSearch
from emcomm.engine.sweeps.trial import Order, Reading, Update, cause
from emcomm.experiment import progress
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.interruption import deferred_interrupt
from emcomm.experiment.settings import Tree
from emcomm.tasks.task import Share

_ATTEMPTS = 3  # of a trial whose actor dies


@dataclass
class _Entry:
    """A trial that is waiting or running."""

    trial: int
    given: Tree
    seeds_done: int = 0
    seconds: float = 0.0
    cells: Tree = field(default_factory=dict)
    checksum: int = 0
    readings: list[Reading] = field(default_factory=list)


class Coordinator:
    def __init__(self, plan: Plan, sweep: Sweep) -> None:
        self.plan, self._sweep, self._settings = plan, sweep, plan.settings
        self._metrics, self._halving = tuple(plan.goals), Halving(plan.settings)
        self._search = (OptunaSearch if plan.settings.search == "optuna" else RandomSearch)(plan)
        self._waiting, self.running = deque[_Entry](), dict[int, _Entry]()
        self._deaths, self._statuses = Counter[int](), Counter[str]()
        self._best: float | None = None
        self._deadline, self._interrupt = np.inf, Event()
        self._report: progress.Report = lambda done, status: None
        self._take_up(sweep.rows())

    def _take_up(self, rows: list[Tree]) -> None:
        """Learn from the table what has been done, and queue what was left undone."""
        abandoned, is_data_checked = [], False
        for row in rows:
            entry = _Entry(row["trial"], json.loads(row["given"]), row["seeds"])
            if not row["seeds"] and not self._is_wanted(entry):
                abandoned.append(entry.trial)
                continue
            own = self._own_settings(entry.given)
            self._search.remember(own)
            if row["status"] in ("finished", "stopped"):
                self._note(row, own)
                if self._halving.rungs:
                    curve = self._sweep.curve(entry.trial)
                    self._halving.admits(entry.trial, self._scores(curve))
                if not is_data_checked and self.plan.holds(own):
                    self._require_same_inputs(entry, row["inputs_checksum"])
                    is_data_checked = True
            lacks_seeds = entry.seeds_done < self._settings.seeds and self.plan.holds(own)
            if lacks_seeds and row["status"] != "stopped":
                entry.seconds = row["seconds"] if entry.seeds_done else 0.0
                self._statuses[row["status"]] -= row["status"] == "finished"
                self._waiting.append(entry)
        self._sweep.drop(abandoned)
        self._count = len(rows) - len(abandoned)
        self._next_trial = 1 + max((row["trial"] for row in rows), default=-1)
        self._queue_a_point()

    def _own_settings(self, given: Tree) -> Tree:
        try:
            return self.plan.task_type(given).own_settings()
        except EmcommError:
            return given

    def _is_wanted(self, entry: _Entry) -> bool:
        return self.plan.holds(self._own_settings(entry.given))

    def _require_same_inputs(self, entry: _Entry, checksum: int) -> None:
        if self.plan.inputs(self.plan.task_type(entry.given)).checksum != checksum:
            raise EmcommError(
                f"the data has changed since the trials in {self._sweep.folder} ran; "
                "choose another folder"
            )

    def _queue_a_point(self) -> None:
        if not self._waiting and self._count < self.plan.budget and (point := self._search.ask()):
            self._waiting.append(_Entry(self._next_trial, self._settings.settings | point))
            self._count, self._next_trial = self._count + 1, self._next_trial + 1

    @property
    def has_work(self) -> bool:
        self._queue_a_point()
        return bool(self._waiting)

    @property
    def done(self) -> int:
        return self._statuses.total()

    @property
    def most_left(self) -> int:
        return len(self._waiting) + max(self.plan.budget - self._count, 0)

    @property
    def must_stop(self) -> bool:
        return self._interrupt.is_set() or time.monotonic() > self._deadline

    @contextmanager
    def session(self, report: progress.Report) -> Iterator[None]:
        """Trials run inside it. Those that an interrupt or the time cuts off are recorded so."""
        with deferred_interrupt() as interrupt:
            self._report, self._interrupt = report, interrupt
            yield
            for trial in list(self.running):
                self.close(trial, "unfinished")
        if interrupt.is_set():
            raise KeyboardInterrupt

    def start_clock(self) -> None:
        self._deadline = min(self._deadline, time.monotonic() + (self._settings.seconds or np.inf))

    def next_order(self) -> tuple[Order, Inputs] | None:
        settings = self._settings
        while not self.must_stop and self.has_work:
            entry = self._waiting.popleft()
            self.running[entry.trial], entry.cells = entry, entry.given
            try:
                task = self.plan.task_type(entry.given)
                entry.cells, inputs = task.own_settings(), self.plan.inputs(task)
            except EmcommError as error:  # drawn values that do not go together
                self.close(entry.trial, "failed", cause(error))
                continue
            entry.checksum = inputs.checksum
            share = Share(self._seeds(entry), "cuda" if settings.gpus else "cpu", settings.cpus)
            rungs = () if entry.seeds_done else self._halving.rungs
            return Order(entry.trial, task, share, self._metrics, rungs), inputs
        return None

    def _seeds(self, entry: _Entry) -> range:
        first = self._settings.seed
        return range(first + entry.seeds_done, first + self._settings.seeds)

    def _curve(self, entry: _Entry, readings: list[Reading]) -> Any:
        return curves.tabulate(entry.trial, self._seeds(entry), self._metrics, readings)

    def _scores(self, curve: Any) -> list[tuple[float, float]]:
        return curves.scores(curve, self.plan.metric, self.plan.sign)

    def receive(self, trial: int, update: Update) -> bool:
        """Returns whether the trial goes on."""
        entry = self.running[trial]
        entry.readings += update.readings
        entry.seconds += update.seconds
        is_admitted = True
        if self._halving.rungs and not entry.seeds_done:
            scores = self._scores(self._curve(entry, update.readings))
            is_admitted = self._halving.admits(trial, scores)
        if update.is_last:
            final = entry.readings[-1].values if entry.readings else None
            metric, error = self.plan.metric, update.error
            if final is None or not np.isfinite(final[self._metrics.index(metric)]).all():
                error = error or f"the trial did not end with a finite {metric} for every seed"
            self.close(trial, "failed" if error else "finished", error)
        elif not is_admitted:
            self.close(trial, "stopped")
        else:
            self._show()
        return trial in self.running

    def lose(self, trial: int) -> None:
        """A trial's actor has died, perhaps only because its node was taken away."""
        self._deaths[trial] += 1
        if self._deaths[trial] >= _ATTEMPTS:
            self.close(trial, "failed", f"its worker died {_ATTEMPTS} times; it may lack memory")
            return
        self.running[trial].readings = []
        self._waiting.appendleft(self.running.pop(trial))

    def close(self, trial: int, status: str, error: str | None = None) -> None:
        entry, has_results = self.running.pop(trial), status in ("finished", "stopped")
        if status == "unfinished" and (entry.seeds_done or not entry.readings):
            return
        curve = self._curve(entry, entry.readings)
        if entry.seeds_done:
            earlier = self._sweep.curve(trial).filter(pc.field("seed") < self._seeds(entry).start)
            curve = pa.concat_tables([earlier, curve], promote_options="default")
        step = entry.readings[-1].step if entry.readings else 0
        means = curves.final_means(curve if has_results else curve[:0], self._metrics)
        seeds = self._settings.seeds if has_results else entry.seeds_done
        row = {"trial": trial, "status": status, **means, "seeds": seeds, "step": step}
        row |= {"seconds": entry.seconds, "error": error or "", **entry.cells}
        row |= {"given": json.dumps(entry.given, default=str), "inputs_checksum": entry.checksum}
        self._sweep.record(row, curve)
        self._sweep.trials_run += 1
        if status != "unfinished":
            self._note(row, entry.cells)
            self._show()

    def _note(self, row: Tree, own_settings: Tree) -> None:
        self._statuses[row["status"]] += 1
        value = row.get(self.plan.metric)
        score = None if value is None else self.plan.sign * value
        self._search.tell(own_settings, score)
        if row["status"] == "finished" and score is not None:
            self._best = score if self._best is None else max(self._best, score)

    def _show(self) -> None:
        parts = [f"{self._statuses[s]} {s}" for s in ("stopped", "failed") if self._statuses[s]]
        if self._best is not None:
            parts.append(f"best {self.plan.metric} {self.plan.sign * self._best:.4g}")
        steps = [entry.readings[-1].step for entry in self.running.values() if entry.readings]
        running = f"{len(self.running)} running" + (f", at step {max(steps)}" if steps else "")
        self._report(self.done, "  ".join([running, *parts]))
