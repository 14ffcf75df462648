"""Any game as a task. A trial's seeds share one stack, and train as `emcomm simulate`'s do."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from emcomm.engine.cluster import workers
from emcomm.engine.inputs import read_inputs
from emcomm.engine.recording import summary
from emcomm.engine.recording.records import Records
from emcomm.engine.settings import Simulation, resolve
from emcomm.engine.training import memory, schedule
from emcomm.engine.training.driver import Driver
from emcomm.engine.training.job import Assignment, Job
from emcomm.engine.training.worker import Worker
from emcomm.engine.watching.callbacks import find_callbacks
from emcomm.engine.watching.trackers import TRACKERS
from emcomm.engine.watching.watchers import Watchers
from emcomm.experiment import stops
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree, dotted
from emcomm.populations import lexicons
from emcomm.populations.figures import goal
from emcomm.tasks.task import Goals, Share, Step, Task

_UNRECORDED = {"sampled_games": 0, "panel": 0}  # a trial keeps no games, only metrics
_OVERRIDES = ("optimizer.speaker", "optimizer.listener", "architectures")


class SimulationTask(Task[Simulation]):
    reserved = Task.reserved | {"workers", "address", "resource_wait", "checkpoint_every"}
    reserved |= {"keep_rounds", *(tracker.setting for tracker in TRACKERS)}
    presets: ClassVar[Mapping[str, Tree]] = {
        "color-noise": {
            "metric": "reward",
            "second_metric": "terms",
            "second_goal": "min",
            "seeds": 25,
            "settings": {"preset": "paper1"},
            "space": {"game.perception_noise": [2**power for power in range(1, 9)]},
        }
    }

    def __init__(self, *layers: Tree) -> None:
        if any("data" in layer for layer in layers):
            raise EmcommError("a game takes no --data; its own settings name its files")
        self.settings, self._game = resolve(*layers)

    def __getstate__(self) -> Job:
        """The settings' class is made at run time, so they travel as a tree."""
        return self._job({})

    def __setstate__(self, job: Job) -> None:
        self.settings, self._game = job.simulation(), job.game

    def _job(self, inputs: Arrays, **changes: Any) -> Job:
        return Job(self._game, self.settings.model_dump() | changes, inputs)

    def own_settings(self) -> Tree:
        """A sweep may also vary what is changed for some agents alone."""
        own = super().own_settings()
        return own | dotted({name: own[name] for name in _OVERRIDES})

    def classes(self) -> list[type]:
        return [self._game, *find_callbacks(self.settings.callbacks)]

    def read_inputs(self) -> Arrays:
        return read_inputs(self.settings, self._game)

    def goals(self, inputs: Arrays) -> Goals:
        """A game's figures are known once it has been examined, so two newborns are."""
        settings = self.settings
        small = {"population": min(settings.population, 2), "society": {}, "exam_games": 1}
        small |= {"resets": {}, "imitation": {}, "architectures": {}, "stopping": {}}
        job = self._job(
            inputs, **small, init={}, seeds=1, workers=0, trainer="engine", **_UNRECORDED
        )
        worker = Worker(job, Assignment(range(1)), "cpu", 0)
        report, records = worker.advance(0), Records(job.simulation(), worker.shard.game, inputs)
        metrics = records.tables(0, report.observation, report.games, np.zeros(1))["metrics"]
        communities = lexicons.COMMUNITY_MEASURES if settings.society.groups > 1 else ()
        goals = {name: goal(name) for name in (*summary.figures(metrics), *communities)}
        for callback in find_callbacks(settings.callbacks):
            goals |= callback.goals
        return goals | {"training_reward": "max", "games": None}

    def length(self) -> int:
        return self.settings.rounds

    def needed_bytes(self, inputs: Arrays, seeds: int) -> int:
        job = self._job(inputs, seeds=seeds, **_UNRECORDED)
        packed = job.simulation(), memory.largest(job.build_games()), inputs
        return memory.worker_bytes(*packed) + memory.driver_bytes(*packed)

    def train(self, inputs: Arrays, share: Share) -> Iterator[Step]:
        job = self._job(inputs, workers=0, **share.as_settings, **_UNRECORDED)
        settings, game = job.simulation(), job.build_game()
        with workers.session(settings, job, 0) as start, start(0) as pool:
            driver = Driver(settings, game, inputs, pool, watchers=Watchers(job))
            latest = None
            for tables in driver.advance(should_pause=lambda: False):
                if metrics := tables.get("metrics"):
                    latest = stops.carried_on(latest, metrics)
                    yield driver.step, _reported(latest)
        # Seeds that stopped early stand as they ended, so that all trials have the same steps.
        round = driver.step
        while round < settings.rounds:
            round = schedule.next_logged(settings, round)
            yield round, _reported(latest)


def _reported(metrics: Any) -> Arrays:
    progress = {name: metrics[name].to_numpy() for name in ("training_reward", "games")}
    return summary.figures(metrics) | progress
