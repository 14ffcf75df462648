"""Finds a game by name."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.populations.game import Game

GameType = type[Game[Any]]
BUILT_IN = {
    "color": "emcomm.tasks.color.game:ColorGame",
    "guess-who": "emcomm.tasks.guess_who.game:GuessWho",
}


def find_game(name: str) -> GameType:
    """A built-in game, or `module:Class` from an installed package or the working folder."""
    if ":" not in name and name not in BUILT_IN:
        raise EmcommError(f"unknown game {name!r}; {suggestion(name, [*BUILT_IN, 'module:Class'])}")
    if name not in BUILT_IN and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        game = pkgutil.resolve_name(BUILT_IN.get(name, name))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise EmcommError(f"cannot load the game {name!r}: {error}") from None
    if not (isinstance(game, type) and issubclass(game, Game)):
        raise EmcommError(f"{name!r} is not a subclass of emcomm.populations.game.Game")
    if missing := sorted(game.__abstractmethods__):
        raise EmcommError(f"the game {name!r} lacks {', '.join(missing)}")
    return game
