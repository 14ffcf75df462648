"""Recurrent agents in the engine, against the same networks in a plain loop over one pair.

python benchmarks/signalling.py [tiny:50 small:10 paper3:1 ...]

A case is a size and a population. All sides run on one thread, and are timed in CPU seconds.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from harness import compare
from rivals import plain_modules

from emcomm.engine.inputs import read_inputs
from emcomm.engine.settings import resolve
from emcomm.engine.training.job import Assignment, Job
from emcomm.engine.training.worker import Worker
from emcomm.experiment.devices import compute_mode

FIELDS = "hidden", "embedding_size", "words", "max_length", "batch"
SIZES = {
    "tiny": (20, 10, 10, 4, 32),
    "small": (64, 16, 10, 5, 32),
    "medium": (100, 8, 8, 2, 100),
    "large": (128, 128, 20, 10, 1024),
}
CASES = "tiny:50", "tiny:1", "small:10", "small:1", "medium:10", "medium:1", "large:2", "paper3:1"


def rate(update: Callable[[], object], games: int, seconds: float = 1.0) -> float:
    update()
    started, updates = time.process_time(), 0
    while (elapsed := time.process_time() - started) < seconds:
        update()
        updates += 1
    return updates * games / elapsed


def start(population: int, given: dict[str, Any]) -> Worker:
    settings, game = resolve(given, {"population": population})
    job = Job(game, settings.model_dump(), read_inputs(settings, game))
    return Worker(job, Assignment(range(1)), "cpu", 0)


def run(size: str, population: int) -> None:
    if size == "paper3":
        plain = plain_modules.dial_update
        games = {"modules": {"game": {"name": "guess-who", "words": 2}, "preset": "paper3"}}
    else:
        plain, sizes = plain_modules.lstm_update, dict(zip(FIELDS, SIZES[size], strict=True))
        as_rival = {"cell": "lstm", "entropy_bonus": plain_modules.ENTROPY, "held_out": 0}
        games = {
            "modules": {"game": {"name": "rivals.plain_modules:Reconstruction", **sizes}},
            "--game signal": {
                "game": {"name": "signal", **sizes, **as_rival},
                "optimizer": {"learning_rate": 0.001, "half_life": None},
            },
        }
    workers = {name: start(population, given) for name, given in games.items()}
    game = workers["modules"].shard.game
    contenders = {"plain loop": partial(rate, plain(game), game.settings.batch)}
    for name, worker in workers.items():
        contenders[name] = partial(rate, worker.play_round, game.settings.batch * population)
    print(f"{size}, population {population}")
    compare(contenders)


if __name__ == "__main__":
    torch.manual_seed(0)
    with compute_mode(1):
        for case in sys.argv[1:] or CASES:
            size, _, population = case.partition(":")
            run(size, int(population))
