"""Objects as the rows of a table or an array: attributes, or else feature vectors."""

import csv
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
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
_NAME = re.compile(
    r"name|id|item|object|stimulus|word|label|index|unnamed: 0|__index_level_0__|", re.I
)
_FREQUENCY = re.compile(r"frequency|freq|count|probability|p", re.I)
_WHOLE = re.compile(r"[-+]?(\d{1,15}(\.0*)?|\d\.\d+[eE]\+0\d)")  # the second is `numpy.savetxt`'s
_FRACTION = re.compile(r"\[.*\]|[-+−]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?|[-+]?[\d.]+[eE]-\d+")
_FEW_VECTORS = 0.9

_log = logging.getLogger("emcomm")


def _is_whole(cell: str) -> bool:
    return bool(_WHOLE.fullmatch(cell)) and float(cell).is_integer()


def _is_fraction(cell: str) -> bool:
    return bool(_FRACTION.fullmatch(cell)) and not _is_whole(cell)


def _values(listing: Listing, name: str, column: Array) -> Array:
    """An attribute's cells, with one spelling for 1 and 1.0, and for each accented letter."""
    cells, which = np.unique(column.astype(str), return_inverse=True)
    values = [
        str(int(float(cell))) if "." in cell and _is_whole(cell) else cell
        for cell in (unicodedata.normalize("NFC", cell) for cell in cells.tolist())
    ]
    spellings: dict[str, str] = {}
    for value in values:
        if len(value) > 1 and (other := spellings.setdefault(value.casefold(), value)) != value:
            _log.warning("%s: %r and %r are two values of %s", listing.path, other, value, name)
            break
    return np.asarray(np.array(values)[which])


def _count_different(rows: Array) -> int:
    return len(np.unique(rows, axis=0))


def _require_one_frequency_each(listing: Listing, name: str) -> None:
    """Rows that differ only in a column such as `count` show that it may be an attribute."""
    assert listing.frequencies is not None
    _, firsts, which = np.unique(listing.rows, axis=0, return_index=True, return_inverse=True)
    if len(wrong := np.flatnonzero(listing.frequencies != listing.frequencies[firsts[which]])):
        raise listing.fault(
            wrong[0],
            f"this object is listed before with another {name}. If {name} is an attribute, rename "
            "the column; if it says how often an object comes up, list each object once",
        )


def _described(listing: Listing, columns: Mapping[str, Array]) -> Listing:
    """The listing, with these columns as its names, its frequencies and its attributes."""
    attributes: dict[str, Array] = {}
    frequency = None
    for name, column in columns.items():
        if len(blank := np.flatnonzero(column == "")):
            raise listing.fault(blank[0], f"{name or 'the name'} is missing")
        is_unique = len(np.unique(column)) == len(column)
        is_name = _NAME.fullmatch(name) or (listing.features is not None and not attributes)
        if _FREQUENCY.fullmatch(name):
            frequency = name
            listing = listing._replace(frequencies=_frequencies(listing, name, column))
        elif is_name and is_unique and len(columns) + (listing.features is not None) > 1:
            listing = listing._replace(names=column.astype(str))
        else:
            attributes[name] = _values(listing, name, column)
    if not attributes:
        if listing.features is None:
            raise EmcommError(f"{listing.path} has no column of attributes")
        return listing
    values = np.column_stack(list(attributes.values()))
    listing = listing._replace(attributes=values, attribute_names=list(attributes))
    if frequency and listing.features is None and listing.names is None:
        _require_one_frequency_each(listing, frequency)
    return listing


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
    if len(wrong := np.flatnonzero((np.abs(values) > np.finfo(np.float32).max).any(1))):
        raise Listing(path).fault(wrong[0], "a feature is too large for 32-bit floats")
    return _described(Listing(path, features=values.astype(np.float32)), columns)


def _tells_objects_apart(listing: Listing) -> bool:
    """Numbers such as the sizes 0.5 and 1.5 are no feature vectors if they are the same for
    objects that the other columns tell apart: agents who saw only them would miss the rest."""
    if listing.features is None or listing.attributes is None:
        return True
    vectors = np.unique(listing.features, axis=0, return_inverse=True)[1]
    objects = _count_different(np.column_stack([vectors.astype(str), listing.attributes]))
    return bool(vectors.max() + 1 > _FEW_VECTORS * objects)


