"""What the driver can ask of a shard, wherever it lives."""

import pkgutil
import time
from typing import Any, NamedTuple

import numpy as np

from emcomm.engine import observation, schedule, schooling
from emcomm.engine.cuda_graphs import GraphedTables
from emcomm.engine.observation import Observation
from emcomm.engine.placement import Assignment, Job
from emcomm.engine.shard import Play, Shard
from emcomm.experiment.checkpoints import Arrays
from emcomm.experiment.devices import compute_mode
from emcomm.populations.exchange import Post
from emcomm.populations.game import Game
from emcomm.populations.keys import Ints
from emcomm.populations.seating import Table

_TRAINERS = {
    "engine": f"{__name__}:Worker",
    "rllib": "emcomm.engine.rllib.learner:LearnerWorker",
    "ppo": "emcomm.engine.rllib.ppo:PpoWorker",
}


class Report(NamedTuple):
    """Of the rounds since the last report."""

    games: Ints
    """For each of the worker's runs, over all its workers."""
    seconds: float
    is_finite: bool
    observation: Observation


class Worker:
    """The engine's own trainer. RLlib's change how a table, or a round, is learnt from."""

    def __init__(
        self, job: Job, assignment: Assignment, device: str, round: int, post: Post | None = None
    ) -> None:
        with compute_mode(job.settings["threads"]):
            self.shard = shard = Shard(job, self.build_game(job, device), assignment, post)
        self.round = round
        shard.society.skip_to(round)
        is_graphed = device == "cuda" and post is None and shard.settings.cuda_graphs
        self._graphs = GraphedTables(shard) if is_graphed else None

    def build_game(self, job: Job, device: str) -> Game[Any]:
        return job.build_game(device)

    def replace(self, seats: Ints) -> None:
        shard, society = self.shard, self.shard.society
        is_generation = society.settings.lifetimes == "generations"
        speech = schooling.elders_speech(shard) if is_generation else None
        society.replace(seats)
        shard.renew(seats)
        if speech is not None:
            schooling.teach(shard, speech, self.round)

    def learn_table(self, table: Table, watched: bool) -> Play | None:
        """Returns the play if it is watched."""
        shard, hands = self.shard, self.shard.hands(table)
        if self._graphs and not watched:
            self._graphs.learn(hands)
            return None
        return shard.learn(shard.play(hands, table, watched=watched))

    def learn_round(self, seen: list[Observation] | None) -> Ints:
        """Returns the number of games in each run. A watched round adds to `seen`."""
        shard = self.shard
        pairs = shard.society.pairs(self.round)
        for table in shard.tables(pairs):
            play = self.learn_table(table, watched=seen is not None)
            if play and seen is not None:
                seen.append(observation.watch(shard, table.listening, play, self.round))
            del play  # so that the next table reuses its memory
        run = pairs.speaker // shard.society.size
        return np.bincount(run, minlength=len(shard.assignment.runs)) * shard.settings.game.batch

    def play_round(self, seen: list[Observation] | None = None) -> Ints:
        society = self.shard.society
        self.round += 1
        self.shard.clock.fill_(self.round)
        if society.settings.lifespan and len(seats := society.lives.dying(self.round)):
            self.replace(seats)
        return self.learn_round(seen)

    def advance(self, to_round: int) -> Report:
        """Train up to a round, and observe it if it is a logged one."""
        shard, settings = self.shard, self.shard.settings
        is_logged = schedule.is_logged(settings, to_round)
        seen: list[Observation] = []
        with compute_mode(settings.threads):
            started, games = time.perf_counter(), np.zeros(len(shard.assignment.runs), np.int64)
            shard.loss.zero_()
            while self.round < to_round:
                games += self.play_round(seen if is_logged and self.round + 1 == to_round else None)
            is_finite = bool(shard.loss.isfinite())  # also waits for a GPU
            seconds = time.perf_counter() - started if games.any() else 0.0
            if is_logged:
                seen += observation.observe(
                    shard, to_round, schedule.is_snapshot(settings, to_round)
                )
        return Report(games, seconds, is_finite, observation.join(seen))

    def export(self, start: int, count: int) -> Arrays:
        return self.shard.export(slice(start, start + count))

    def restore(self, state: Arrays) -> None:
        self.shard.restore(state)


def start_worker(
    job: Job, assignment: Assignment, device: str, round: int, post: Post | None = None
) -> Worker:
    kind: type[Worker] = pkgutil.resolve_name(_TRAINERS[job.settings["trainer"]])
    return kind(job, assignment, device, round, post)
