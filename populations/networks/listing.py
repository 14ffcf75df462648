"""A network file's edges before they are understood, and what its columns mean."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from emcomm.experiment.arrays import Flags, Floats
from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.user_files import Row

EQUAL = "equal"
"""In place of a column of weights."""
_WEIGHTS = {"weights", "value", "count", "strength", "frequency", "freq"}
_TIMES = {"time", "timestamp", "timeset", "date", "datetime", "start", "end"}
_BOOKKEEPING = {"", "unnamed: 0", "index", "id", "key", "networkx_key", "label", "name"}
_IS_ONE_WAY = {
    "type": {"directed": True, "undirected": False, "mutual": False},
    "directed": {"true": True, "1": True, "false": False, "0": False},
}
NUMBER = re.compile(r"[-+−]?[\d.,]*\d[.,]?([eE][-+]?\d+)?%?")


@dataclass
class Listing:
    """A row for each edge that a file lists, as text."""

    path: Path
    directed: bool | None = None
    """What the file says of all its edges, if anything."""
    labels: dict[str, str] = field(default_factory=dict)
    """The name of each node that the file declares."""
    lines: list[int | None] = field(default_factory=list)
    columns: dict[str, list[str | None]] = field(default_factory=dict)
    """`source`, `target` and any others, in lower case. None where an edge lacks an attribute."""

    def add(self, line: int | None, cells: Mapping[str, str]) -> None:
        for name in cells:
            if name not in self.columns:
                self.columns[name] = [None] * len(self.lines)
        for name, column in self.columns.items():
            column.append(cells.get(name))
        self.lines.append(line)

    def fault(self, edge: int, cause: str) -> EmcommError:
        line = self.lines[edge]
        return EmcommError(f"{self.path}{f', line {line}' if line else ''}: {cause}")

    @property
    def has_times(self) -> bool:
        return any(any(self.columns[name]) for name in _TIMES & self.columns.keys())

    def one_way(self) -> tuple[Flags, bool]:
        """Which edges are one-way, and whether the file says so or that is only the default."""
        for name, meanings in _IS_ONE_WAY.items():
            cells = [(cell or "").lower() for cell in self.columns.get(name, ())]
            if any(cells) and {*cells} <= {*meanings, ""}:
                return np.array([meanings.get(cell, bool(self.directed)) for cell in cells]), True
        return np.full(len(self.lines), bool(self.directed)), self.directed is not None

    def weight_column(self, chosen: str | None) -> str | None:
        """None if edges weigh the same. Asks about numbers that may or may not be weights."""
        others = [name for name in self.columns if name not in ("source", "target")]
        if chosen is not None:
            chosen = chosen.strip().lower()
            if chosen not in (*others, EQUAL):
                advice = suggestion(chosen, [*filter(None, others), EQUAL])
                raise EmcommError(f"society.weights: {self.path} has no {chosen!r}; {advice}")
            return chosen if chosen in others else None
        filled = [name for name in others if any(self.columns[name])]
        if "weight" in filled:
            return "weight"
        likely = [name for name in filled if name in _WEIGHTS]
        if len(likely) == 1:
            return likely[0]
        known = _TIMES | _BOOKKEEPING | _IS_ONE_WAY.keys()
        for name in likely or [name for name in filled if name not in known]:
            if numbers := [cell for cell in self.columns[name] if cell and NUMBER.fullmatch(cell)]:
                raise EmcommError(
                    f"{self.path}: does the column {name!r}, which begins with {numbers[0][:20]}, "
                    f"hold the edges' weights? If so, set society.weights={name}. If it holds "
                    f"something else, such as times, set society.weights={EQUAL}"
                )
        return None

    def weights(self, column: str) -> Floats:
        cells = self.columns[column]
        has_commas = any("," in cell for cell in cells if cell)
        numbers: dict[str | None, float] = {None: 1.0}
        for edge, cell in enumerate(cells):
            if cell is not None and cell not in numbers:
                row = Row(self.path, self.lines[edge] or 1, {column: cell}, has_commas)
                numbers[cell] = row.number(column)
                if numbers[cell] < 0:
                    raise self.fault(edge, f"the weight {numbers[cell]:g} is negative")
        return np.array([numbers[cell] for cell in cells])
