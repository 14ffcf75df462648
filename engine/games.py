"""Finds a game by name."""

from typing import Any

from emcomm.experiment.classes import find_class
from emcomm.populations.game import Game

GameType = type[Game[Any]]
BUILT_IN = {
    "color": "emcomm.tasks.color.game:ColorGame",
    "guess-who": "emcomm.tasks.guess_who.game:GuessWho",
    "signal": "emcomm.tasks.signal.game:SignalGame",
}


def find_game(name: str) -> GameType:
    game: GameType = find_class("game", name, BUILT_IN, Game)
    return game
