"""Births and deaths."""

from typing import Literal

import numpy as np

from emcomm.experiment.arrays import Ints
from emcomm.populations import keys
from emcomm.populations.keys import Keys

Lifetimes = Literal["random", "fixed", "generations"]
NEVER = 2**62


class Lives:
    """Who holds each seat. An agent plays the rounds from `born` up to, but not, `dies`."""

    def __init__(self, seat_keys: Keys, lifespan: int | None, lifetimes: Lifetimes) -> None:
        self._seat_keys, self._lifespan, self._lifetimes = seat_keys, lifespan, lifetimes
        seats = np.arange(len(seat_keys))
        self.generation, self.born = np.zeros_like(seats), np.zeros_like(seats)
        self.dies = 1 + self._draw_lifetimes(seats)  # the founders' first round is 1

    def keys(self, seats: Ints) -> Keys:
        return keys.fold(self._seat_keys[seats], self.generation[seats])

    def _draw_lifetimes(self, seats: Ints) -> Ints:
        lifespan = self._lifespan or NEVER
        if self._lifespan in (None, 1) or self._lifetimes == "generations":
            return np.full(len(seats), lifespan)
        draws = keys.fold(self.keys(seats), "lifetime")
        if self._lifetimes == "fixed":
            return np.where(self.generation[seats] == 0, 1 + keys.below(draws, lifespan), lifespan)
        lifetimes: Ints = np.ceil(np.log(keys.unit(draws)) / np.log1p(-1 / lifespan)).astype(
            np.int64
        )
        return lifetimes

    def dying(self, round: int) -> Ints:
        """The seats whose agents do not live to play that round."""
        return np.flatnonzero(self.dies <= round)

    def replace(self, seats: Ints) -> None:
        self.generation[seats] += 1
        self.born[seats] = self.dies[seats]
        self.dies[seats] += self._draw_lifetimes(seats)
