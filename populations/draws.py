"""A game's randomness."""

import math
from dataclasses import dataclass

from torch import Tensor

from emcomm.populations import ops
from emcomm.populations.keys import stream


@dataclass(frozen=True, slots=True)
class Draws:
    """Random numbers for some pairs in one round, with the pairs on the first axis.

    A draw is a function of its name, so give each purpose its own. Both partners get the same
    numbers, even on different machines.
    """

    keys: Tensor
    community: Tensor
    """`[pairs]`: the speaker's community."""
    round: Tensor
    """A float scalar, for schedules."""

    @property
    def pairs(self) -> int:
        return self.keys.shape[0]

    def uniform(self, name: str, *shape: int) -> Tensor:
        return ops.uniform(self.keys, stream(name), math.prod(shape)).view(self.pairs, *shape)

    def normal(self, name: str, *shape: int) -> Tensor:
        return ops.normal(self.keys, stream(name), math.prod(shape)).view(self.pairs, *shape)

    def integers(self, name: str, limit: int, *shape: int) -> Tensor:
        """Uniform from 0 to `limit - 1`."""
        return (self.uniform(name, *shape) * limit).long().clamp_(max=limit - 1)

    def weighted(self, name: str, cumulative: Tensor, games: int) -> Tensor:
        """`[pairs, games]` indices, given a row of cumulative probabilities per community."""
        return ops.search(cumulative, self.community, self.uniform(name, games))

    def noise(self, name: str, deviation: float) -> ops.Noise | None:
        """Gaussian noise for `ops.softmax` to draw as it goes."""
        return ops.Noise(self.keys, stream(name), deviation) if deviation else None
