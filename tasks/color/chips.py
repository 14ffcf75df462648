"""The 330 Munsell chips, in grid order: A0, B0 to B40, ..., I0 to I40, J0."""

import functools
from pathlib import Path

import numpy as np

from emcomm.experiment.arrays import Floats

ROWS = "ABCDEFGHIJ"
COLUMNS = 41
GRID = [(r, c) for r in range(len(ROWS)) for c in range(COLUMNS if 0 < r < len(ROWS) - 1 else 1)]
CELLS = tuple(f"{ROWS[row]}{column}" for row, column in GRID)
SHARPNESS = 0.001
"""Similarity is exp(-SHARPNESS * squared distance in CIELAB)."""
TABLE = Path(__file__).with_name("chips.csv")
"""Written by `munsell.py`."""


@functools.cache
def _columns(first: int) -> Floats:
    values = np.loadtxt(TABLE, delimiter=",", skiprows=1, usecols=range(first, first + 3))
    values.flags.writeable = False
    return values


def cielab() -> Floats:
    """`[330, 3]`, under illuminant C."""
    return _columns(1)


def srgb() -> Floats:
    """`[330, 3]`: display colors from 0 to 1."""
    return _columns(4)


def squared_distances(lab: Floats) -> Floats:
    return np.asarray(np.square(lab[:, None] - lab).sum(-1))


def similarities(lab: Floats) -> Floats:
    return np.exp(-SHARPNESS * squared_distances(lab))
