"""Reads the files that a simulation's settings name, once, before anything starts."""

from emcomm.engine.games import GameType
from emcomm.engine.settings import Simulation
from emcomm.experiment.arrays import Arrays
from emcomm.populations.edge_list import read_edges


def read_inputs(settings: Simulation, game: GameType) -> Arrays:
    society = settings.society
    inputs = game.read_inputs(settings.game, society.groups)
    if society.edges:
        edges = read_edges(society.edges, settings.population, society.directed)
        inputs |= {f"edges.{name}": column for name, column in edges._asdict().items()}
    return inputs
