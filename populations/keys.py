"""Keys for random draws. Each is a hash of seed, purpose, agent and round, never of a worker,
so a run's random state is its seed and its round."""

import zlib
from typing import Any

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Floats, Ints

Keys = npt.NDArray[np.uint64]


def stream(name: str) -> int:
    return zlib.crc32(name.encode())


def fold(keys: Keys, *values: str | int | npt.NDArray[Any]) -> Keys:
    """New keys that depend on the values, by the SplitMix64 step."""
    for value in values:
        count = np.array(stream(value) if isinstance(value, str) else value, np.uint64, ndmin=1)
        keys = keys + (count + 1) * 0x9E3779B97F4A7C15
        keys = (keys ^ (keys >> 30)) * 0xBF58476D1CE4E5B9
        keys = (keys ^ (keys >> 27)) * 0x94D049BB133111EB
        keys ^= keys >> 31
    return keys


def from_seeds(seeds: npt.ArrayLike) -> Keys:
    return fold(np.zeros(1, np.uint64), np.asarray(seeds))


def unit(keys: Keys) -> Floats:
    """A uniform number strictly between 0 and 1 for each key."""
    return ((keys >> 12) + 0.5) * 2.0**-52


def below(keys: Keys, limit: int | Ints) -> Ints:
    """A uniform integer from 0 to `limit - 1` for each key."""
    return (unit(keys) * limit).astype(np.int64)
