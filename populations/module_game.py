"""The signalling game for two ordinary modules and a loss, all written for one pair."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from emcomm.experiment.arrays import Arrays, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.populations.candidates import distinct
from emcomm.populations.draws import Draws
from emcomm.populations.game import ROLES, Deal, Game, Interaction, OwnSettings, Side, Turn
from emcomm.populations.meanings import Meanings
from emcomm.populations.modules import copies, require_shape
from emcomm.populations.object_table import ObjectTable
from emcomm.populations.stack import Weights

_LISTED_OBJECTS, _EXAM_GAMES = 1000, 2000


def _reversed(tensor: Tensor) -> Tensor:
    """Between games first and games last, with the pairs staying in front."""
    return tensor.permute(0, *range(tensor.ndim - 1, 0, -1))


class ModuleGame(Game[OwnSettings]):
    """A speaker describes an object, and a listener says which it was.

    A subclass states `objects`, `speaker`, `listener` and `loss`.
    """

    can_be_greedy = True  # `Side.module` is then in evaluation mode

    objects: Any
    """`[objects, attributes]` integers from 0, which agents see as one-hot vectors side by side,
    or `[objects, ...]` floats, which they see as they are."""
    speaker: Any
    """Builds a module from `[games, ...]` objects to `message, logits` and perhaps more tensors.
    The logits are `[games, length, words]`. The message is `[games, length]` integers, or
    `[games, length, words]` floats that carry gradients."""
    listener: Any
    """Builds a module from the message, and any `[games, candidates, ...]` objects, to scores:
    `[games, candidates]`, `[games, objects]` or `[games, attributes, values]`."""
    candidates = 0
    """If set, the listener sees so many different objects, and must point at the speaker's."""
    held_out = 0.0
    """The share of the objects that are never trained on, and give `held_out_reward`."""

    @abstractmethod
    def loss(self, target: Tensor, scores: Tensor, message: Tensor, logits: Tensor) -> Tensor:
        """One pair's loss, as a number or one for each game. `target` holds the right index into
        the last axis of `scores`. Whatever the speaker returned follows."""

    def __init__(self, settings: OwnSettings, inputs: Arrays, device: torch.device) -> None:
        super().__init__(settings, inputs, device)
        self.inputs = inputs
        self._table = table = ObjectTable(self._stated("objects"), device)
        self.stimuli, self.features = table.names, table.looks.flatten(1).T
        self.listed = np.sort(table.shuffled[:_LISTED_OBJECTS])
        self._parts = self._divide_objects()
        self.exams = list(self._parts)
        self.networks = {role: self._stated(role) for role in ROLES}
        newborn = copies(self.architectures["speaker"].newborn())
        message, logits, *_ = self._speak(newborn, table.looks[None, [0, -1]])
        length, self._words = logits.shape[2:]
        self._is_relaxed = message.is_floating_point()
        guess = Turn("listener", self.candidates or len(table))
        self.turns = [*[Turn("speaker", self._words)] * length, guess]

    def _stated(self, name: str) -> Any:
        if not hasattr(self, name):
            raise EmcommError(f"the game {type(self).__name__} lacks {name}")
        return getattr(self, name)

    def _divide_objects(self) -> dict[str, Tensor]:
        """The objects of each exam. Those of `reward` are trained on."""
        if not 0 <= self.held_out < 1:
            raise EmcommError(f"held_out must be a share from 0 to below 1, not {self.held_out}")
        held_out, trained = np.split(
            self._table.shuffled, [round(self.held_out * len(self._table))]
        )
        parts = {"reward": trained} | ({"held_out_reward": held_out} if self.held_out else {})
        needed = max(1, self.candidates)
        for kind, part in zip(("training", "held-out"), parts.values(), strict=False):
            if len(part) < needed:
                raise EmcommError(
                    f"there are {len(part)} {kind} objects, and a game needs {needed}"
                )
        return {
            name: torch.tensor(np.sort(part), device=self.device) for name, part in parts.items()
        }

    def meanings_of(self, stimuli: Ints) -> Meanings:
        return Meanings(self._table.rows[stimuli])

    def _deal(self, draws: Draws, among: Tensor, games: int) -> Deal:
        if not self.candidates:
            return Deal(among[draws.integers("object", len(among), games)])
        shown = among[distinct(draws, "candidates", len(among), self.candidates, games)]
        position = draws.integers("target", self.candidates, 1, games)
        return Deal(shown.gather(1, position)[:, 0], candidates=shown)

    def deal(self, draws: Draws, games: int) -> Deal:
        return self._deal(draws, self._parts["reward"], games)

    def exam(self, draws: Draws, name: str, games: int) -> Iterable[Deal]:
        among, games = self._parts[name], min(games, _EXAM_GAMES)
        if self.candidates or len(among) > games:
            return [self._deal(draws, among, games)]
        return [Deal(among.expand(draws.pairs, -1))]

    def reward(self, deal: Deal, guess: Tensor) -> Tensor:
        return (deal.meant_by(guess) == deal.stimulus).float()

    def _speak(self, speaker: Any, objects: Tensor) -> tuple[Tensor, ...]:
        said, games = speaker(objects), objects.shape[1]
        if not isinstance(said, tuple) or len(said) < 2:
            raise EmcommError(
                "the speaker must return `message, logits`, "
                "of shapes [games, length] and [games, length, words]"
            )
        logits = require_shape(
            said[1], "the speaker's logits", games=games, length=None, words=None
        )
        axes = {"games": games, "length": logits.shape[2]}
        if isinstance(said[0], Tensor) and said[0].is_floating_point():
            axes["words"] = logits.shape[3]
        require_shape(said[0], "the speaker's message", **axes)
        return said

    def _ended(self, symbols: Tensor) -> Tensor:
        """`[pairs, games, length]` symbols, with nothing but EOS after the first EOS."""
        if self.eos is None:
            return symbols
        return symbols.masked_fill((symbols == self.eos).cumsum(2) > 0, self.eos)

    def _listen(self, listener: Side, message: Tensor) -> Tensor:
        module, shown, games = listener.module(), listener.deal.candidates, message.shape[1]
        what = "the listener's scores"
        if shown is not None:
            scores = module(message, self._table.looks[shown.mT])
            return require_shape(scores, what, games=games, candidates=self.candidates)
        scores = module(message)
        if self._table.attributes is None or getattr(scores, "ndim", None) == 3:
            return require_shape(scores, what, games=games, objects=len(self.stimuli))
        attributes = self._table.attributes.shape[1]
        values = len(self.features) // attributes
        return require_shape(scores, what, games=games, attributes=attributes, values=values)

    def _target(self, deal: Deal, scores: Tensor) -> Tensor:
        if deal.candidates is not None:
            return (deal.candidates == deal.stimulus[:, None]).long().argmax(1)
        if self._table.attributes is not None and scores.ndim == 4:
            return self._table.attributes[deal.stimulus]
        return deal.stimulus

    def _guess(self, scores: Tensor) -> Tensor:
        return scores.argmax(2) if scores.ndim == 3 else self._table.likeliest(scores)

    def play(self, speaker: Side, listener: Side) -> Interaction:
        message, *rest = self._speak(speaker.module(), self._table.looks[speaker.deal.stimulus])
        is_relaxed = message.is_floating_point()
        if not speaker.training:
            moves = self._symbols(message).unbind(2)
            symbols = self._ended(torch.stack([speaker.send(move) for move in moves], 2))
            heard = one_hot(symbols, self._words).float() if is_relaxed else symbols
            return Interaction(None, symbols.mT, self._guess(self._listen(listener, heard)))
        heard = speaker.send(message if is_relaxed else self._symbols(message))
        scores = self._listen(listener, heard)
        losses = self.architectures["listener"].pairwise(
            lambda _, *own: self.loss(*own).mean(),
            (self._target(listener.deal, scores), scores, heard, *map(speaker.send, rest)),
            listener.draws.keys,
            name="the loss",
            purpose="loss",
            training=True,
        )
        if not listener.watched:
            return Interaction(losses.sum())
        return Interaction(losses.sum(), self._symbols(heard).mT, self._guess(scores))

    def _symbols(self, message: Tensor) -> Tensor:
        return self._ended(message.argmax(3) if message.is_floating_point() else message.long())

    def logits_for(self, speaker: Weights, stimulus: Tensor) -> Tensor:
        return self._speak(copies(speaker), self._table.looks[stimulus])[1].permute(0, 3, 2, 1)

    def scores_for(self, listener: Weights, message: Tensor, candidates: Tensor | None) -> Tensor:
        heard = one_hot(message.mT, self._words).float() if self._is_relaxed else message.mT
        shape = self._table.looks.shape[1:]
        shown = [] if candidates is None else [torch.unflatten(_reversed(candidates), 3, shape)]
        return _reversed(copies(listener)(heard, *shown))

    def guess_from(self, deal: Deal, scores: Tensor) -> Tensor:
        return self._guess(_reversed(scores))

    def messages(self, speaker: Weights, stimuli: Tensor) -> Tensor:
        return self._symbols(self._speak(copies(speaker), self._table.looks[stimuli][None])[0]).mT
