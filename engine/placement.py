"""Which worker holds which agents, and whether they fit."""

from typing import Any, NamedTuple

import numpy as np
import torch

from emcomm.engine.games import GameType
from emcomm.engine.settings import Simulation, settings_type
from emcomm.experiment import machine
from emcomm.experiment.checkpoints import Arrays
from emcomm.experiment.settings import Tree
from emcomm.populations.game import Game
from emcomm.populations.keys import Ints
from emcomm.populations.society import Society

_GAMES_WORTH_A_WORKER = 20_000  # per round; below it, splitting costs more than it saves
PROCESS_BYTES = 400 << 20
_SNAPSHOT_BYTES_PER_ROW = 64


class Assignment(NamedTuple):
    """One worker's share: whole runs, or part `rank` of `size` of a single run."""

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
        return self.game(self.simulation().game, self.inputs, torch.device(device))


def assign(seeds: int, workers: int) -> list[Assignment]:
    """Deal out whole runs, which need no traffic. Split runs only if workers outnumber them."""
    if workers <= seeds:
        ends = [seeds * worker // workers for worker in range(workers + 1)]
        return [Assignment(range(ends[worker], ends[worker + 1])) for worker in range(workers)]
    sizes = [(workers + run) // seeds for run in range(seeds)]
    return [
        Assignment(range(run, run + 1), rank, size)
        for run, size in enumerate(sizes)
        for rank in range(size)
    ]


def useful_workers(settings: Simulation, slots: int, slots_per_node: int) -> int:
    """The default: one per run while there is room, and more only where a split pays."""
    if settings.seeds >= slots or settings.trainer == "ppo":
        return max(1, min(slots, settings.seeds))
    games = settings.population * settings.game.batch * settings.society.participation
    worthwhile = min(int(games // _GAMES_WORTH_A_WORKER), settings.population // 8)
    return settings.seeds * max(1, min(slots // settings.seeds, slots_per_node, worthwhile))


def owners(society: Society, workers: int) -> Ints:
    """The worker of each seat. Neighbours stay together, and so do communities if they divide
    about evenly."""
    seats, groups = len(society.seats), society.settings.groups
    if workers == 1:
        return np.zeros(seats, np.int64)
    if groups % workers == 0 or groups >= 4 * workers:
        return society.community * workers // groups
    return society.topology.locality().argsort() * workers // seats


def parameters_per_agent(game: Game[Any]) -> int:
    return sum(p.size for network in game.networks.values() for p in network.values())


def bytes_per_pair(game: Game[Any]) -> int:
    """Roughly what a pair touches in a round: activations, weights and their gradients."""
    return 4 * (game.activations * int(game.settings.batch) + 2 * parameters_per_agent(game))


def worker_bytes(settings: Simulation, game: Game[Any]) -> int:
    """Weights and both of Adam's moments for every agent, and one pair in play."""
    agents = settings.population * settings.seeds
    return 12 * agents * parameters_per_agent(game) + 4 * bytes_per_pair(game)


def driver_bytes(settings: Simulation, game: Game[Any]) -> int:
    rows = settings.population * len(game.stimuli) + min(settings.panel, settings.population) ** 2
    return settings.seeds * rows * _SNAPSHOT_BYTES_PER_ROW


def actor_bytes(settings: Simulation) -> int:
    return PROCESS_BYTES * (1 if settings.workers is None else settings.workers)


def require_memory(needed: int, available: float, where: str) -> None:
    machine.require_memory(needed, "lower population, seeds or game.batch", available, where)
