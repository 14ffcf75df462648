"""Reads the files that a simulation's settings name, once, before anything starts."""

from emcomm.engine.games import GameType
from emcomm.engine.settings import Simulation
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError


def read_inputs(settings: Simulation, game: GameType) -> Arrays:
    society = settings.society
    inputs = game.read_inputs(settings.game, society.groups)
    if network := society.read_network():
        if (agents := len(network.names)) != settings.population:
            cause = "leave the population out"
            if agents < settings.population:
                cause = f"the others would be isolated, so {cause}"
            raise EmcommError(
                f"{society.edges} has {agents} agents, but the population is "
                f"{settings.population}; {cause}"
            )
        inputs |= network.inputs()
    return inputs
