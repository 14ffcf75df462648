"""Which point to try next. A search is rebuilt from the trial table, so it keeps no state."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from emcomm.engine.sweeps import space
from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.sweeps.space import Axis, Range
from emcomm.experiment.settings import Tree
from emcomm.populations import keys

_REPEATS_IN_A_ROW = 1000  # after so many, the space is taken to be used up


class RandomSearch:
    """Crosses the grid with draws of the other settings. A larger budget adds to the same list."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._tried = plan, set[str]()
        self._points = self._draw()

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
        drawn = [name for name in self._plan.axes if name not in space.grid(self._plan.axes)]
        for number in itertools.count() if drawn else [0]:
            sample = {name: self._value(name, number) for name in drawn}
            yield from (sample | point for point in self._grid_points())

    def _key(self, point: Tree) -> str:
        return repr([point.get(name) for name in self._plan.axes])

    def _claim(self, point: Tree) -> bool:
        is_new = (key := self._key(point)) not in self._tried
        self._tried.add(key)
        return is_new

    def remember(self, point: Tree) -> None:
        """Of an earlier command's trial."""
        self._claim(point)

    def ask(self) -> Tree | None:
        patience = _REPEATS_IN_A_ROW + len(self._tried)
        return next(filter(self._claim, itertools.islice(self._points, patience)), None)

    def tell(self, point: Tree, score: float | None) -> None:
        """Higher is better. A failed trial has none."""


class OptunaSearch(RandomSearch):
    """Optuna's tree-structured Parzen estimator. To it, a grid is one more choice."""

    def __init__(self, plan: Plan) -> None:
        import optuna

        super().__init__(plan)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._optuna, self._asked = optuna, dict[str, Any]()
        self._distributions = {name: self._distribution(axis) for name, axis in plan.axes.items()}
        self._study = optuna.create_study(direction="maximize")

    def _distribution(self, axis: Axis) -> Any:
        kinds = self._optuna.distributions
        if not isinstance(axis, Range):
            return kinds.CategoricalDistribution(range(len(axis.values)))
        kind = kinds.IntDistribution if axis.is_whole else kinds.FloatDistribution
        return kind(axis.values[0], axis.values[1], log=axis.is_logarithmic)

    def ask(self) -> Tree | None:
        # Seeded by the count, or a resumed search would repeat its first random draws.
        seed = np.random.SeedSequence([self._plan.settings.seed, len(self._tried)])
        self._study.sampler = self._optuna.samplers.TPESampler(
            seed=int(seed.generate_state(1)[0]), constant_liar=True
        )
        asked = self._study.ask(self._distributions)
        point = {
            name: asked.params[name] if isinstance(axis, Range) else axis.values[asked.params[name]]
            for name, axis in self._plan.axes.items()
        }
        if self._claim(point):
            self._asked[self._key(point)] = asked
            return point
        self._study.tell(asked, state=self._optuna.trial.TrialState.FAIL)
        return super().ask()

    def tell(self, point: Tree, score: float | None) -> None:
        trials = self._optuna.trial
        if asked := self._asked.pop(self._key(point), None):
            self._study.tell(asked, score, trials.TrialState.FAIL if score is None else None)
        elif score is not None and self._plan.holds(point):
            params = {
                name: point[name] if isinstance(axis, Range) else axis.values.index(point[name])
                for name, axis in self._plan.axes.items()
            }
            self._study.add_trial(
                trials.create_trial(params=params, distributions=self._distributions, value=score)
            )
