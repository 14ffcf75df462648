"""Tells a table's rows from its titles, its comments and its header, which may be of numbers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.experiment.matrices.cells import Kind, is_missing, is_number, kind_of_cell
from emcomm.experiment.user_files import Row

Line = tuple[int, list[str]]
"""Its number in the file, and its cells."""
_ROWS_COMPARED = 200
_FEWEST_COMPARED = 10
_LONG_RUN = 8
_YEARS = 1800, 2100


def _numeric(cells: Sequence[str], kinds: Sequence[Kind]) -> list[str]:
    """The cells in the columns that hold numbers."""
    return [cell for cell, kind in zip(cells, kinds, strict=False) if kind != "text"]


def _is_comment(cells: Sequence[str], kinds: Sequence[Kind]) -> bool:
    """A label may start with `#` too, as word pieces, tags and colors do."""
    if not cells[0].startswith("#") or is_missing(cells[0]):
        return False
    return kinds[0] != "text" or not _could_be_a_row(cells, kinds)


def _could_be_a_row(cells: Sequence[str], kinds: Sequence[Kind]) -> bool:
    numeric = _numeric(cells, kinds)
    if len(numeric) < len(_numeric([""] * len(kinds), kinds)) or any(cells[len(kinds) :]):
        return False
    is_all_missing = any(numeric) and all(map(is_missing, numeric))
    return is_all_missing or any(kind_of_cell(cell) != "text" for cell in numeric)


def _values(cells: Sequence[str]) -> list[float]:
    try:
        return [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return []


def _stands_out(table: Floats) -> bool:
    """Whether the first row is in order, as years or wavelengths are, and unlike all the rest."""
    steps = np.diff(table)
    is_ordered = np.asarray((steps > 0).all(1) | (steps < 0).all(1))
    traits: list[Any] = [
        (table == table.round()).all(1),
        ((table >= _YEARS[0]) & (table <= _YEARS[1])).all(1),
        ((table > table[1:].max(0)) | (table < table[1:].min(0))).all(1),
        is_ordered & (table.shape[1] >= _LONG_RUN),
    ]
    is_odd = [bool(trait[0] and not trait[1:].any()) for trait in traits]
    return bool(is_ordered[0] and any(is_odd)) or sum(is_odd) > 1


def _is_header(path: Path, rows: list[Line], kinds: Sequence[Kind]) -> bool:
    """Of a first row that has numbers. Doubt is an error."""
    (line, first), below = rows[0], [cells for _, cells in rows[1:_ROWS_COMPARED]]
    numeric = _numeric(first, kinds)
    words = [cell for cell in numeric if kind_of_cell(cell) == "text" and not is_missing(cell)]
    given = [cell for cell in numeric if cell]
    is_counting = len(given) > 1 and given == [str(n) for n in range(len(given))]
    if is_counting or 2 * len(words) > len(numeric):
        return True
    table = [_values(_numeric(cells, kinds)) for cells in (first, *below)]
    table = [row for row in table if len(row) == len(numeric)] if table[0] else []
    is_odd = len(table) > _FEWEST_COMPARED and len(numeric) > 1 and _stands_out(np.array(table))
    if not first[0] and all(cells[0] for cells in below) and (is_odd or kinds[0] == "text"):
        return True
    if words or is_odd or (not first[0] and below):
        shown = ", ".join(first)[:40]
        raise Row(path, line, {}).fault(f"is this a header ({shown})? Give --header or --no-header")
    return False


def _names(above: list[Line], width: int) -> list[str]:
    """The fullest of the lines that could name the columns. R's has no cell for the row names."""
    candidates = []
    for _, (first, *rest) in above:
        cells = [first.lstrip("# "), *rest] if first != "#" or len(rest) != width else rest
        if width - 1 <= len(cells) <= width or (len(cells) > width and not any(cells[width:])):
            candidates.append(([""] * (width - len(cells)) + cells)[:width])
    fullest = max(reversed(candidates), key=lambda cells: sum(map(bool, cells)), default=[])
    return fullest if any(fullest[1:]) or width == 1 else []


def split_header(
    path: Path, lines: list[Line], kinds: Sequence[Kind], header: bool | None
) -> tuple[list[str], list[Line]]:
    """The columns' names, if there are any, and the rows. `header` settles a doubtful first row."""
    for start, (_, cells) in enumerate(lines):
        is_cut_short = 2 < len(cells) != len(kinds) and all(map(is_number, cells))
        if not _is_comment(cells, kinds) and (_could_be_a_row(cells, kinds) or is_cut_short):
            above = lines[:start]
            break
    else:
        return [], []
    rows = [line for line in lines[len(above) :] if not _is_comment(line[1], kinds)]
    names = _names(above, len(kinds))
    if names and header is False and not above[-1][1][0].startswith("#"):
        raise Row(path, above[-1][0], {}).fault("with --no-header, this should be a row of numbers")
    if not names and (_is_header(path, rows, kinds) if header is None else header):
        return _names(rows[:1], len(kinds)), rows[1:]
    return names, rows
