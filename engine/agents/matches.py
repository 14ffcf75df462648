"""Exams between agents who may come from different runs, and have different networks."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from emcomm.engine.agents.population import Population
from emcomm.engine.moves import play_moves
from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError
from emcomm.populations.draws import Draws
from emcomm.populations.game import Deal, Game, Role, Turn
from emcomm.populations.keys import Keys
from emcomm.populations.stack import Weights


class Players(NamedTuple):
    """An agent for each pair of a batch, with both of its networks."""

    game: Game[Any]
    weights: Mapping[Role, Weights]


class Panel:
    """Agents spread over each run of a population. Row `r * size + k` is run r's k-th."""

    def __init__(self, population: Population, most: int, runs: range | None = None) -> None:
        self.population, self.seats = population, population.spread(most)
        self.runs, self.size = runs or range(population.settings.seeds), len(self.seats)
        first_seats = np.array(self.runs)[:, None] * population.settings.population
        seats = (first_seats + self.seats).ravel()
        self.architectures = kinds = population.architectures(seats)
        self._stacks = {
            kind: population.stacks(seats[kinds == kind]) for kind in set(kinds.tolist())
        }

    def __len__(self) -> int:
        return len(self.runs) * self.size

    def players(self, rows: Ints) -> Players:
        """The rows must have one architecture."""
        kind = int(self.architectures[rows[0]])
        index = torch.from_numpy(np.flatnonzero(self.architectures == kind).searchsorted(rows))
        weights = {role: stack.take(index) for role, stack in self._stacks[kind].items()}
        return Players(self.population.game_of(kind), weights)

    def communities(self, rows: Ints) -> Ints:
        return self.population.communities[self.seats[rows % self.size]]

    def draws(self, keys: Keys, communities: Ints) -> Draws:
        own = torch.from_numpy(communities % self.population.settings.society.groups)
        round = torch.tensor(float(self.population.round))
        return Draws(torch.from_numpy(keys.view(np.int64)), own, round)


def alike_batches(kinds: Ints, at_once: int) -> list[Ints]:
    """The numbers of some pairs, in batches that each have one of their `[sides, pairs]` kinds."""
    group = np.unique(kinds, axis=1, return_inverse=True)[1].ravel()
    groups = (np.flatnonzero(group == each) for each in range(group.max() + 1))
    return [batch for own in groups for batch in np.split(own, range(at_once, len(own), at_once))]


class _PartnersTurnError(Exception):
    """A player has made all the moves that it can before it hears its partner again."""


def _go_on(
    players: Players, role: Role, draws: Draws, deal: Deal, moves: list[Tensor]
) -> Tensor | None:
    """Replay the dialogue so far in the players' own game, and add this role's next moves.
    Returns the guess if the role is the listener's and the dialogue is over."""
    last = len(players.game.turns) - 2

    def relay(number: int, turn: Turn, move: Tensor) -> Tensor:
        if number == len(moves):
            if turn.role != role:
                raise _PartnersTurnError
            moves.append(move)
        if number == last and role == "speaker":
            raise _PartnersTurnError
        return moves[number]

    with suppress(_PartnersTurnError):
        return play_moves(players.game, players.weights, draws, deal, relay)
    return None


def converse(
    speakers: Players, listeners: Players, draws: Draws, deal: Deal
) -> tuple[Tensor, Tensor]:
    """The `[pairs, moves, games]` dialogue, and the guess. Only moves pass between the two."""
    moves: list[Tensor] = []
    guess = None
    if speakers.game is listeners.game:

        def note(number: int, turn: Turn, move: Tensor) -> Tensor:
            moves.append(move)
            return move

        weights = dict(listeners.weights)
        weights["speaker"] = speakers.weights["speaker"]
        guess = play_moves(listeners.game, weights, draws, deal, note)
    while guess is None:
        _go_on(speakers, "speaker", draws, deal, moves)
        guess = _go_on(listeners, "listener", draws, deal, moves)
    return torch.stack(moves, 1), guess


def earnings(game: Game[Any], deal: Deal, guess: Tensor) -> Tensor:
    """`[2, pairs]`: the reward summed over a deal's games, and how much those games count."""
    reward = game.reward(deal, guess).double()
    share = torch.ones_like(reward) if deal.share is None else deal.share.double()
    return torch.stack([(reward * share).sum(1), share.sum(1)])


def _rules(game: Game[Any]) -> dict[str, Any]:
    """What two games must share for their agents to play together."""
    is_dialogue = any(turn.role == "listener" for turn in game.turns[:-1])
    listed = np.asarray(game.listed)
    meanings = game.meanings_of(listed)
    return {
        "games": type(game),
        "symbols or turns": (game.eos, list(game.turns if is_dialogue else game.turns[:-1])),
        "stimuli": (
            [len(game.stimuli), *(game.stimuli[index] for index in listed.tolist())],
            None if meanings is None else meanings.values.tolist(),
            None if game.pictures is None else game.pictures.tobytes(),
        ),
    }


def require_same_rules(populations: list[Population]) -> None:
    first, *others = populations
    rules = _rules(first.game)
    for other in others:
        for name, own in _rules(other.game).items():
            if own != rules[name]:
                raise EmcommError(
                    f"{first} and {other} have different {name}, so their agents cannot play "
                    "together"
                )
