"""How much memory a simulation needs."""

import math
from typing import Any

import numpy as np
import torch

from emcomm.engine.settings import Simulation
from emcomm.experiment import machine
from emcomm.experiment.arrays import Arrays
from emcomm.populations.game import Game

PROCESS_BYTES = 400 << 20
_SNAPSHOT_BYTES_PER_ROW = 48
_BYTES_PER_SYMBOL = 16
_NETWORKX_BYTES_PER_EDGE = 450
_ARRAY_BYTES_PER_EDGE = 200
_WORD_TABLE_COPIES = 40  # of the few agents measured at once, and a softmax's temporaries


def parameters_per_agent(game: Game[Any]) -> int:
    networks = (architecture.parameters for architecture in game.architectures.values())
    return sum(p.size for network in networks for p in network.values())


def largest(games: list[Game[Any]]) -> Game[Any]:
    """Estimates for communities with different networks go by this one."""
    return max(games, key=parameters_per_agent)


def bytes_per_pair(game: Game[Any]) -> int:
    """Roughly what a pair touches in a round: activations, weights and their gradients."""
    return 4 * (game.activations * int(game.settings.batch) + 2 * parameters_per_agent(game))


def _edges(settings: Simulation, inputs: Arrays) -> int:
    """In one run's graph."""
    if "edges.source" in inputs:
        return len(inputs["edges.source"]) // 2
    society = settings.society
    degrees = {"ring": 2, "lattice": 4, "small-world": society.degree, "scale-free": society.degree}
    return settings.population * degrees.get(society.topology, 0) // 2


def _network_bytes(settings: Simulation, inputs: Arrays) -> int:
    """The driver and each worker generate the graphs, one at a time, and keep them as arrays."""
    generating = 0 if "edges.source" in inputs else _NETWORKX_BYTES_PER_EDGE
    return _edges(settings, inputs) * (generating + settings.seeds * _ARRAY_BYTES_PER_EDGE)


def _largest_crowd(settings: Simulation, inputs: Arrays) -> float:
    """About the most speakers that one listener has in a round. They all play at once."""
    if "edges.source" in inputs:
        source, target, weight = (inputs[f"edges.{end}"] for end in ("source", "target", "weight"))
        expected = np.bincount(target, weight / np.bincount(source, weight)[source]).max()
        return float(expected + 3 * math.sqrt(expected))
    crowds = {"complete": 1, "ring": 2, "lattice": 4, "scale-free": 2 * settings.population**0.5}
    return min(settings.population, crowds.get(settings.society.topology, 8))


def _word_table_bytes(game: Game[Any]) -> int:
    """An agent's score for every word and stimulus."""
    words = max(turn.choices for turn in game.turns if turn.role == "speaker")
    return 4 * words * len(game.listed) if game.describes else 0


def worker_bytes(settings: Simulation, game: Game[Any], inputs: Arrays) -> int:
    """Every agent's weights and both of Adam's moments, the pairs in play, and the rules."""
    rules = sum(value.nbytes for value in vars(game).values() if isinstance(value, torch.Tensor))
    game = settings.chosen_trainer.game_to_train(game, settings)
    agents = 12 * settings.population * settings.seeds * parameters_per_agent(game)
    in_play = int(max(4, 2 * _largest_crowd(settings, inputs)) * bytes_per_pair(game))
    measuring = _WORD_TABLE_COPIES * _word_table_bytes(game)
    return agents + in_play + rules + measuring + _network_bytes(settings, inputs)


def driver_bytes(settings: Simulation, game: Game[Any], inputs: Arrays) -> int:
    lexicon_rows, matches = (
        settings.population * len(game.listed),
        min(settings.panel, settings.population) ** 2,
    )
    symbols = lexicon_rows * sum(turn.role == "speaker" for turn in game.turns)
    per_run = (lexicon_rows + matches) * _SNAPSHOT_BYTES_PER_ROW + symbols * _BYTES_PER_SYMBOL
    encoders = 8 * settings.society.groups * _word_table_bytes(game)  # float64, in a few copies
    return settings.seeds * (per_run + encoders) + _network_bytes(settings, inputs)


def actor_bytes(settings: Simulation, inputs: Arrays) -> int:
    """What the processes of a private Ray add: each its libraries, and its own graph."""
    workers = 1 if settings.workers is None else settings.workers
    if settings.has_rllib_actors:
        workers = settings.ppo.actors
    generating = _edges(settings, inputs) * _NETWORKX_BYTES_PER_EDGE
    return workers * PROCESS_BYTES + max(0, workers - 1) * generating


def require_memory(settings: Simulation, needed: int, available: float, where: str) -> None:
    advice = f"lower population, seeds, game.batch, {settings.chosen_trainer.size_settings}"
    machine.require_memory(needed, advice, available, where)
