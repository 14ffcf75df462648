"""Reads the files that a simulation's settings name, once, before anything starts."""

from typing import Any

from emcomm.engine.agents.given_language import read_utterances
from emcomm.engine.agents.inheritance import read_inheritance
from emcomm.engine.games import GameType
from emcomm.engine.settings import Simulation
from emcomm.engine.training.job import Job
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.language_tables import read_language
from emcomm.populations.game import Game


def _read_init(settings: Simulation, game: Game[Any]) -> Arrays:
    inputs = read_inheritance(settings, game) if settings.init.run else {}
    if settings.init.language:
        inputs |= read_utterances(read_language(settings.init.language.expanduser()), game)
    return inputs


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
    if settings.init.run or settings.init.language:
        inputs = inputs | _read_init(
            settings, Job(game, settings.model_dump(), inputs).build_game()
        )
    return inputs
