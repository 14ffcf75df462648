"""Steers the workers through the rounds, writing tables and checkpoints as they come."""

import itertools
import time
from collections import deque
from collections.abc import Iterator
from threading import Event
from typing import Any

import numpy as np

from emcomm.engine.cluster.pool import Pending, WorkerPool
from emcomm.engine.recording import observation, records
from emcomm.engine.recording.records import Records
from emcomm.engine.settings import Simulation
from emcomm.engine.training import memory, schedule
from emcomm.engine.training.worker import Report
from emcomm.experiment import checkpoints, progress
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.runs import Run
from emcomm.experiment.tables import TableWriter, write_table
from emcomm.populations.game import Game

_SECONDS_PER_CALL = 0.3
_CALLS_AHEAD = 3  # so that workers never wait for the driver
_CHECKPOINT_SECONDS = 30.0
_CHECKPOINT_TIME_FRACTION = 0.03
_PIECE_BYTES = 32 << 20


class Driver:
    """Takes a run up where its last checkpoint left it."""

    def __init__(self, run: Run, settings: Simulation, game: Game[Any]) -> None:
        self._folder, self._settings = run.folder, settings
        self._agents_per_piece = max(1, _PIECE_BYTES // (12 * memory.parameters_per_agent(game)))
        self._checkpoint = checkpoint = checkpoints.latest(run.folder)
        self.round = self.saved_round = checkpoint.step if checkpoint else -1
        done = checkpoint.progress if checkpoint else {}
        self._games = np.array(done.get("games", [0] * settings.seeds), np.int64)
        self._seconds = np.array(done.get("seconds", [0] * settings.seeds), np.float64)
        self._records = Records(settings, game, run.inputs, self.round)
        self._writer = TableWriter(run.folder)
        self._rounds_per_call, self._status = 1, ""
        self._checkpoint_due = time.monotonic() + _CHECKPOINT_SECONDS

    def _restore(self, pool: WorkerPool) -> None:
        for piece in self._checkpoint.read(self._folder) if self._checkpoint else ():
            first, last = piece["seats"][[0, -1]] // self._settings.population
            assignments = enumerate(pool.assignments)
            holders = [
                w
                for w, assignment in assignments
                if assignment.runs[0] <= last and first <= assignment.runs[-1]
            ]
            pool.call("restore", piece, only=holders)()
        self._writer.rewind(records.STREAMED, self.round)
        write_table(self._folder, "runs/runs.parquet", self._records.runs())
        write_table(self._folder, "agents/living.parquet", self._records.living())
        if (edges := self._records.edges()) is not None:
            write_table(self._folder, "edges/edges.parquet", edges)

    def _flush(self) -> None:
        if self._settings.society.lifespan:
            write_table(self._folder, "agents/living.parquet", self._records.living())
        self._writer.flush()

    def _diverged(self, round: int) -> EmcommError:
        self._flush()
        kept = (
            f"the checkpoint of round {self.saved_round} is kept" if self.saved_round >= 0 else ""
        )
        return EmcommError(
            f"the loss or the weights stopped being finite by round {round}; "
            f"{kept or 'no checkpoint was due yet'}. Try a lower optimizer.learning_rate"
        )

    def _pieces(self, pool: WorkerPool) -> Iterator[Arrays]:
        for worker in range(len(pool.assignments)):
            for start in itertools.count(0, self._agents_per_piece):
                (piece,) = pool.call("export", start, self._agents_per_piece, only=[worker])()
                if not len(piece["seats"]):
                    break
                if not all(np.isfinite(array).all() for array in piece.values()):
                    raise self._diverged(self.round)
                yield piece

    def _save(self, pool: WorkerPool) -> None:
        started = time.monotonic()
        self._flush()  # first, so that no row up to a checkpoint is ever missing
        done = {"games": self._games.tolist(), "seconds": self._seconds.tolist()}
        checkpoints.write(self._folder, self.round, done, self._pieces(pool))
        self.saved_round, now = self.round, time.monotonic()
        self._checkpoint_due = now + max(
            _CHECKPOINT_SECONDS, (now - started) / _CHECKPOINT_TIME_FRACTION
        )

    def _record(self, pool: WorkerPool, round: int, reports: list[Report]) -> None:
        if not all(report.is_finite for report in reports):
            raise self._diverged(round)
        for assignment, report in zip(pool.assignments, reports, strict=True):
            if assignment.rank == 0:
                self._games[assignment.runs] += report.games
                self._seconds[assignment.runs] += report.seconds
        if slowest := max(report.seconds for report in reports):
            pace = int((round - self.round) * _SECONDS_PER_CALL / slowest)
            self._rounds_per_call = max(1, min(pace, 10 * self._rounds_per_call))
        self.round = round
        self._writer.append(round, self._records.deaths(round))
        if seen := observation.join(report.observation for report in reports):
            tables = self._records.tables(round, seen, self._games, self._seconds)
            self._writer.append(round, tables)
            reward, terms, agreement = (
                tables["metrics"][name].to_numpy().mean()
                for name in ("reward", "terms", "agreement")
            )
            self._status = f"reward {reward:.3f}  terms {terms:.1f}  agreement {agreement:.0%}"
        if self._writer.is_due:
            self._flush()

    def _stops(self, interrupt: Event) -> Iterator[int]:
        """The rounds at which workers report, up to the next checkpoint."""
        settings, stop = self._settings, self.round
        last = schedule.next_checkpoint(settings, max(stop, 0))
        while stop < last:
            stop = min(schedule.next_logged(settings, stop), stop + self._rounds_per_call, last)
            yield stop
            is_time = not settings.checkpoint_every and time.monotonic() > self._checkpoint_due
            if is_time or interrupt.is_set():
                return

    def train(self, pool: WorkerPool, report: progress.Report, interrupt: Event) -> None:
        """Ends with a checkpoint: of the last round, or of the one where it was interrupted."""
        self._restore(pool)
        ahead = _CALLS_AHEAD if pool.workers else 0
        while self.round < self._settings.rounds:
            calls: deque[tuple[int, Pending]] = deque()
            for stop in itertools.chain(self._stops(interrupt), [None]):
                if stop is not None:
                    calls.append((stop, pool.call("advance", stop)))
                while len(calls) > (0 if stop is None else ahead):
                    round, pending = calls.popleft()
                    self._record(pool, round, pending())
                    report(round, self._status)
            self._save(pool)
            if interrupt.is_set():
                return
