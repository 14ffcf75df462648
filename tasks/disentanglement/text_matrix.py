"""A matrix as a spreadsheet, pandas or `numpy.savetxt` writes it."""

import csv
import io
import logging
import re
from pathlib import Path

import numpy as np
import numpy.typing as npt

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import Row, read_text, split_cells

_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?%?")
_SEPARATORS = "\t;|, "  # a comma may also be a decimal one, and a space is the last resort
_LINES_SAMPLED = 50
_log = logging.getLogger("emcomm")
Lines = list[tuple[int, list[str]]]


def _separator(sample: list[str]) -> str:
    """The one that sets the most lines' numbers apart."""

    def tidy_lines(separator: str) -> int:
        rows = (cells for _, cells in split_cells(sample, separator) if len(cells) > 1)
        return sum(2 * sum(map(_is_number, cells)) >= len(cells) for cells in rows)

    return max(_SEPARATORS, key=lambda separator: 2 * tidy_lines(separator) > len(sample))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _numeric_columns(rows: Lines) -> list[int]:
    sample = [cells for _, cells in rows[-_LINES_SAMPLED:]]
    return [
        column
        for column in range(max(map(len, sample), default=0))
        if any(column < len(cells) and _is_number(cells[column]) for cells in sample)
    ]


def _below_header(rows: Lines, columns: list[int]) -> Lines:
    """Titles and names hold no number where the data does, or else count the columns."""
    for start, (_, cells) in enumerate(rows):
        numbers = [cells[c] for c in columns if c < len(cells) and _is_number(cells[c])]
        counts = len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]
        if numbers and not counts:
            return rows[start:]
    return []


def _numbers(path: Path, rows: Lines, columns: list[int], commas: bool) -> npt.NDArray[np.float64]:
    matrix, width = np.empty((len(rows), len(columns))), len(rows[0][1])
    for values, (line, cells) in zip(matrix, rows, strict=True):
        if len(cells) <= columns[-1] or any(cells[width:]):
            raise Row(path, line, {}).fault(f"expected {width} cells, found {len(cells)}")
        try:
            values[:] = [float(cells[column]) for column in columns]
        except ValueError:
            values[:] = np.nan
        if commas or not np.isfinite(values).all():
            row = Row(path, line, {f"column {c + 1}": cells[c] for c in columns}, commas)
            values[:] = [row.number(name) for name in row.cells]
    return matrix


def _is_total(last: npt.NDArray[np.float64], above: npt.NDArray[np.float64]) -> bool:
    return np.allclose(last, above.sum(0), 1e-4, 0) and bool((abs(last) > abs(above).max(0)).any())


def read_text_matrix(path: Path) -> npt.NDArray[np.float64]:
    """A row per example. Titles, a header, columns of text and row numbers are left out."""
    lines = io.StringIO(read_text(path)).readlines()
    try:
        sample = [line for line in lines if re.search(r"\d", line)][-_LINES_SAMPLED:]
        rows = [row for row in split_cells(lines, _separator(sample)) if row[1][0][:1] != "#"]
    except csv.Error as error:
        raise EmcommError(f"{path}: {error}") from None
    columns = _numeric_columns(rows)
    if not (rows := _below_header(rows, columns)):
        raise EmcommError(f"{path}: expected a table of numbers, with a row for each example")
    commas = any("," in cell and _is_number(cell) for _, cells in rows for cell in cells)
    matrix = _numbers(path, rows, columns, commas)
    if len(rows) > 2 and _is_total(matrix[-1, -2:], matrix[:-1, -2:]):
        raise Row(path, rows[-1][0], {}).fault("this is the total of the rows above; remove it")
    if len(rows) > 2 and (np.diff(matrix[:, 0]) == 1).all():
        matrix, columns = matrix[:, 1:], columns[1:]
    if left_out := [c + 1 for c, cell in enumerate(rows[0][1]) if cell and c not in columns]:
        _log.warning("%s: leaving out text or row numbers, in the columns %s", path, left_out)
    return matrix
