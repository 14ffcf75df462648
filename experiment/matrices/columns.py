"""Which columns of a user's table are features. The others label its rows."""

import fnmatch
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.matrices.cells import Kind

_INDEX_NAME = re.compile(
    r"(.*[_ ])?id|index|idx|row|label|class|unnamed: \d+|level_\d+", re.IGNORECASE
)
_NAMES_LISTED = 8


class Column(NamedTuple):
    name: str
    kind: Kind
    cells: Any
    """As the file has them: a sequence, or a pyarrow array."""
    numbers: Callable[[], npt.NDArray[Any]]
    """Gives `[rows, 1]`, or `[rows, length]` for lists, or names the cell that is no number."""


class Data(NamedTuple):
    """The examples in a file."""

    values: npt.NDArray[Any]
    columns: Sequence[str] = ()
    """Those that the values came from, if the file is a table."""
    labels: Any = None
    """A pyarrow Table of the other columns, if there are any."""


def listed(names: Sequence[str]) -> str:
    if len(names) <= _NAMES_LISTED:
        return ", ".join(names)
    return f"{', '.join(names[: _NAMES_LISTED - 1])}, ..., {names[-1]}"


def _counts_rows(column: Column, is_first: bool) -> bool:
    """Whole numbers under a name such as `id`, or a first column that goes up by one."""
    is_named = bool(_INDEX_NAME.fullmatch(column.name))
    if column.kind != "numbers" or not (is_named or is_first):
        return False
    values = column.numbers()[:, 0].astype(np.float64)
    if is_named:
        return bool((values == values.round()).all())
    return len(values) > 2 and bool((np.diff(values) == 1).all())


def _by_default(path: Path, columns: Sequence[Column]) -> list[int]:
    lists = [place for place, column in enumerate(columns) if column.kind == "lists"]
    if len(lists) > 1:
        names = listed([columns[place].name for place in lists])
        raise EmcommError(f"{path} has several columns of lists ({names}); choose with --columns")
    return lists or [
        place
        for place, column in enumerate(columns)
        if column.kind == "numbers" and not _counts_rows(column, place == 0)
    ]


def _places(path: Path, names: list[str], wanted: str) -> Sequence[int]:
    """Of a name, a number from 1, a range `FIRST:LAST` of either, or a pattern such as `dim_*`."""
    if wanted in names:
        return [names.index(wanted)]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return [int(wanted) - 1]
    pattern = re.compile(fnmatch.translate(wanted), re.IGNORECASE)
    if matching := [place for place, name in enumerate(names) if pattern.match(name)]:
        return matching
    if wanted.count(":") == 1:
        first, last = wanted.split(":")
        start, end = _places(path, names, first or "1"), _places(path, names, last or names[-1])
        if span := range(start[0], end[-1] + 1):
            return span
    hint = suggestion(wanted, names) if len(names) <= _NAMES_LISTED else f"it has {listed(names)}"
    raise EmcommError(f"{path} has no column {wanted[:60]!r}; {hint}")


def distinct(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """The same names, but for an underscore after each that has occurred before."""
    seen, result = set(taken), []
    for name in names:
        while name in seen:
            name += "_"
        seen.add(name)
        result.append(name)
    return result


def choose(path: Path, columns: Sequence[Column], wanted: Sequence[str] | None) -> Data:
    """The `wanted` columns. By default a column of lists, or else all numbers but an index."""
    names = distinct([column.name for column in columns])
    if wanted:
        used = list(dict.fromkeys(place for each in wanted for place in _places(path, names, each)))
    elif not (used := _by_default(path, columns)):
        raise EmcommError(f"{path}: expected a table of numbers, with a row for each example")
    values = np.concatenate([columns[place].numbers() for place in used], 1)
    others = sorted({*range(len(columns))} - {*used})
    labels = pa.table({names[place]: columns[place].cells for place in others}) if others else None
    return Data(values, [names[place] for place in used], labels)
