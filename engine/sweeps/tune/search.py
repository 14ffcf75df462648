"""A search by one of Tune's searchers, which learns of earlier commands' trials from the table."""

import dataclasses
import itertools
import logging
import warnings
from functools import cached_property
from typing import Any

import numpy as np
from ray import tune
from ray.tune.search import Searcher

from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.sweeps.points import Point
from emcomm.engine.sweeps.search import RandomSearch
from emcomm.engine.sweeps.space import Axis, Range
from emcomm.engine.sweeps.tune import classes
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree, dotted

_PATIENCE = 10
"""Repeated suggestions in a row, after which an untried point is drawn at random."""
_SEED_ARGUMENTS = ("seed", "random_state", "random_state_seed")


def _domain(axis: Axis) -> Any:
    """To a searcher, a grid is one more choice."""
    if not isinstance(axis, Range):
        return tune.choice(list(axis.values))
    low, high = axis.values
    if axis.is_whole:
        return (tune.lograndint if axis.is_logarithmic else tune.randint)(low, high + 1)
    return (tune.loguniform if axis.is_logarithmic else tune.uniform)(low, high)


class TuneSearch(RandomSearch):
    """Asks a searcher for points, and answers from the table for those that have been tried."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._component = plan.settings.search
        self._class = classes.find("search", self._component)
        self._results: dict[str, tuple[Point, Tree]] = {}
        self._told, self._suggested = set[str](), set[str]()
        self._ids, self._new_ids = dict[int, str](), map(str, itertools.count())
        logging.getLogger("optuna").setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", "Choices for a categorical distribution")

    @cached_property
    def _searcher(self) -> Any:
        """Made when it is first needed, by which time the earlier trials are known."""
        plan, component = self._plan, self._component
        # Seeded by the count, or a resumed search would repeat its first random draws.
        seed = np.random.SeedSequence([plan.settings.seed, len(self._tried)]).generate_state(1)
        cannot_be_told = self._class.add_evaluated_point is Searcher.add_evaluated_point
        defaults: Tree = dict.fromkeys(_SEED_ARGUMENTS, int(seed[0]) >> 1)
        if cannot_be_told and self._results:  # it will suggest them, and get their results
            earlier = [self._values(point) for point, _ in self._results.values()]
            defaults["points_to_evaluate"] = earlier
            if own := component.arguments.get("points_to_evaluate"):
                both = component.arguments | {"points_to_evaluate": [*earlier, *own]}
                component = dataclasses.replace(component, arguments=both)
        searcher = classes.make("search", component, defaults)
        space = {name: _domain(axis) for name, axis in plan.axes.items()}
        searcher.set_search_properties(plan.metric, plan.goal, space, num_samples=plan.budget)
        for point, result in self._results.values():
            self._add(searcher, point, result)
        return searcher

    def _values(self, point: Point) -> Tree:
        """Any value will do for a setting that is idle at this point."""
        axes = self._plan.axes
        return {n: axes[n].values[0] if n in point.idle else point.cells[n] for n in axes}

    def _add(self, searcher: Any, point: Point, result: Tree) -> None:
        try:
            searcher.add_evaluated_point(self._values(point), result[self._plan.metric])
        except NotImplementedError:
            return
        self._told.add(point.key)

    def _suggested_point(self, suggestion: Tree) -> Point:
        values = {
            n: v.item() if isinstance(v, np.generic) else v for n, v in dotted(suggestion).items()
        }
        if values.keys() != self._plan.axes.keys():
            raise EmcommError(
                f"the search suggested values for {', '.join(values)}, "
                f"but the space has {', '.join(self._plan.axes)}"
            )
        return self._point(values)

    def remember(self, point: Point, result: Tree | None) -> None:
        super().remember(point, result)
        if result and self._plan.holds(point):
            self._results[point.key] = point, result

    def ask(self, trial: int) -> Point | None:
        with classes.blaming("search", self._component):
            repeats = 0
            while repeats < _PATIENCE:
                trial_id = next(self._new_ids)
                suggestion = self._searcher.suggest(trial_id)
                if suggestion == Searcher.FINISHED:
                    self.is_finished = True
                    return None
                if suggestion is None and self._ids:
                    return None
                if suggestion is None:
                    repeats += 1
                    continue
                point = self._suggested_point(suggestion)
                repeats += point.key in self._suggested
                self._suggested.add(point.key)
                if self._claim(point):
                    self._ids[trial] = trial_id
                    return point
                self._answer(trial_id, point)
        return super().ask(trial)

    def _answer(self, trial_id: str, point: Point) -> None:
        """A point's result is told once, or it would weigh more than the others."""
        if point.key in self._results and point.key not in self._told:
            self._searcher.on_trial_complete(trial_id, self._results[point.key][1])
            self._told.add(point.key)
        else:
            self._searcher.on_trial_complete(trial_id, error=True)

    def observe(self, trial: int, result: Tree) -> None:
        if trial in self._ids:
            with classes.blaming("search", self._component):
                self._searcher.on_trial_result(self._ids[trial], result)

    def tell(self, trial: int, point: Point, result: Tree | None) -> None:
        with classes.blaming("search", self._component):
            searcher = self._searcher
            self.remember(point, result)
            if trial in self._ids:
                searcher.on_trial_complete(self._ids.pop(trial), result, error=result is None)
                self._told.add(point.key)
            elif result:
                self._add(searcher, point, result)

    def relay(self, event: str, trial: int) -> None:
        """BOHB's scheduler tells its searcher `on_pause` and `on_unpause`."""
        if trial in self._ids and hasattr(self._searcher, event):
            getattr(self._searcher, event)(self._ids[trial])
