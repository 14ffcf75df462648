"""Reads a table of what each portrait shows. Agents never see it; it only explains their words."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import Row, read_rows, read_text

MAX_ATTRIBUTES = 1000
_MOST_CATEGORIES = 20
_IMAGE = {"image": ["image_id", "file", "filename", "file_name", "portrait"]}
_TRUTH = dict.fromkeys(["1", "1.0", "1,0", "+1", "true", "yes", "y"], 1.0)
_TRUTH |= dict.fromkeys(["0", "0.0", "0,0", "-1", "-1.0", "-1,0", "−1", "false", "no", "n"], 0.0)
_UNKNOWN = {"", "na", "n/a", "nan", "?"}


def _celeba_rows(path: Path, lines: Sequence[str]) -> Iterator[Row]:
    """A count, then the attributes' names, then a file name and 1 or -1 for each."""
    header = ["image", *lines[1].split()]
    for number, line in enumerate(lines[2:], 3):
        if cells := line.split():
            row = Row(path, number, dict(zip(header, cells, strict=False)))
            if len(cells) != len(header):
                raise row.fault(f"expected {len(header)} cells, found {len(cells)}")
            yield row


def _rows(path: Path) -> Iterable[Row]:
    text = read_text(path).lstrip()
    if re.match(r"\d+ *\n[^,;\n]+\n\S+\.\w+ +-?1\b", text):
        return _celeba_rows(path, text.split("\n"))
    return read_rows(path, _IMAGE)


def _spelling(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/").casefold())


def _columns(name: str, values: Sequence[str], codes: np.ndarray) -> dict[str, np.ndarray]:
    """One column for a yes-or-no attribute, or one for each of a few categories."""
    known = [value for value in values if value not in _UNKNOWN]
    if all(value in _TRUTH for value in known):
        meanings = {name: [_TRUTH.get(value, np.nan) for value in values]} if known else {}
    elif len(known) <= _MOST_CATEGORIES:
        meanings = {
            f"{name}={category}": [np.nan if v in _UNKNOWN else v == category for v in values]
            for category in sorted(known)
        }
    else:  # an identifier or a measurement
        meanings = {}
    return {title: np.array(meaning, np.float32)[codes] for title, meaning in meanings.items()}


def read_attributes(path: Path, images: Sequence[str]) -> Arrays:
    """1, 0 or NaN for each image and attribute. A row may omit its image's folder or suffix."""
    matches = defaultdict(set)
    for index, image in enumerate(map(_spelling, images)):
        for alias in (image.with_suffix(""), image.name, image.stem):
            matches[str(alias)].add(index)
    matches.update({str(_spelling(image)): {index} for index, image in enumerate(images)})
    codes = defaultdict[str, np.ndarray](lambda: np.zeros(len(images), np.int32))
    values = defaultdict[str, dict[str, int]](lambda: {"": 0})
    listed: set[int] = set()
    for row in _rows(path):
        name = row.cells.pop("image")
        found = matches.get(str(_spelling(name)), set())
        if len(found) != 1:
            raise row.fault(f"{name[:60]!r} matches {len(found) or 'no'} image{'s' * bool(found)}")
        if found <= listed:
            raise row.fault(f"{name[:60]!r} is listed twice")
        if len(row.cells) > MAX_ATTRIBUTES:
            raise row.fault(f"more than the limit of {MAX_ATTRIBUTES} attributes")
        listed |= found
        (index,) = found
        row.cells.pop("", None)  # a spreadsheet's row numbers, or its empty columns
        for column, text in row.cells.items():
            codes[column][index] = values[column].setdefault(text.casefold(), len(values[column]))
    columns: dict[str, np.ndarray] = {}
    for column in codes:
        columns |= _columns(column, list(values[column]), codes[column])
    if not columns:
        raise EmcommError(
            f"{path}: no column holds yes and no, or up to {_MOST_CATEGORIES} categories"
        )
    return {
        "attributes": np.column_stack(list(columns.values())),
        "attribute_names": np.array(list(columns)),
    }
