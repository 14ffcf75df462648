"""A game as a policy that knows only its rules sees it: one vector at each of its turns."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from emcomm.experiment.arrays import Ints
from emcomm.populations import channels, ops
from emcomm.populations.draws import Draws
from emcomm.populations.game import ROLES, Deal, Game, Interaction, Role, Side
from emcomm.populations.meanings import Meanings
from emcomm.populations.stack import Weights, layer


class Views:
    """An observation is what the role is shown, then a one-hot vector for each move so far.

    All of a role's turns share one set of actions; a turn with fewer choices wraps them round.
    """

    def __init__(self, game: Game[Any], candidates: int) -> None:
        self.game, features = game, game.features
        self._centre, self._spread = features.mean(1, keepdim=True), features.var(1).mean().sqrt()
        self.offsets = np.cumsum([0, *(turn.choices for turn in game.turns[:-1])]).tolist()
        shown = {"speaker": len(features), "listener": len(features) * candidates}
        self.sizes = {role: shown[role] + self.offsets[-1] for role in ROLES}
        self.actions = {r: max(t.choices for t in game.turns if t.role == r) for r in ROLES}

    @classmethod
    def of(cls, game: Game[Any]) -> "Views":
        nobody = torch.zeros(1, dtype=torch.int64, device=game.device)
        candidates = game.deal(Draws(nobody, nobody, nobody[0].float()), 1).candidates
        return cls(game, 0 if candidates is None else candidates.shape[1])

    def shown(self, role: Role, deal: Deal) -> Tensor:
        pairs, games = deal.stimulus.shape
        if role == "speaker":
            looks = [self.game.seen(deal)]
        elif deal.candidates is None:
            return self._centre.new_zeros(pairs, 0, games)
        else:
            looks = [self.game.appearance(candidate) for candidate in deal.candidates.unbind(1)]
        return torch.cat([(look - self._centre) / self._spread for look in looks], 1)

    def observation(self, shown: Tensor, moves: Sequence[Tensor]) -> Tensor:
        pairs, _, games = shown.shape
        history = shown.new_zeros(pairs, self.offsets[-1], games)
        for offset, move in zip(self.offsets, moves, strict=False):
            history.scatter_(1, move[:, None] + offset, 1.0)
        return torch.cat([shown, history], 1)


class PolicyGame(Game[Any]):
    """A game's rules, played by stacked copies of RLlib's default policies. It lets the engine
    examine them on every stimulus, instead of trusting the returns of training episodes."""

    def __init__(self, rules: Game[Any], hidden: int) -> None:
        super().__init__(rules.settings, {}, rules.device)
        self.rules, self.views = rules, Views.of(rules)
        self.exams, self.pictures = rules.exams, rules.pictures
        self.stimuli, self.features, self.turns = rules.stimuli, rules.features, rules.turns
        self.eos, self.listed = rules.eos, rules.listed
        self.networks = {
            role: {"hidden": layer(size, hidden), "output": layer(hidden, self.views.actions[role])}
            for role, size in self.views.sizes.items()
        }

    def meanings_of(self, stimuli: Ints) -> Meanings | None:
        return self.rules.meanings_of(stimuli)

    def deal(self, draws: Draws, games: int) -> Deal:
        return self.rules.deal(draws, games)

    def exam(self, draws: Draws, name: str, games: int) -> Iterable[Deal]:
        return self.rules.exam(draws, name, games)

    def reward(self, deal: Deal, guess: Tensor) -> Tensor:
        return self.rules.reward(deal, guess)

    def _probabilities(self, weights: Weights, shown: Tensor, moves: Sequence[Tensor]) -> Tensor:
        """The probability of each choice at the next turn."""
        hidden = ops.linear(weights["hidden"], self.views.observation(shown, moves), "tanh")
        probabilities, choices = (
            ops.softmax(ops.linear(weights["output"], hidden)),
            self.turns[len(moves)].choices,
        )
        wrapped = torch.arange(probabilities.shape[1], device=self.device) % choices
        return probabilities.new_zeros(
            len(probabilities), choices, probabilities.shape[2]
        ).index_add_(1, wrapped, probabilities)

    def play(self, speaker: Side, listener: Side) -> Interaction:
        sides = dict(zip(ROLES, (speaker, listener), strict=True))
        shown = {role: self.views.shown(role, side.deal) for role, side in sides.items()}
        moves: dict[Role, list[Tensor]] = {role: [] for role in ROLES}
        for number, (role, _) in enumerate(self.turns):
            side = sides[role]
            probabilities = self._probabilities(side.weights, shown[role], moves[role])
            uniform = side.draws.uniform(f"move {number}", probabilities.shape[2])
            move = (
                ops.sample(probabilities, uniform) if side.training else ops.argmax(probabilities)
            )
            for hearer in ROLES:
                moves[hearer].append(move if hearer == role else side.send(move))
        *said, guess = moves["listener"]
        return Interaction(None, said[0] if len(said) == 1 else torch.stack(said, 1), guess)

    def describe(self, speaker: Weights) -> Tensor:
        """The speaker's first moves: its answer to each opening question, or its whole message."""
        everything = torch.arange(len(self.stimuli), device=self.device).expand(
            len(speaker["output"]), -1
        )
        shown, (first, openings) = self.views.shown("speaker", Deal(everything)), self.turns[0]
        if first == "listener":
            questions = (torch.full_like(everything, question) for question in range(openings))
            positions = [self._probabilities(speaker, shown, [question]) for question in questions]
        else:
            positions = []
            while self.turns[len(positions)].role == "speaker":
                positions.append(
                    self._probabilities(speaker, shown, [ops.argmax(p) for p in positions])
                )
        return torch.stack(positions, 2).log()

    def interpret(self, listener: Weights) -> Tensor | None:
        words = self.turns[0].choices
        if len(self.turns) > 2 or self.views.sizes["listener"] > words:
            return None
        each_word = torch.arange(words, device=self.device).expand(len(listener["output"]), -1)
        nothing = channels.one_hot(each_word, words)[:, :0]
        return ops.argmax(self._probabilities(listener, nothing, [each_word]))
