"""The values that a setting may take in a sweep."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from emcomm.experiment.errors import EmcommError, suggestion

MAX_TRIALS = 10_000
_KINDS = ("grid", "choice", "uniform", "log_uniform")
_SPELLINGS = {"choices": "choice", "loguniform": "log_uniform", "grid_search": "grid"}


@dataclass(frozen=True)
class Values:
    """Every one is tried if they are a grid. Otherwise one is drawn."""

    values: tuple[Any, ...]
    is_grid: bool

    def __contains__(self, value: Any) -> bool:
        return value in self.values

    def at(self, quantile: float) -> Any:
        return self.values[int(quantile * len(self.values))]


@dataclass(frozen=True)
class Range:
    """Both ends are included. It holds whole numbers if its setting does."""

    values: tuple[Any, ...]
    is_logarithmic: bool

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, int | float) and self.values[0] <= value <= self.values[1]

    @property
    def is_whole(self) -> bool:
        return all(isinstance(end, int) for end in self.values)

    def at(self, quantile: float) -> Any:
        low, high = self.values
        end = high + self.is_whole
        value = (
            low * (end / low) ** quantile if self.is_logarithmic else low + (end - low) * quantile
        )
        return min(math.floor(value) if self.is_whole else value, high)


Axis = Values | Range


def is_axis(tree: Mapping[str, Any]) -> bool:
    """As against a group of settings. A misspelt kind counts, so that it can be corrected."""
    return not tree or any(
        difflib.get_close_matches(n, [*_KINDS, *_SPELLINGS], 1, 0.85) for n in tree
    )


def _range(name: str, kind: str, ends: list[Any]) -> Range:
    try:
        low, high = map(float, ends)
    except (ValueError, TypeError, OverflowError):
        raise EmcommError(f"space.{name}: {kind} takes two numbers, [low, high]") from None
    if not -math.inf < low < high < math.inf:
        raise EmcommError(f"space.{name}: the range from {low:g} to {high:g} is empty or endless")
    if kind == "log_uniform" and low <= 0:
        raise EmcommError(f"space.{name}: a log_uniform range must start above 0")
    return Range((low, high), kind == "log_uniform")


def read_axis(name: str, given: Any) -> Axis:
    """A list is a grid. Anything else names its kind: `{uniform = [0, 1]}`."""
    described = given if isinstance(given, Mapping) else {"grid": given}
    (kind, values), *others = described.items()
    if others or not isinstance(values, list | tuple):
        raise EmcommError(
            f"space.{name} should be a list of values, or one of {', '.join(_KINDS)} with a list"
        )
    if (kind := _SPELLINGS.get(kind, kind)) not in _KINDS:
        raise EmcommError(f"space.{name}: unknown kind {kind!r}; {suggestion(kind, _KINDS)}")
    if not 0 < len(values) <= MAX_TRIALS:
        raise EmcommError(f"space.{name} needs from 1 to {MAX_TRIALS:,} values")
    if kind in ("grid", "choice"):
        return Values(tuple(values), kind == "grid")
    return _range(name, kind, list(values))


def grid(axes: Mapping[str, Axis]) -> dict[str, tuple[Any, ...]]:
    return {name: a.values for name, a in axes.items() if isinstance(a, Values) and a.is_grid}
