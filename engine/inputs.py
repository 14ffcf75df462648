"""Reads the files that a simulation's settings name, once, before anything starts."""

from emcomm.engine.agents.given_language import read_utterances
from emcomm.engine.agents.inheritance import read_inheritance
from emcomm.engine.games import GameType
from emcomm.engine.settings import Simulation
from emcomm.engine.training.job import Job
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.language_tables import read_language


def with_init(settings: Simulation, game_type: GameType, inputs: Arrays) -> Arrays:
    """Adds the trained weights and the language that the first agents start from."""
    init = settings.init
    if not (init.run or init.language):
        return inputs
    job = Job(game_type, settings.model_dump(), inputs)
    if init.run:
        inputs = inputs | read_inheritance(job)
    if init.language:
        game = job.build_game()
        inputs = inputs | read_utterances(read_language(init.language.expanduser()), game)
    return inputs


def game_inputs(inputs: Arrays) -> Arrays:
    """Of a run's inputs, those that its game read."""
    of_engine = ("edges.", "run.", "language.")
    return {name: array for name, array in inputs.items() if not name.startswith(of_engine)}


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
    return with_init(settings, game, inputs)
