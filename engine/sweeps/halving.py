"""Asynchronous successive halving (ASHA; Li et al., 2020), by the rule of Tune's scheduler.

Tune's own keeps its rungs in a pickle and needs Ray; these are refilled from the learning curves.
"""

from collections.abc import Iterable

import numpy as np

from emcomm.engine.sweeps.settings import SweepSettings


class Halving:
    def __init__(self, settings: SweepSettings) -> None:
        powers = range(settings.rungs, 0, -1) if settings.scheduler == "asha" else ()
        self._reduction = settings.reduction
        self._scores: dict[float, dict[int, float]] = {self._reduction**-p: {} for p in powers}
        self.rungs = tuple(self._scores)
        """As shares of a trial's length."""

    def admits(self, trial: int, curve: Iterable[tuple[float, float]]) -> bool:
        """Record a trial's progress and scores. Is it among the best at each rung it reached?"""
        is_admitted = True
        for progress, score in curve:
            for rung, scores in self._scores.items():
                if progress >= rung and trial not in scores and np.isfinite(score):
                    if scores and progress < 1:
                        cutoff = np.quantile(list(scores.values()), 1 - 1 / self._reduction)
                        is_admitted &= bool(score >= cutoff)
                    scores[trial] = score
        return is_admitted
