"""Any game as a task. A trial's seeds share one stack, and train as `emcomm simulate`'s do."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from emcomm.engine.cluster import workers
from emcomm.engine.inputs import read_inputs
from emcomm.engine.settings import Simulation, resolve
from emcomm.engine.training import memory
from emcomm.engine.training.driver import Driver
from emcomm.engine.training.job import Job
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree
from emcomm.populations import lexicons
from emcomm.tasks.task import Goals, Share, Step, Task

_COLUMNS = ("agreement", "terms", "training_reward", "games")
_HIGHER_IS_BETTER = ("reward", "accuracy", "agreement", *lexicons.COMMUNITY_MEASURES)
_UNRECORDED = {"sampled_games": 0, "panel": 0}  # a trial keeps no games, only metrics


class SimulationTask(Task[Simulation]):
    reserved = Task.reserved | {"workers", "address", "resource_wait", "checkpoint_every"}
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

    def classes(self) -> list[type]:
        return [self._game]

    def read_inputs(self) -> Arrays:
        return read_inputs(self.settings, self._game)

    @property
    def _columns(self) -> tuple[str, ...]:
        has_communities = self.settings.society.groups > 1
        return (*_COLUMNS, *lexicons.COMMUNITY_MEASURES) if has_communities else _COLUMNS

    def goals(self, inputs: Arrays) -> Goals:
        game = self._job(inputs).build_game()
        own = game.measure(np.zeros(len(game.stimuli), np.int64), defaultdict(lambda: 1.0))
        names = [*game.exams, *self._columns, "shared_terms", *own]
        return {name: "max" if name.endswith(_HIGHER_IS_BETTER) else None for name in names}

    def length(self) -> int:
        return self.settings.rounds

    def needed_bytes(self, inputs: Arrays, seeds: int) -> int:
        job = self._job(inputs, seeds=seeds, **_UNRECORDED)
        packed = job.simulation(), job.build_game()
        return memory.worker_bytes(*packed) + memory.driver_bytes(*packed)

    def train(self, inputs: Arrays, share: Share) -> Iterator[Step]:
        job = self._job(inputs, workers=0, **share.as_settings, **_UNRECORDED)
        settings, game = job.simulation(), job.build_game()
        with workers.session(settings, job, 0) as start, start(0) as pool:
            driver = Driver(settings, game, inputs, pool)
            for tables in driver.advance(should_pause=lambda: False):
                if "metrics" not in tables:
                    continue
                logged = tables["metrics"]
                metrics = {name: logged[name].to_numpy() for name in (*game.exams, *self._columns)}
                if "lexicon" in tables:
                    words = tables["lexicon"]["word"].to_numpy()
                    modes = lexicons.mode_map(
                        words.reshape(settings.seeds, settings.population, -1)
                    )
                    measured = list(map(game.measure, modes, logged.to_pylist()))
                    metrics |= {name: [run[name] for run in measured] for name in measured[0]}
                    metrics["shared_terms"] = lexicons.term_usage(modes)
                yield driver.step, metrics
