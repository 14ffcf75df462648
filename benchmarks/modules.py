"""Ordinary modules in the engine, against the same modules in a plain loop over one pair.

python benchmarks/modules.py [tiny:50 small:10 paper3:1 ...]

A case is a size and a population. Both sides run on one thread, and are timed in CPU seconds.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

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


def run(size: str, population: int) -> None:
    if size == "paper3":
        given = {"game": {"name": "guess-who", "words": 2}, "preset": "paper3"}
    else:
        sizes = dict(zip(FIELDS, SIZES[size], strict=True))
        given = {"game": {"name": "rivals.plain_modules:Reconstruction", **sizes}}
    settings, game = resolve(given, {"population": population})
    job = Job(game, settings.model_dump(), read_inputs(settings, game))
    worker, batch = Worker(job, Assignment(range(1)), "cpu", 0), settings.game.batch
    plain = plain_modules.dial_update if size == "paper3" else plain_modules.lstm_update
    print(f"{size}, population {population}")
    compare(
        {
            "plain loop": partial(rate, plain(worker.shard.game), batch),
            "emcomm": partial(rate, worker.play_round, batch * population),
        }
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    with compute_mode(1):
        for case in sys.argv[1:] or CASES:
            size, _, population = case.partition(":")
            run(size, int(population))
