"""What the driver can ask of a shard, wherever it lives."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch

from emcomm.engine import observation, schedule, schooling
from emcomm.engine.cuda_graphs import GraphedTables
from emcomm.engine.observation import Observation
from emcomm.engine.placement import Assignment, Job
from emcomm.engine.shard import Shard
from emcomm.experiment.checkpoints import Arrays
from emcomm.populations.exchange import Post
from emcomm.populations.keys import Ints


class Report(NamedTuple):
    """Of the rounds since the last report."""

    games: Ints
    """For each of the worker's runs, over all its workers."""
    seconds: float
    is_finite: bool
    observation: Observation


@contextmanager
def _compute_mode(threads: int) -> Iterator[None]:
    """Unscaled inputs saturate softmaxes, and denormal arithmetic is many times slower."""
    earlier_threads, was_flushing = torch.get_num_threads(), not torch.tensor(1e-40).mul(1).item()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(earlier_threads)


class Worker:
    def __init__(
        self, job: Job, assignment: Assignment, device: str, round: int, post: Post | None = None
    ) -> None:
        with _compute_mode(job.settings["threads"]):
            self.shard = shard = Shard(job, assignment, device, post)
        self.round = round
        shard.society.skip_to(round)
        is_graphed = device == "cuda" and post is None and shard.settings.cuda_graphs
        self._graphs = GraphedTables(shard) if is_graphed else None

    def _replace_the_dead(self) -> None:
        shard, society = self.shard, self.shard.society
        if society.settings.lifespan is None or not len(seats := society.lives.dying(self.round)):
            return
        is_generation = society.settings.lifetimes == "generations"
        speech = schooling.elders_speech(shard) if is_generation else None
        society.replace(seats)
        shard.renew(seats)
        if speech is not None:
            schooling.teach(shard, speech, self.round)

    def _play_round(self, seen: list[Observation] | None) -> Ints:
        """Returns the number of pairs in each run."""
        shard = self.shard
        self.round += 1
        shard.clock.fill_(self.round)
        self._replace_the_dead()
        pairs = shard.society.pairs(self.round)
        for table in shard.tables(pairs):
            hands = shard.hands(table)
            if seen is not None:
                outcome = shard.learn(hands, table, watched=True)
                seen.append(observation.watch(shard, table.listening, *outcome, self.round))
            elif self._graphs:
                self._graphs.learn(hands)
            else:
                shard.learn(hands, table)
        return np.bincount(
            pairs.speaker // shard.society.size, minlength=len(shard.assignment.runs)
        )

    def advance(self, to_round: int) -> Report:
        """Train up to a round, and observe it if it is a logged one."""
        shard, settings = self.shard, self.shard.settings
        is_logged = schedule.is_logged(settings, to_round)
        seen: list[Observation] = []
        with _compute_mode(settings.threads):
            started, pairs = time.perf_counter(), np.zeros(len(shard.assignment.runs), np.int64)
            shard.loss.zero_()
            while self.round < to_round:
                pairs += self._play_round(
                    seen if is_logged and self.round + 1 == to_round else None
                )
            is_finite = bool(shard.loss.isfinite())  # also waits for a GPU
            seconds = time.perf_counter() - started if pairs.any() else 0.0
            if is_logged:
                seen += observation.observe(
                    shard, to_round, schedule.is_snapshot(settings, to_round)
                )
        return Report(pairs * settings.game.batch, seconds, is_finite, observation.join(seen))

    def export(self, start: int, count: int) -> Arrays:
        return self.shard.export(slice(start, start + count))

    def restore(self, state: Arrays) -> None:
        self.shard.restore(state)
