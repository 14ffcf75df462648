"""Writes a table's values as text, and divides a table that is too wide for its page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from emcomm.analysis.report.blocks import Table
from emcomm.analysis.report.glossary import COUNT, SHARE, Measure, Measures, describe
from emcomm.experiment.wording import shown, shown_setting

_MOST_KEYS = 3
_DECIMALS = {COUNT: 1, "%": 1, SHARE: 3, "−1 to 1": 3, "Rand index": 3, "1 or 0": 0}
_NEVER_NEGATIVE = (COUNT, "bits", "symbols", "ratio", "squared input units", "squared code units")
_RANGES = dict.fromkeys(_NEVER_NEGATIVE, (0.0, math.inf))
_RANGES |= {SHARE: (0, 1), "−1 to 1": (-1, 1), "Rand index": (-1, 1)}
_PADDING, _SWATCH = 14, 16
_BOLD, _PLAIN, _SMALL = 9.0, 8.2, 6.1
"""Pixels for a letter, in a wide font."""
_SHORT, _LONGEST_WORD = 14, 28


class Cell(NamedTuple):
    value: str
    interval: str = ""


@dataclass(frozen=True, eq=False)
class Column:
    measure: Measure
    is_number: bool
    cells: list[Cell]

    @property
    def width(self) -> float:
        """About the fewest pixels in which it reads well."""
        heading = _longest_word(self.measure.name)
        values = max((_unbroken(cell.value) for cell in self.cells), default=0)
        intervals = max((len(cell.interval) + 2 for cell in self.cells), default=0)
        return _PADDING + max(_BOLD * heading, _PLAIN * values, _SMALL * intervals)


def wrapping(text: str) -> str:
    """How a text may be broken into lines: `never`, at `spaces`, or `anywhere`."""
    if len(text) <= _SHORT:
        return "never"
    return "spaces" if max(map(len, text.split()), default=0) <= _LONGEST_WORD else "anywhere"


def _longest_word(text: str) -> int:
    return _SHORT if wrapping(text) == "anywhere" else max(map(len, text.split()), default=0)


def _unbroken(text: str) -> int:
    """The letters that need room in one line."""
    return max(min(len(text), _SHORT), _longest_word(text))


def decimals(measure: Measure, values: Sequence[Any]) -> int | None:
    """Counts are whole, and their means need one decimal. None where any scale is possible."""
    known = [float(value) for value in values if not pd.isna(value)]
    is_count = measure.unit == COUNT or (not measure.unit and max(known, default=0) > 1)
    if is_count and all(value.is_integer() for value in known):
        return 0
    return _DECIMALS.get(measure.unit)


def cell(value: Any, low: Any, high: Any, places: int | None, unit: str) -> Cell:
    """An interval is cut to the values that are possible, which loses none of its coverage."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return Cell("")
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if pd.isna(low) or low == high:
        return Cell(shown(value, places))
    least, most = _RANGES.get(unit, (-math.inf, math.inf))
    if least <= value <= most:
        low, high = max(low, float(least)), min(high, float(most))
    ends = (shown(end, 1 if places == 0 else places) for end in (low, high))
    return Cell(shown(value, places), " to ".join(ends))


def _column(rows: pd.DataFrame, name: str, own: Measures) -> Column:
    values, is_number = rows[name].tolist(), rows[name].dtype.kind in "iuf"
    measure = describe(name, own)
    places = decimals(measure, values) if is_number else None
    lows, highs = (rows.get(f"{name}_{end}", [None] * len(rows)) for end in ("low", "high"))
    cells = [cell(*each, places, measure.unit) for each in zip(values, lows, highs, strict=True)]
    return Column(measure, is_number, cells)


def columns(table: Table, own: Measures, most_rows: int | None = None) -> list[Column]:
    rows, found = table.rows.rename(columns=str)[:most_rows], []
    ends = {f"{name}_{end}" for name in rows for end in ("low", "high")}
    for name in (name for name in rows if name not in ends):
        if name in table.settings:
            values = (None if value is pd.NA else value for value in rows[name].tolist())
            found.append(Column(Measure(name), False, [Cell(shown_setting(v)) for v in values]))
        elif rows[name].notna().any():
            found.append(_column(rows, name, own))
    return found


def _keys(every: Sequence[Column]) -> list[Column]:
    """The first few columns that it takes to tell the rows apart."""
    keys, kinds = list[Column](), 1
    for column in every[:_MOST_KEYS]:
        rows = set(zip(*(each.cells for each in (*keys, column)), strict=True))
        if len(rows) > kinds and not any(cell.interval for cell in column.cells):
            keys, kinds = [*keys, column], len(rows)
    return keys


def divide(every: Sequence[Column], pixels: int) -> list[list[Column]]:
    """Tables that fit in so many pixels and together have every column. Each repeats the keys."""
    keys, parts = _keys(every), list[list[Column]]([[]])
    for column in every:
        is_full = _SWATCH + sum(each.width for each in (*parts[-1], column)) > pixels
        if is_full and column not in keys and any(each not in keys for each in parts[-1]):
            parts.append(keys.copy())
        if column not in parts[-1]:
            parts[-1].append(column)
    return parts