def _has_fractions(columns: Mapping[str, Iterable[str]]) -> bool:
    """Whether the table holds measurements, in a column other than that of frequencies."""
    return any(
        any(map(_is_fraction, cells))
        for name, cells in columns.items()
        if not _FREQUENCY.fullmatch(name)
    )


def read_parquet(path: Path) -> Listing:
    try:
        file = pq.ParquetFile(path)
        first = next(file.iter_batches(_LINES_SAMPLED), None)
        if first is None:
            raise EmcommError(f"{path} holds no objects")
        if _has_fractions(_as_text(first)) and _tells_objects_apart(vectors := read_numbers(path)):
            return vectors
        return _described(Listing(path), _as_text(file.read()))
    except (pa.ArrowException, OSError) as error:
        raise EmcommError(f"{path}: {str(error).splitlines()[0]}") from None


def _separator(lines: list[str]) -> str:
    """The first that most lines have. Below a header of one word, blanks belong to the values."""
    sample = [line.strip() for line in lines[:_LINES_SAMPLED] if line.strip()]
    counts = {each: sum(each in line for line in sample) for each in _SEPARATORS}
    separator = next((each for each, count in counts.items() if 2 * count > len(sample)), "\t")
    if separator == " " and " " not in sample[0] and not all(map(_is_whole, sample[-1].split())):
        return "\t"
    return separator


def _split(path: Path, lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """Each line's number and cells, less the empty cells at its end."""
    try:
        rows = list(split_cells(lines, separator))
    except csv.Error as error:
        raise EmcommError(f"{path}: {error}") from None
    for _, cells in rows:
        while not cells[-1]:
            cells.pop()
    return rows


def _looks_like_an_object(header: Sequence[str], columns: Mapping[str, Sequence[str]]) -> bool:
    return any(
        name in columns[name] or (name and all(map(_is_whole, name.split())))
        for name in header
        if header[0]  # pandas leaves its index unnamed, and may number the other columns
    )


def read_delimited(path: Path, text: str) -> Listing:
    """A header names the attributes. Without one, the values are whole numbers, as in EGG."""
    lines = ["\n" if line.startswith("# ") else line for line in text.splitlines(keepends=True)]
    separator = _separator(lines)
    if not (rows := _split(path, lines, separator)):
        raise EmcommError(f"{path} holds no objects")
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=widths.__getitem__)  # on a tie, the first line's
    while len(rows[0][1]) != width and not all(map(_is_whole, rows[0][1])):
        rows.pop(0)  # a title
    has_header = not any(map(_is_whole, rows[0][1])) or not rows[0][1][0]
    header = rows[0][1] if has_header else [str(n) for n in range(len(rows[0][1]))]
    if any(map(_is_fraction, rows[0][1])):
        return read_numbers(path)
    top_line, top_cells = rows[0]
    if not (rows := rows[has_header:]):
        raise EmcommError(f"{path} holds no objects")
    for line, cells in rows:
        if len(cells) != len(header):
            raise Row(path, line, {}).fault(f"expected {len(header)} values, found {len(cells)}")
    if len(set(header)) < len(header):
        raise EmcommError(f"{path}: two columns have the same name")
    columns = dict(zip(header, zip(*(cells for _, cells in rows), strict=True), strict=True))
    has_fractions = _has_fractions({name: set(cells) for name, cells in columns.items()})
    if has_fractions and _tells_objects_apart(vectors := read_numbers(path)):
        return vectors
    if has_header:
        is_unclear = _looks_like_an_object(header, columns)
    else:  # pandas numbers the columns of an array
        is_unclear = separator == "," and top_cells == header
    if is_unclear:
        raise Row(path, top_line, {}).fault(
            "is this a header or an object? Begin the file with a name for each column"
        )
    listing = Listing(path, lines=np.array([line for line, _ in rows]))
    if has_header:
        return _described(listing, {name: np.array(cells) for name, cells in columns.items()})
    for column in columns.values():
        if wrong := {cell for cell in set(column) if not _is_whole(cell)}:
            row = next(row for row, cell in enumerate(column) if cell in wrong)
            raise listing.fault(row, f"{column[row][:40]!r} is not a whole number")
    return listing._replace(attributes=np.array(list(columns.values()), float).T.astype(np.int64))
