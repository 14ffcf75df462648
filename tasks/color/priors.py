"""Need priors: how often each chip has to be named."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import Row, read_rows
from emcomm.tasks.color.chips import CELLS, GRID

UNIFORM = np.full(len(CELLS), 1 / len(CELLS))
CELL_PATTERN = r"(?i)([a-j]) ?0*(\d{1,2})"
# Munsell's hues R, YR and Y, and BG, B and PB: four columns each.
_FAVOURED_COLUMNS = {"uniform": range(0), "warm": range(1, 13), "cool": range(21, 33)}
_FAVOUR = 10.0
_INDEX = {cell: index for index, cell in enumerate(CELLS)}


def chip_of(row: Row, column: str) -> int:
    """The index of the chip that a row names by its grid cell."""
    text = row.cells[column]
    match = re.fullmatch(CELL_PATTERN, text)
    if not match or (cell := match[1].upper() + match[2]) not in _INDEX:
        raise row.fault(f"{text[:40]!r} is not a cell of the Munsell grid, such as F17")
    return _INDEX[cell]


def _favouring(columns: Collection[int]) -> Floats:
    weights = np.array([_FAVOUR if column in columns else 1.0 for _, column in GRID])
    return np.asarray(weights / weights.sum())


def read_prior(path: Path) -> Floats:
    """A built-in prior's name, or a CSV of `cell,p` with one row for each chip.

    The weights are scaled to sum to 1.
    """
    if str(path) in _FAVOURED_COLUMNS and not path.is_file():
        return _favouring(_FAVOURED_COLUMNS[str(path)])
    weights, line = np.full(len(CELLS), np.nan), 1
    columns = {"cell": ["chip", "stimulus"], "p": ["probability", "prior", "weight"]}
    for row in read_rows(path, columns, first_cell=CELL_PATTERN):
        chip, weight, line = chip_of(row, "cell"), row.number("p"), row.line
        if weight < 0:
            raise row.fault(f"the weight of {CELLS[chip]} is negative")
        if not np.isnan(weights[chip]):
            raise row.fault(f"{CELLS[chip]} is listed twice")
        weights[chip] = weight
    if missing := [CELLS[chip] for chip in np.flatnonzero(np.isnan(weights))]:
        some = ", ".join(missing[:5]) + (", ..." if len(missing) > 5 else "")
        raise EmcommError(f"{path}, line {line}: ends without {len(missing)} of the chips: {some}")
    if not weights.any():
        raise EmcommError(f"{path}: every weight is zero")
    weights /= weights.max()
    return np.asarray(weights / weights.sum())


def capacity_achieving_prior(encoder: Floats, steps: int = 300) -> Floats:
    """The needs under which an encoder carries the most information, by Blahut and Arimoto.

    Many priors come close to the capacity, so the number of steps is part of the definition.
    """
    negative_entropy = (encoder * np.log(encoder.clip(1e-300))).sum(1)
    prior = np.full(len(encoder), 1 / len(encoder))
    for _ in range(steps):
        prior *= np.exp(negative_entropy - encoder @ np.log((prior @ encoder).clip(1e-300)))
        prior /= prior.sum()
    return prior
