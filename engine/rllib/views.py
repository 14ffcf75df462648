"""A game as a policy that knows only its rules sees it: one vector at each of its turns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor

from emcomm.populations.draws import Draws
from emcomm.populations.game import ROLES, Deal, Game, Role


class Views:
    """An observation is what the role is shown, then a one-hot vector for each move so far.

    All of a role's turns share one set of actions; a turn with fewer choices wraps them round.
    """

    def __init__(self, game: Game[Any]) -> None:
        self.game = game
        features = game.appearance(torch.as_tensor(game.listed, device=game.device)[None])[0]
        self._centre = features.mean(1, keepdim=True)
        self._spread = features.var(1).mean().sqrt().item() or 1.0
        nobody = torch.zeros(1, dtype=torch.int64, device=game.device)
        candidates = game.deal(Draws(nobody, nobody, nobody[0].float()), 1).candidates
        self.candidates = 0 if candidates is None else candidates.shape[1]
        self.offsets = np.cumsum([0, *(turn.choices for turn in game.turns[:-1])]).tolist()
        self.features = len(features)
        shown = {"speaker": self.features, "listener": self.features * self.candidates}
        self.sizes = {role: shown[role] + self.offsets[-1] for role in ROLES}
        self.actions = {r: max(t.choices for t in game.turns if t.role == r) for r in ROLES}

    def spaces(self, role: Role) -> tuple[Any, Any]:
        """Of the role's observations and of its actions."""
        return Box(-np.inf, np.inf, (self.sizes[role],)), Discrete(self.actions[role])

    def shown(self, role: Role, deal: Deal) -> Tensor:
        pairs, games = deal.stimulus.shape
        if role == "speaker":
            looks = [self.game.seen(deal)]
        elif deal.candidates is None:
            return self._centre.new_zeros(pairs, 0, games)
        else:
            looks = [self.game.appearance(candidate) for candidate in deal.candidates.unbind(1)]
        return torch.cat([(look - self._centre) / self._spread for look in looks], 1)

    def observe(self, shown: Tensor, moves: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The `[pairs, features, games]` observation, which has nothing that followed EOS, and
        for each game whether the speaker has yet to say EOS."""
        pairs, _, games = shown.shape
        history = shown.new_zeros(pairs, self.offsets[-1], games)
        is_open = shown.new_ones(pairs, games, dtype=torch.bool)
        for turn, offset, move in zip(self.game.turns, self.offsets, moves, strict=False):
            history.scatter_(1, move[:, None] + offset, is_open[:, None].float())
            if turn.role == "speaker" and self.game.eos is not None:
                is_open = is_open & (move != self.game.eos)
        return torch.cat([shown, history], 1), is_open

    def split(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """A listener's `[pairs, features, candidates, games]` candidates, and the moves so far."""
        shown, history = observation.split([self.features * self.candidates, self.offsets[-1]], 1)
        return torch.unflatten(shown, 1, (self.candidates, self.features)).transpose(1, 2), history

    def is_time_to_guess(self, history: Tensor) -> Tensor:
        """`[pairs, games]`: whether the last move before the guess has been made, or EOS said."""
        closing = list(range(*self.offsets[-2:]))
        if (eos := self.game.eos) is not None:
            turns = zip(self.game.turns[:-1], self.offsets, strict=False)
            closing += [offset + eos for turn, offset in turns if turn.role == "speaker"]
        return history[:, closing].any(1)
