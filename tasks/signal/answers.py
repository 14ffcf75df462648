"""What a listener makes of its thoughts, `[pairs, width, steps, games]`, in each task."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from emcomm.populations import keys, ops
from emcomm.populations.game import Deal
from emcomm.populations.sequences import Heard
from emcomm.populations.stack import Weights, layer
from emcomm.tasks.signal.objects import TRAINED, Objects


class Answer(NamedTuple):
    losses: Tensor
    """`[pairs, steps, games]`: the cross-entropy, for each of the listener's thoughts."""
    guess: Tensor | None = None
    """`[pairs, games]`, after the whole message. It is made only if it is wanted."""
    scores: dict[str, Tensor] | None = None


class Reconstruction:
    """A linear layer gives the logits of each attribute's values."""

    def __init__(self, objects: Objects, values: int, width: int, device: torch.device) -> None:
        assert objects.attributes is not None
        attributes = objects.attributes.shape[1]
        self._values, self._attributes = values, torch.tensor(objects.attributes, device=device)
        self.parameters = {"answer": layer(width, values * attributes)}
        self.activations = 2 * values * attributes
        self.choices = len(objects)
        self._is_complete = len(objects) == values**attributes
        if not self._is_complete:
            self.choices += 1  # the values guessed may be those of no object
        # Objects are found by a hash of their values, which fits 64 bits however many there are.
        factors = keys.from_seeds(np.arange(attributes)).view(np.int64) | 1
        self._factors = torch.tensor(factors, device=device)[:, None]
        self._hashes, self._objects = self._hash(self._attributes.T[None].long())[0].sort(
            stable=True
        )
        is_taught = np.zeros((attributes, values), np.float32)
        is_taught[np.arange(attributes), objects.attributes[objects.parts == TRAINED]] = 1
        self._is_taught = torch.tensor(is_taught, device=device)

    def _hash(self, values: Tensor) -> Tensor:
        return (values * self._factors).sum(1)

    def _object_with(self, values: Tensor, target: Tensor) -> Tensor:
        """Objects that differ only in their features have the same values: the target is one."""
        hashes = self._hash(values)
        place = torch.searchsorted(self._hashes, hashes).clamp_(max=len(self._hashes) - 1)
        found = self._objects[place].where(self._hashes[place] == hashes, len(self._hashes))
        return target.where((values == self._attributes[target].mT).all(1), found)

    def logits(self, weights: Weights, thoughts: Tensor, candidates: Tensor | None) -> Tensor:
        """`[pairs, values, attributes, steps, games]`."""
        logits = ops.linear(weights["answer"], thoughts.flatten(2))
        return logits.view(
            len(logits), self._values, self._attributes.shape[1], *thoughts.shape[2:]
        )

    def guess_from(self, deal: Deal, logits: Tensor) -> Tensor:
        return self._object_with(logits.argmax(1), deal.stimulus)

    def answer(self, weights: Weights, deal: Deal, heard: Heard, guesses: bool) -> Answer:
        steps = heard.thoughts.shape[2]
        truth = self._attributes[deal.stimulus].mT.long()  # [pairs, attributes, games]
        pairs, attributes, _ = truth.shape
        logits = self.logits(weights, heard.thoughts, None)
        log_probs, _ = ops.choice_terms(logits, truth[:, :, None].expand(-1, -1, steps, -1))
        losses = log_probs.sum(1) / -attributes
        if not guesses:
            return Answer(losses)
        values = heard.at_end(ops.argmax(logits.flatten(2)).view(log_probs.shape))
        # Nobody can name a value that never came up in training, so those do not count here.
        counts = self._is_taught.expand(pairs, -1, -1).gather(2, truth)
        right = ((values == truth) * counts).sum(1) / counts.sum(1).clamp(min=1)
        return Answer(
            losses, self._object_with(values, deal.stimulus), {"attribute_accuracy": right}
        )


class Discrimination:
    """A candidate x scores tanh(Wx + b) · thought."""

    def __init__(
        self, appearance: Callable[[Tensor], Tensor], features: int, candidates: int, width: int
    ) -> None:
        self._appearance, self.choices = appearance, candidates
        self.parameters = {"candidate": layer(features, width)}
        self.activations = candidates * (features + 3 * width)

    def logits(self, weights: Weights, thoughts: Tensor, candidates: Tensor | None) -> Tensor:
        """`[pairs, candidates, steps, games]`, from `[pairs, features, candidates, games]`."""
        assert candidates is not None
        codes = ops.linear(weights["candidate"], candidates.flatten(2), "tanh")
        codes = torch.unflatten(codes, 2, candidates.shape[2:])
        return (codes[:, :, :, None] * thoughts[:, :, None]).sum(1)

    def guess_from(self, deal: Deal, logits: Tensor) -> Tensor:
        return logits.argmax(1)

    def _scores(self, weights: Weights, candidates: Tensor, thoughts: Tensor) -> Tensor:
        looks = torch.unflatten(self._appearance(candidates.flatten(1)), 2, candidates.shape[1:])
        return self.logits(weights, thoughts, looks)

    def answer(self, weights: Weights, deal: Deal, heard: Heard, guesses: bool) -> Answer:
        assert deal.candidates is not None
        scores = self._scores(weights, deal.candidates, heard.thoughts)
        # Where the target stands twice, either place is right.
        is_wrong = (deal.candidates != deal.stimulus[:, None])[:, :, None]
        place = ops.argmax((~is_wrong[:, :, 0]).float())[:, None].expand(-1, scores.shape[2], -1)
        copies = self.choices - is_wrong.sum(1)
        losses = -ops.choice_terms(scores, place)[0] - copies.log()
        if not guesses:
            return Answer(losses)
        return Answer(losses, heard.at_end(ops.argmax(scores.flatten(2)).view(losses.shape)))


class BatchDiscrimination(Discrimination):
    """All games have the same candidates, so each is encoded once."""

    def __init__(
        self, appearance: Callable[[Tensor], Tensor], features: int, candidates: int, width: int
    ) -> None:
        super().__init__(appearance, features, candidates, width)
        self.activations = 5 * candidates + features + 3 * width

    def _scores(self, weights: Weights, candidates: Tensor, thoughts: Tensor) -> Tensor:
        codes = ops.linear(weights["candidate"], self._appearance(candidates[:, :, 0]), "tanh")
        scores = ops.linear(pad(codes.mT, (0, 1)), thoughts.flatten(2))
        return torch.unflatten(scores, 2, thoughts.shape[2:])
