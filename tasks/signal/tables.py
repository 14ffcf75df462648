"""Objects as the rows of a table or an array: attributes, or else feature vectors."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.matrices import read_data
from emcomm.experiment.user_files import Row, split_cells
from emcomm.tasks.signal.listings import Listing
from emcomm.tasks.signal.objects import Array

_SEPARATORS = "\t;|, "
_LINES_SAMPLED = 200
_NAME = re.compile(r"name|id|object|stimulus|word|label|index|unnamed: 0|__index_level_0__|", re.I)
_FREQUENCY = re.compile(r"frequency|freq|count|probability|p", re.I)
_INTEGER = re.compile(r"[-+]?\d{1,18}(\.0*)?")
_FRACTION = re.compile(r"\[.*\]|[-+−]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?|[-+]?[\d.]+[eE]-\d+")


def _described(listing: Listing, columns: Mapping[str, Array]) -> Listing:
    """The listing, with these columns as its names, its frequencies and its attributes."""
    attributes: dict[str, Array] = {}
    for name, column in columns.items():
        if len(blank := np.flatnonzero(column == "")):
            raise listing.fault(blank[0], f"{name or 'the name'} is missing")
        is_unique = len(np.unique(column)) == len(column)
        is_name = _NAME.fullmatch(name) or (listing.features is not None and not attributes)
        if _FREQUENCY.fullmatch(name):
            listing = listing._replace(frequencies=_frequencies(listing, name, column))
        elif is_name and is_unique and len(columns) + (listing.features is not None) > 1:
            listing = listing._replace(names=column.astype(str))
        else:
            attributes[name] = column.astype(str)
    if not attributes:
        if listing.features is None:
            raise EmcommError(f"{listing.path} has no column of attributes")
        return listing
    values = np.column_stack(list(attributes.values()))
    return listing._replace(attributes=values, attribute_names=list(attributes))


def _frequencies(listing: Listing, name: str, column: Array) -> Array:
    lines = range(1, len(column) + 1) if listing.lines is None else listing.lines
    rows = (Row(listing.path, n, {name: str(cell)}) for n, cell in zip(lines, column, strict=True))
    frequencies = np.array([row.number(name) for row in rows])
    if len(wrong := np.flatnonzero(frequencies <= 0)):
        raise listing.fault(wrong[0], f"{name} should be above 0")
    return frequencies


def _as_text(table: pa.Table) -> dict[str, Array]:
    return {
        name: np.array(["" if cell is None else str(cell) for cell in table[name].to_pylist()])
        for name in table.column_names
    }


def read_numbers(path: Path) -> Listing:
    """Feature vectors. An array of whole numbers holds attributes."""
    values, names, labels = read_data(path)
    if values.ndim != 2:
        raise EmcommError(f"{path} has the shape {values.shape}; expected [objects, features]")
    columns = {} if labels is None else _as_text(labels)
    if values.dtype.kind != "f":
        return Listing(path, attributes=values.astype(np.int64))
    for place in reversed(range(len(names))):
        if _FREQUENCY.fullmatch(names[place]) and len(names) > 1:
            columns[names[place]], values = values[:, place], np.delete(values, place, 1)
    return _described(Listing(path, features=values.astype(np.float32)), columns)


def _has_fractions(columns: Mapping[str, Iterable[str]]) -> bool:
    """Whether the table holds measurements, in a column other than that of frequencies."""
    return any(
        any(map(_FRACTION.fullmatch, cells))
        for name, cells in columns.items()
        if not _FREQUENCY.fullmatch(name)
    )


def read_parquet(path: Path) -> Listing:
    try:
        file = pq.ParquetFile(path)
        first = next(file.iter_batches(_LINES_SAMPLED), None)
        if first is None:
            raise EmcommError(f"{path} holds no objects")
        if _has_fractions(_as_text(first)):
            return read_numbers(path)
        return _described(Listing(path), _as_text(file.read()))
    except (pa.ArrowException, OSError) as error:
        raise EmcommError(f"{path}: {str(error).splitlines()[0]}") from None


def _split(path: Path, lines: list[str]) -> list[tuple[int, list[str]]]:
    """By the first separator that most lines have, less comments and empty cells at the end."""
    sample = [line for line in lines[:_LINES_SAMPLED] if line.strip()]
    counts = {each: sum(each in line.strip() for line in sample) for each in _SEPARATORS}
    separator = next((each for each, count in counts.items() if 2 * count > len(sample)), "\t")
    try:
        rows = [row for row in split_cells(lines, separator) if not row[1][0].startswith("# ")]
    except csv.Error as error:
        raise EmcommError(f"{path}: {error}") from None
    for _, cells in rows:
        while not cells[-1]:
            cells.pop()
    return rows


def read_delimited(path: Path, text: str) -> Listing:
    """A header names the attributes. Without one, the values are whole numbers, as in EGG."""
    if not (rows := _split(path, text.splitlines(keepends=True))):
        raise EmcommError(f"{path} holds no objects")
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=widths.__getitem__)  # on a tie, the first line's
    while len(rows[0][1]) != width and not all(map(_INTEGER.fullmatch, rows[0][1])):
        rows.pop(0)  # a title
    has_header = not any(map(_INTEGER.fullmatch, rows[0][1])) or not rows[0][1][0]
    header = rows[0][1] if has_header else [str(n) for n in range(len(rows[0][1]))]
    if any(map(_FRACTION.fullmatch, rows[0][1])):
        return read_numbers(path)
    if not (rows := rows[has_header:]):
        raise EmcommError(f"{path} holds no objects")
    for line, cells in rows:
        if len(cells) != len(header):
            raise Row(path, line, {}).fault(f"expected {len(header)} values, found {len(cells)}")
    if len(set(header)) < len(header):
        raise EmcommError(f"{path}: two columns have the same name")
    columns = dict(zip(header, zip(*(cells for _, cells in rows), strict=True), strict=True))
    if _has_fractions({name: set(cells) for name, cells in columns.items()}):
        return read_numbers(path)
    listing = Listing(path, lines=np.array([line for line, _ in rows]))
    if has_header:
        return _described(listing, {name: np.array(cells) for name, cells in columns.items()})
    for column in columns.values():
        if wrong := {cell for cell in set(column) if not _INTEGER.fullmatch(cell)}:
            row = next(row for row, cell in enumerate(column) if cell in wrong)
            raise listing.fault(row, f"{column[row][:40]!r} is not a whole number")
    return listing._replace(attributes=np.array(list(columns.values()), float).T.astype(np.int64))
