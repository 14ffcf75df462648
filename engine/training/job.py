"""What a worker is told when it starts."""

from typing import Any, NamedTuple

import torch

from emcomm.engine.games import GameType
from emcomm.engine.settings import Simulation, settings_type
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.settings import Tree
from emcomm.populations.game import Game
from emcomm.populations.modules.seeding import seeded


class Assignment(NamedTuple):
    """One worker's part of a job: whole runs, or part `rank` of `size` of a single run."""

    runs: range
    rank: int = 0
    size: int = 1


class Job(NamedTuple):
    """What every worker is told."""

    game: GameType
    settings: Tree
    inputs: Arrays

    def simulation(self) -> Simulation:
        return settings_type(self.game).model_validate(self.settings)

    def build_game(self, device: str = "cpu") -> Game[Any]:
        with seeded(0):  # so that a frozen module with random weights is the same on all workers
            return self.game(self.simulation().game, self.inputs, torch.device(device))
