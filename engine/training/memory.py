"""How much memory a simulation needs."""

from typing import Any

from emcomm.engine.settings import Simulation
from emcomm.experiment import machine
from emcomm.populations.game import Game

PROCESS_BYTES = 400 << 20
_SNAPSHOT_BYTES_PER_ROW = 48
_BYTES_PER_SYMBOL = 16


def parameters_per_agent(game: Game[Any]) -> int:
    networks = (architecture.parameters for architecture in game.architectures.values())
    return sum(p.size for network in networks for p in network.values())


def bytes_per_pair(game: Game[Any]) -> int:
    """Roughly what a pair touches in a round: activations, weights and their gradients."""
    return 4 * (game.activations * int(game.settings.batch) + 2 * parameters_per_agent(game))


def worker_bytes(settings: Simulation, game: Game[Any]) -> int:
    """Weights and both of Adam's moments for every agent, and one pair in play."""
    agents = settings.population * settings.seeds
    return 12 * agents * parameters_per_agent(game) + 4 * bytes_per_pair(game)


def driver_bytes(settings: Simulation, game: Game[Any]) -> int:
    lexicon_rows, matches = (
        settings.population * len(game.listed),
        min(settings.panel, settings.population) ** 2,
    )
    symbols = lexicon_rows * sum(turn.role == "speaker" for turn in game.turns)
    per_run = (lexicon_rows + matches) * _SNAPSHOT_BYTES_PER_ROW + symbols * _BYTES_PER_SYMBOL
    return settings.seeds * per_run


def actor_bytes(settings: Simulation) -> int:
    return PROCESS_BYTES * (1 if settings.workers is None else settings.workers)


def require_memory(needed: int, available: float, where: str) -> None:
    machine.require_memory(needed, "lower population, seeds or game.batch", available, where)
