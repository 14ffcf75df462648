"""Plays an exam move by move, so that moves can be watched or replaced."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from emcomm.experiment.errors import EmcommError
from emcomm.populations.draws import Draws
from emcomm.populations.game import ROLES, Deal, Game, Role, Side, Turn
from emcomm.populations.stack import Weights


def play_moves(
    game: Game[Any],
    weights: Mapping[Role, Weights],
    draws: Draws,
    deal: Deal,
    relay: Callable[[int, Turn, Tensor], Tensor],
) -> Tensor:
    """An exam in which every move but the guess passes through `relay`. Returns the guess."""
    turns = iter(enumerate(game.turns[:-1]))

    def sender(role: Role) -> Callable[[Tensor], Tensor]:
        def send(move: Tensor) -> Tensor:
            number, turn = next(turns, (0, None))
            if turn is None or turn.role != role:
                raise EmcommError(
                    "in an exam, the game's moves are not sent in the order of `turns`"
                )
            if move.dtype != torch.int64 or move.shape != deal.stimulus.shape:
                raise EmcommError("in an exam, `send` must carry one move: [pairs, games] integers")
            return relay(number, turn, move)

        return send

    side = Side({}, deal, draws, lambda move: move, training=False, watched=True)
    sides = (dataclasses.replace(side, weights=weights[role], send=sender(role)) for role in ROLES)
    guess = game.play(*sides).guess
    if guess is None or next(turns, None):
        raise EmcommError("in an exam, the game must send every move and return the guess")
    return guess
