"""The signalling game for two ordinary modules and a loss, all written for one pair."""

from abc import abstractmethod
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from emcomm.experiment.arrays import Arrays, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.populations.candidates import distinct
from emcomm.populations.draws import Draws
from emcomm.populations.game import ROLES, Deal, Game, GameSettings, Interaction, Side, Turn
from emcomm.populations.meanings import Meanings
from emcomm.populations.modules import copies, require_shape
from emcomm.populations.stack import Weights

OwnSettings = TypeVar("OwnSettings", bound=GameSettings)


class ModuleGame(Game[OwnSettings]):
    """A speaker describes an object, and a listener says which it was.

    A subclass states `objects`, `speaker`, `listener` and `loss`.
    """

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

    @abstractmethod
    def loss(self, target: Tensor, scores: Tensor, message: Tensor, logits: Tensor) -> Tensor:
        """One pair's loss, as a number or one for each game. `target` holds the right index into
        the last axis of `scores`. Whatever the speaker returned follows."""

    def __init__(self, settings: OwnSettings, inputs: Arrays, device: torch.device) -> None:
        super().__init__(settings, inputs, device)
        self.inputs = inputs
        self._read_objects()
        self.networks = {role: self._stated(role) for role in ROLES}
        speaker = copies(self.architectures["speaker"].newborn())
        first = self._looks[None, :1].expand(1, 2, *self._looks.shape[1:])
        _, self._length, self._words = self._speak(speaker, first)[1].shape[1:]
        self.turns = [Turn("speaker", self._words)] * self._length
        self.turns.append(Turn("listener", self.candidates or len(self.stimuli)))

    def _stated(self, name: str) -> Any:
        if not hasattr(self, name):
            raise EmcommError(f"the game {type(self).__name__} lacks {name}")
        return getattr(self, name)

    def _read_objects(self) -> None:
        objects = torch.asarray(self._stated("objects"), device="cpu", copy=True)
        if objects.ndim < 2 or not objects.numel():
            found = list(objects.shape)
            raise EmcommError(f"objects must be of shape [objects, attributes], not {found}")
        if not 0 <= self.candidates <= len(objects):
            raise EmcommError(f"{len(objects)} objects cannot give {self.candidates} candidates")
        self._table = objects.flatten(1)
        self.stimuli = [str(number) for number in range(len(objects))]
        if objects.is_floating_point():
            self._attributes, looks = None, objects.float()
        else:
            if objects.min() < 0 or len(self._table.unique(dim=0)) < len(objects):
                raise EmcommError("objects' attributes must count from 0, and no two may be alike")
            self.stimuli = ["-".join(map(str, values)) for values in self._table.tolist()]
            self._attributes = self._table.long().to(self.device)
            looks = one_hot(self._table.long()).flatten(1).float()
        self._looks = looks.to(self.device)
        self.features = self._looks.flatten(1).T

    def meanings_of(self, stimuli: Ints) -> Meanings:
        return Meanings(self._table.numpy()[stimuli])

    def deal(self, draws: Draws, games: int) -> Deal:
        if not self.candidates:
            return Deal(draws.integers("object", len(self.stimuli), games))
        shown = distinct(draws, "candidates", len(self.stimuli), self.candidates, games)
        position = draws.integers("target", self.candidates, 1, games)
        return Deal(shown.gather(1, position)[:, 0], candidates=shown)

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
            scores = module(message, self._looks[shown.mT])
            return require_shape(scores, what, games=games, candidates=self.candidates)
        scores = module(message)
        if self._attributes is None or getattr(scores, "ndim", None) == 3:
            return require_shape(scores, what, games=games, objects=len(self.stimuli))
        attributes = self._attributes.shape[1]
        values = len(self.features) // attributes
        return require_shape(scores, what, games=games, attributes=attributes, values=values)

    def _target(self, deal: Deal, scores: Tensor) -> Tensor:
        if deal.candidates is not None:
            return (deal.candidates == deal.stimulus[:, None]).long().argmax(1)
        if self._attributes is not None and scores.ndim == 4:
            return self._attributes[deal.stimulus]
        return deal.stimulus

    def _guess(self, scores: Tensor) -> Tensor:
        if scores.ndim == 3:
            return scores.argmax(2)
        # The object whose values have the highest scores in sum.
        at_once = max(1, (1 << 22) // len(self.stimuli))
        parts = scores.detach().flatten(0, 1).flatten(1).split(at_once)
        return torch.cat([(part @ self.features).argmax(1) for part in parts]).view(
            scores.shape[:2]
        )

    def play(self, speaker: Side, listener: Side) -> Interaction:
        message, *rest = self._speak(speaker.module(), self._looks[speaker.deal.stimulus])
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

    def describe(self, speaker: Weights) -> Tensor:
        return self._speak(copies(speaker), self._looks[None])[1].permute(0, 3, 2, 1)

    def messages(self, speaker: Weights, stimuli: Tensor) -> Tensor:
        return self._symbols(self._speak(copies(speaker), self._looks[stimuli][None])[0]).mT
