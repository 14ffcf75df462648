"""A game's rules, played by PPO's policies."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from emcomm.engine.rllib.ppo import formats
from emcomm.engine.rllib.ppo.networks import ActorCritic
from emcomm.engine.rllib.views import Views
from emcomm.engine.settings import Simulation
from emcomm.experiment.arrays import Arrays, Ints
from emcomm.populations import ops
from emcomm.populations.draws import Draws
from emcomm.populations.game import ROLES, Deal, Game, Interaction, Role, Side
from emcomm.populations.meanings import Meanings
from emcomm.populations.stack import Weights

Policy = Callable[[Tensor], Tensor]
"""From `[pairs, features, games]` observations to `[pairs, actions, games]` logits."""
_EXAM_FLOATS = 1 << 22


class Step(NamedTuple):
    """One turn of many games."""

    role: Role
    observation: Tensor
    logits: Tensor
    action: Tensor
    counts: Tensor
    """`[pairs, games]`: false for a turn after EOS, which nobody really takes."""


class PolicyGame(Game[Any]):
    """The rules of a game, with an actor and a critic for each role in place of its networks.

    So the engine examines, records and saves PPO's agents as it does any others.
    """

    def __init__(self, rules: Game[Any], settings: Simulation) -> None:
        super().__init__(rules.settings, {}, rules.device)
        self.rules, self.views = rules, Views(rules)
        self.stimuli, self.turns, self.exams = rules.stimuli, rules.turns, rules.exams
        self.eos, self.listed = rules.eos, rules.listed
        self.players = {role: ActorCritic(self.views, role, settings.ppo) for role in ROLES}
        self.networks = {role: player.layers for role, player in self.players.items()}

    @property
    def activations(self) -> int:
        return sum(self.players[turn.role].activations for turn in self.turns)

    @property
    def describes(self) -> bool:
        return self.rules.describes

    def meanings_of(self, stimuli: Ints) -> Meanings | None:
        return self.rules.meanings_of(stimuli)

    def appearance(self, stimulus: Tensor) -> Tensor:
        return self.rules.appearance(stimulus)

    def deal(self, draws: Draws, games: int) -> Deal:
        return self.rules.deal(draws, games)

    def exam(self, draws: Draws, name: str, games: int) -> Iterable[Deal]:
        """In smaller deals, if a policy has so many actions that they would not fit."""
        at_once = max(self.settings.batch, _EXAM_FLOATS // self.activations)
        for deal in self.rules.exam(draws, name, games):
            for start in range(0, deal.stimulus.shape[1], at_once):
                some = slice(start, start + at_once)
                yield Deal._make(None if part is None else part[..., some] for part in deal)

    def reward(self, deal: Deal, guess: Tensor) -> Tensor:
        return self.rules.reward(deal, guess)

    def upgrade(self, state: Arrays) -> Arrays:
        return formats.upgrade(state)

    def _move_logits(self, logits: Tensor, turn: int) -> Tensor:
        """The logits of a turn's choices, each of which several actions may stand for."""
        (pairs, actions, games), choices = logits.shape, self.turns[turn].choices
        if actions == choices:
            return logits
        rows = -(-actions // choices)
        padded = torch.nn.functional.pad(
            logits, (0, 0, 0, rows * choices - actions), value=-torch.inf
        )
        return padded.view(pairs, rows, choices, games).logsumexp(1)

    def _move(self, action: Tensor, turn: int, is_open: Tensor) -> Tensor:
        """The choice that an action stands for. After EOS, everyone repeats EOS until the guess."""
        if self.eos is not None and turn < len(self.turns) - 1:
            action = action.where(is_open, self.eos)
        return action % self.turns[turn].choices

    def roll_out(
        self, sides: Sequence[Side], policies: Sequence[Policy]
    ) -> tuple[list[Step], Interaction]:
        """Play turn by turn. The speakers come first in both sequences."""
        shown = [self.views.shown(role, side.deal) for role, side in zip(ROLES, sides, strict=True)]
        moves: list[list[Tensor]] = [[], []]
        steps = []
        for turn, (role, _) in enumerate(self.turns):
            mover = ROLES.index(role)
            side = sides[mover]
            observation, is_open = self.views.observe(shown[mover], moves[mover])
            logits = policies[mover](observation)
            if side.training:
                uniform = side.draws.uniform(f"move {turn}", logits.shape[2])
                action = ops.sample(ops.softmax(logits), uniform)
            else:
                action = ops.argmax(self._move_logits(logits, turn))
            is_guess = turn == len(self.turns) - 1
            steps.append(Step(role, observation, logits, action, is_open | is_guess))
            move = self._move(action, turn, is_open)
            moves[mover].append(move)
            if not is_guess:
                moves[1 - mover].append(side.send(move))
        *said, guess = moves[1]
        return steps, Interaction(None, said[0] if len(said) == 1 else torch.stack(said, 1), guess)

    def play(self, speaker: Side, listener: Side) -> Interaction:
        sides = speaker, listener
        policies = [
            partial(self.players[role].logits, side.weights)
            for role, side in zip(ROLES, sides, strict=True)
        ]
        return self.roll_out(sides, policies)[1]

    def _first_moves(self, speaker: Weights, stimuli: Tensor) -> Tensor:
        """`[agents, symbols, positions, stimuli]`: the logits of a speaker's answer to each opening
        question, or of its whole greedy message."""
        asked = stimuli.expand(len(speaker["output"]), -1)
        shown = self.views.shown("speaker", Deal(asked))

        def after(moves: Sequence[Tensor]) -> Tensor:
            observation, _ = self.views.observe(shown, moves)
            logits = self.players["speaker"].logits(speaker, observation)
            return self._move_logits(logits, len(moves))

        first, openings = self.turns[0]
        if first == "listener":
            questions = (torch.full_like(asked, question) for question in range(openings))
            return torch.stack([after([question]) for question in questions], 2)
        positions: list[Tensor] = []
        said: list[Tensor] = []
        while self.turns[len(said)].role == "speaker":
            positions.append(after(said))
            said.append(ops.argmax(positions[-1]))
        return torch.stack(positions, 2)

    def describe(self, speaker: Weights) -> Tensor:
        return self._first_moves(speaker, torch.arange(len(self.stimuli), device=self.device))

    def messages(self, speaker: Weights, stimuli: Tensor) -> Tensor:
        return self._first_moves(speaker, stimuli).argmax(1)

    def interpret(self, listener: Weights) -> Tensor | None:
        if len(self.turns) > 2 or self.views.candidates:
            return None
        each_word = torch.eye(self.turns[0].choices, device=self.device)[None]
        return ops.argmax(self.players["listener"].logits(listener, each_word))
