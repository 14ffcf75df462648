"""Finds a game by name."""

import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.populations.game import Game

GameType = type[Game[Any]]
BUILT_IN = {
    "color": "emcomm.tasks.color.game:ColorGame",
    "guess-who": "emcomm.tasks.guess_who.game:GuessWho",
}


def find_class(kind: str, name: str, built_in: Mapping[str, str], base: type) -> Any:
    """A built-in class, or `module:Class` from an installed package or the working folder."""
    if ":" not in name and name not in built_in:
        valid = [*built_in, "module:Class"]
        raise EmcommError(f"unknown {kind} {name!r}; {suggestion(name, valid)}")
    if name not in built_in and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(built_in.get(name, name))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise EmcommError(f"cannot load the {kind} {name!r}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise EmcommError(f"{name!r} is not a subclass of {base.__module__}.{base.__name__}")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise EmcommError(f"the {kind} {name!r} lacks {', '.join(missing)}")
    return found


def find_game(name: str) -> GameType:
    game: GameType = find_class("game", name, BUILT_IN, Game)
    return game
