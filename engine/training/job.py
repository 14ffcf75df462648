"""What a worker is told when it starts."""

from typing import Any, NamedTuple

import torch

from emcomm.engine.games import GameType
from emcomm.engine.settings import Simulation, settings_type
from emcomm.experiment.arrays import Arrays, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree
from emcomm.populations.game import Game
from emcomm.populations.modules.seeding import seeded


class Assignment(NamedTuple):
    """One worker's part of a job: whole runs, or part `rank` of `size` of a single run."""

    runs: range
    rank: int = 0
    size: int = 1
    owners: Ints | None = None
    """The rank that holds each seat, unless `placement` decides."""


class Job(NamedTuple):
    """What every worker is told."""

    game: GameType
    settings: Tree
    inputs: Arrays

    def simulation(self) -> Simulation:
        return settings_type(self.game).model_validate(self.settings)

    def of_community(self, number: int) -> "Job":
        """As if everyone had this community's networks."""
        changes = self.settings.get("architectures", {}).get(number, {})
        own = {"game": self.settings["game"] | changes, "architectures": {}}
        return self._replace(settings=self.settings | own)

    def build_games(self, device: str = "cpu") -> list[Game[Any]]:
        """One for each architecture."""
        numbers = sorted(set(self.simulation().first_alike()))
        first, *others = (self.of_community(number).build_game(device) for number in numbers)
        if any(list(other.turns) != list(first.turns) for other in others):
            raise EmcommError("architectures must not change the game's turns or vocabulary")
        return [first, *others]

    def build_game(self, device: str = "cpu") -> Game[Any]:
        with seeded(0):  # so that a frozen module with random weights is the same on all workers
            return self.game(self.simulation().game, self.inputs, torch.device(device))
