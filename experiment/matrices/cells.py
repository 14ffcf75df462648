"""Numbers as people write them in a table's cells: plain, with a unit, or as a list."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.experiment.user_files import Row

Kind = Literal["numbers", "lists", "index", "text"]
RowAt = Callable[[int], Row]
"""From a row's place to an empty `Row`, which can name its line in a message."""
_NUMBER = r"[-+−]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?%?"
_PLAIN = re.compile(_NUMBER)
_QUANTITY = re.compile(
    rf"(?P<sign>[-+−]?)(?P<currency>[A-Z]{{0,2}}[$€£¥₹]|(?:USD|EUR|GBP|CHF|SEK) )?\s?"
    rf"(?P<number>{_NUMBER})(?<![.,])\s?(?P<unit>(?:[^\W\d_]|[$€£¥₹%‰°/·^])+[23]?\.?)?"
)
_DEBIT = re.compile(r"\(\d[\d.,]*\)")
_BLANK_IN_NUMBER = re.compile(r"(?<=\d)[ '\xa0\u202f](?=\d{3}(?!\d))")
_THOUSANDS = {",": re.compile(r"\d,\d{3}[.,]\d"), ".": re.compile(r"\d\.\d{3}[.,]\d")}
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2,4}|\d{4}\.\d\d?\.\d\d?")
_LIST = re.compile(rf"\[\s*{_NUMBER}[^\[\]]*\]")
_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf"}
_CELLS_SAMPLED = 200


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell)) and not _DATE.fullmatch(cell)


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def kind_of_cell(cell: str) -> Kind:
    if _LIST.fullmatch(cell):
        return "lists"
    is_numeric = _QUANTITY.fullmatch(_BLANK_IN_NUMBER.sub("", cell)) or _DEBIT.fullmatch(cell)
    return "numbers" if is_numeric and not _DATE.fullmatch(cell) else "text"


def kind_of(cells: Sequence[str]) -> Kind:
    """What most cells hold. So one label may be `2008`, and one number may be mistyped."""
    sample = cells[:: -(len(cells) // _CELLS_SAMPLED + 1)]
    given = [cell for cell in sample if not is_missing(cell)]
    given = given or [cell for cell in cells if not is_missing(cell)]
    kinds = Counter(map(kind_of_cell, given))
    units = {found["unit"] for cell in given if (found := _QUANTITY.fullmatch(cell))}
    if not given or len(units) > max(len(given) / 4, 3):  # codes such as `12ab` are no quantities
        return "text"
    return kinds.most_common(1)[0][0]


def _without_unit(name: str, cells: Sequence[str], row_at: RowAt) -> list[str]:
    """All must have the same unit, since none is converted."""
    bare, first = list(cells), None
    for place, cell in enumerate(cells):
        if not (found := _QUANTITY.fullmatch(cell)):
            continue
        unit = found["currency"], found["unit"]
        first = first or (unit, cell)
        if unit != first[0]:
            raise row_at(place).fault(
                f"{name} has {cell[:40]!r} below {first[1][:40]!r}; give all in one unit, or "
                "leave the column out with --columns"
            )
        bare[place] = found["sign"] + found["number"]
    return bare


def _without_grouping(cells: Sequence[str]) -> list[str]:
    """Drops the marks between thousands, where a cell such as `1,234.5` shows which they are."""
    cells = [_BLANK_IN_NUMBER.sub("", cell) for cell in cells]
    for mark, pattern in _THOUSANDS.items():
        if any(map(pattern.search, cells)):
            between = re.compile(rf"(?<=\d){re.escape(mark)}(?=\d{{3}}(?!\d))")
            return [between.sub("", cell) for cell in cells]
    return cells


def read_numbers(name: str, cells: Sequence[str], row_at: RowAt) -> Floats:
    """`[rows, 1]`, all finite."""
    with suppress(ValueError):
        values = np.array(cells, np.float64)
        if np.isfinite(values).all() and not row_at(0).decimal_commas:
            return values[:, None]
    values = np.empty(len(cells))
    for place, cell in enumerate(_without_unit(name, _without_grouping(cells), row_at)):
        row = row_at(place)
        row.cells[name] = cell
        values[place] = row.number(name)
    return values[:, None]


def read_lists(name: str, cells: Sequence[str], row_at: RowAt) -> Floats:
    """`[rows, length]`, from cells such as `[0.1, 0.2]` or `[0.1 0.2]`."""
    rows: list[Floats] = []
    for place, cell in enumerate(cells):
        try:
            rows.append(np.array(cell.strip("[]").replace(",", " ").split(), np.float64))
        except ValueError:
            raise row_at(place).fault(f"{name} {cell[:40]!r} is not a list of numbers") from None
        if len(rows[-1]) != len(rows[0]):
            raise row_at(place).fault(f"{name} has {len(rows[-1])} numbers, not {len(rows[0])}")
    return np.stack(rows)
