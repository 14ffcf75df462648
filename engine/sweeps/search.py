"""Which point to try next. A search is rebuilt from the trial table, so it stores nothing."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from emcomm.engine.sweeps import space
from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.sweeps.points import Point
from emcomm.experiment.settings import Tree
from emcomm.populations import keys

_REPEATS_IN_A_ROW = 1000  # after so many, the space is taken to be used up


class RandomSearch:
    """Crosses the grid with draws of the other settings. A larger budget adds to the same list.

    Tune's own would draw another list for another budget, and needs Ray to be imported.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan, self._tried = plan, set[str]()
        self._drawn = map(self._point, self._draw())
        self.is_finished = False

    def _point(self, values: Tree) -> Point:
        return self._plan.points.of(self._plan.settings.settings | values)

    def _grid_points(self) -> Iterator[Tree]:
        grid = space.grid(self._plan.axes)
        if math.prod(map(len, grid.values())) <= self._plan.budget:
            yield from (dict(zip(grid, v, strict=True)) for v in itertools.product(*grid.values()))
            return
        for number in itertools.count():  # the start of too large a grid would be a biased sample
            yield {name: self._value(name, "grid", number) for name in grid}

    def _value(self, name: str, *draw: str | int) -> Any:
        key = keys.fold(keys.from_seeds(self._plan.settings.seed), name, *draw)
        return self._plan.axes[name].at(float(keys.unit(key)[0]))

    def _draw(self) -> Iterator[Tree]:
        """Each combination of values once."""
        drawn = [name for name in self._plan.axes if name not in space.grid(self._plan.axes)]
        seen, repeats = set[str](), 0
        for number in itertools.count() if drawn else [0]:
            sample = {name: self._value(name, number) for name in drawn}
            for point in self._grid_points():
                if (key := repr(sample | point)) not in seen:
                    seen.add(key)
                    repeats = 0
                    yield sample | point
                elif (repeats := repeats + 1) > _REPEATS_IN_A_ROW + len(seen):
                    return

    def _claim(self, point: Point) -> bool:
        is_new = point.key not in self._tried
        self._tried.add(point.key)
        return is_new

    def remember(self, point: Point, result: Tree | None) -> None:
        """Of an earlier command's trial. One that will run again has no result."""
        self._claim(point)

    def ask(self, trial: int) -> Point | None:
        """An untried point. None if the search is finished, or waits for running trials."""
        point = next(filter(self._claim, self._drawn), None)
        self.is_finished = point is None
        return point

    def observe(self, trial: int, result: Tree) -> None:
        """Of a trial that goes on."""

    def tell(self, trial: int, point: Point, result: Tree | None) -> None:
        """A failed trial has no result."""
