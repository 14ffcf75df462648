"""Which worker holds which agents."""

import numpy as np

from emcomm.engine.settings import Simulation
from emcomm.engine.training.job import Assignment
from emcomm.experiment.arrays import Ints
from emcomm.populations.society import Society

_GAMES_WORTH_A_WORKER = 20_000  # per round; below it, splitting costs more than it saves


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
    if settings.seeds >= slots or not settings.chosen_trainer.splits_runs:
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
