"""A person plays one role of a game against a trained agent."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from emcomm.engine.agents.population import load
from emcomm.engine.moves import play_moves
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Location
from emcomm.populations.game import ROLES, Deal, Role, Turn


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


class Opponent:
    """The agent in a seat, as a run's last checkpoint has it."""

    def __init__(
        self, location: Location, seat: int = 0, run: int = 0, allow_import: Collection[str] = ()
    ) -> None:
        population = load(location, allow_import=allow_import)
        settings = population.settings
        if not (0 <= seat < settings.population and 0 <= run < settings.seeds):
            last_seat, last_run = settings.population - 1, settings.seeds - 1
            raise EmcommError(f"{population} has seats 0 to {last_seat} and runs 0 to {last_run}")
        self._agent = agent = population.agent(population.living(run)[seat], run)
        self.game, self.weights = agent.game, {role: agent.weights(role) for role in ROLES}

    @torch.no_grad()
    def play(self, person: Person, role: Role, seed: int) -> Outcome:
        """One game. The agent takes the other role, and plays as in an exam."""
        game, draws = self.game, self._agent.draws(seed)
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
