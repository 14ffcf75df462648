"""A person plays one role of a game against a trained agent."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from emcomm.engine.stored_simulation import stored_settings
from emcomm.engine.training.job import Job
from emcomm.experiment import checkpoints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Location
from emcomm.experiment.runs import Run
from emcomm.populations import keys
from emcomm.populations.draws import Draws
from emcomm.populations.game import ROLES, Deal, Game, Role, Side, Turn
from emcomm.populations.stack import Weights


class Person(Protocol):
    def see(self, deal: Deal) -> None: ...

    def hear(self, turn: int, move: int) -> None:
        """The agent's move, at that place in `Game.turns`."""

    def move(self, turn: int) -> int: ...


class Outcome(NamedTuple):
    target: int
    guess: int
    """Both are indices into `Game.stimuli`."""
    reward: float


def play_moves(
    game: Game[Any],
    weights: dict[Role, Weights],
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


class Opponent:
    """An agent as a run's last checkpoint has it."""

    def __init__(
        self, location: Location, seat: int = 0, run: int = 0, allow_import: Collection[str] = ()
    ) -> None:
        stored = Run(location, "simulation")
        settings, game_type = stored_settings(stored, allow_import)
        if not settings.chosen_trainer.uses_game_agents:
            raise EmcommError(f"playing needs the game's own networks, not {settings.trainer}'s")
        if not (0 <= seat < settings.population and 0 <= run < settings.seeds):
            last_seat, last_run = settings.population - 1, settings.seeds - 1
            raise EmcommError(
                f"{stored.folder} has seats 0 to {last_seat} and runs 0 to {last_run}"
            )
        if not (checkpoint := checkpoints.latest(stored.folder)):
            raise EmcommError(f"{stored.folder} has no checkpoint yet")
        self.game = game = Job(game_type, settings.model_dump(), stored.inputs).build_game()
        wanted = run * settings.population + seat
        piece = next(piece for piece in checkpoint.read(stored.folder) if wanted in piece["seats"])
        own = piece["seats"] == wanted
        state = game.upgrade({name: array[own] for name, array in piece.items()})
        self.weights: dict[Role, Weights] = {}
        for role in ROLES:
            stack = game.architectures[role].stack(1, settings.optimizer)
            stack.restore(np.array([0]), state)
            self.weights[role] = stack.take(slice(0, 1))
        community = seat * settings.society.groups // settings.population
        self._context = torch.tensor([community]), torch.tensor(float(checkpoint.step))

    def play(self, person: Person, role: Role, seed: int) -> Outcome:
        """One game. The agent takes the other role, and plays as in an exam."""
        game, draws = (
            self.game,
            Draws(torch.tensor(keys.from_seeds(seed).view(np.int64)), *self._context),
        )
        deal = game.deal(draws, 1)._replace(seen=None)  # a person sees no noise, so nor does it

        said: list[int] = []

        def relay(number: int, turn: Turn, move: Tensor) -> Tensor:
            if game.eos in said:  # what follows EOS counts for nothing
                return torch.tensor([[game.eos]])
            if turn.role == role:
                move = torch.tensor([[person.move(number)]])
            else:
                person.hear(number, int(move))
            if turn.role == "speaker":
                said.append(int(move))
            return move

        person.see(deal)
        guess = play_moves(game, self.weights, draws, deal, relay)
        if role == "listener":
            guess = torch.tensor([[person.move(len(game.turns) - 1)]])
        return Outcome(
            int(deal.stimulus), int(deal.meant_by(guess)), float(game.reward(deal, guess))
        )
