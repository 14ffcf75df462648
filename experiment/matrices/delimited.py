"""A matrix as a spreadsheet, pandas, R or `numpy.savetxt` writes it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.experiment.decoding import LABEL_ENCODINGS
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.matrices.cells import (
    Kind,
    kind_of,
    kind_of_cell,
    read_lists,
    read_numbers,
)
from emcomm.experiment.matrices.columns import Column, Data, choose
from emcomm.experiment.matrices.headers import Line, split_header
from emcomm.experiment.user_files import Row, read_any_script, split_cells

_SEPARATORS = "\t;|, "  # a comma may also be a decimal one, and a space is the last resort
_LINES_SAMPLED = 50
_DECIMAL_COMMA = re.compile(r"(?<![\d,])\d+,\d+(?![\d.,])")
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)


def _separator(sample: list[str]) -> str:
    """The first that sets most lines' numbers apart, or failing that, any number of theirs."""

    def sets_apart(separator: str, share: float) -> bool:
        try:
            rows = [cells for _, cells in split_cells(sample, separator) if len(cells) > 1]
        except csv.Error:
            return False
        numeric = [sum(kind_of_cell(cell) != "text" for cell in row) / len(row) for row in rows]
        return 2 * sum(each > 0 and each >= share for each in numeric) > len(sample)

    choices = [(each, share) for share in (0.5, 0) for each in _SEPARATORS[:-1]] + [(" ", 0)]
    return next((each for each, share in choices if sets_apart(each, share)), "\t")


def read_lines(path: Path, encoding: str | None = None) -> list[Line]:
    """Each line that is not blank, in cells. The numbers tell the separator."""
    lines = io.StringIO(read_any_script(path, encoding, LABEL_ENCODINGS)).readlines()
    sample = [line for line in lines if re.search(r"\d", line)][-_LINES_SAMPLED:]
    try:
        return list(split_cells(lines, _separator(sample)))
    except csv.Error as error:
        raise EmcommError(f"{path}: {error}") from None


def _kinds(lines: list[Line]) -> list[Kind]:
    """Of each column, from the lines of the usual width."""
    rows = [cells for _, cells in lines]
    widths = Counter(len(cells) for cells in rows if cells[0][:1] != "#")
    width = widths.most_common(1)[0][0] if widths else len(rows[-1])
    usual = [cells for cells in rows if len(cells) == width]
    return [kind_of(cells) for cells in zip(*usual[len(usual) > 2 :], strict=True)]


def _require_no_total(path: Path, line: Line, values: Floats) -> None:
    last, above = values[-1, -2:], values[:-1, -2:]
    if len(above) < 2:
        return
    is_sum = np.allclose(last, above.sum(0), 1e-4, 0) and (abs(last) > abs(above).max(0)).any()
    is_mean = _SUMMARY.fullmatch(line[1][0]) and np.allclose(last, above.mean(0), 0.01, 0.01)
    if is_sum or is_mean:
        what = "total" if is_sum else "mean"
        raise Row(path, line[0], {}).fault(f"this is the {what} of the rows above; remove it")


def read_text_matrix(
    path: Path,
    wanted: Sequence[str] | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Data:
    """A row per example. Titles and comments are left out."""
    lines = read_lines(path, encoding)
    kinds = _kinds(lines) if lines else []
    names, rows = split_header(path, lines, kinds, header)
    if not rows:
        raise EmcommError(f"{path}: expected a table of numbers, with a row for each example")
    width = len(kinds)
    needed = 1 + max(place for place, kind in enumerate(kinds) if kind != "text")
    for line, cells in rows:
        if len(cells) < needed or any(cells[width:]):
            raise Row(path, line, {}).fault(f"expected {width} cells, found {len(cells)}")
        cells[:] = cells[:width] + [""] * (width - len(cells))
    by_column = list(zip(*(cells for _, cells in rows), strict=True))
    numeric = (cells for cells, kind in zip(by_column, kinds, strict=True) if kind == "numbers")
    commas = any(_DECIMAL_COMMA.search(" ".join(cells)) for cells in numeric)

    def row_at(place: int) -> Row:
        return Row(path, rows[place][0], {}, commas)

    columns, has_features = [], False
    for place, (kind, own) in enumerate(zip(kinds, by_column, strict=True)):
        title = f"column {place + 1}"
        name = (names[place] if names else "") or title
        if names and not names[place] and any(names[place:]) and not has_features:
            name, kind = "label", "index"  # pandas and R leave the name of an index empty
        has_features = has_features or kind in ("numbers", "lists")
        read = read_lists if kind == "lists" else read_numbers
        if any(own):
            columns.append(Column(name, kind, own, partial(read, title, own, row_at)))
    data = choose(path, columns, wanted)
    _require_no_total(path, rows[-1], data.values)
    return data
