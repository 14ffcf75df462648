"""Lin and Bilmes's objective (2011), and the lazy greedy search for a summary."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.tasks.summarization.collection import Indices, Matrix

_FIRST_BATCH, _LARGEST_BATCH = 32, 512


@dataclass(frozen=True)
class Objective:
    """F(S) = Σ_i min(Σ_{j∈S} w_ij, cap_i) + λ Σ_k √(Σ_{j∈S∩P_k} r_j) + Σ_{j∈S} bonus_j.

    It is monotone and submodular, since nothing in it is negative.
    """

    weights: Matrix
    """`[candidates j, covered sentences i]`."""
    caps: Matrix
    clusters: Indices
    rewards: Floats
    diversity: float
    bonuses: Floats

    def __call__(self, chosen: list[int]) -> float:
        coverage = np.minimum(self.weights[chosen].sum(0), self.caps).sum()
        spread = np.sqrt(np.bincount(self.clusters[chosen], self.rewards[chosen])).sum()
        return float(coverage + self.diversity * spread + self.bonuses[chosen].sum())


class Growing:
    """A summary under way, which knows what any further sentence would add to F."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self.chosen = objective, list[int]()
        self._room = objective.caps
        self._rewards = np.zeros(objective.clusters.max() + 1)

    def gains(self, candidates: Indices) -> Floats:
        objective = self.objective
        rows, held = objective.weights[candidates], self._rewards[objective.clusters[candidates]]
        coverage = np.minimum(rows, self._room, out=rows).sum(1)
        spread = np.sqrt(held + objective.rewards[candidates]) - np.sqrt(held)
        gains: Floats = coverage + objective.diversity * spread + objective.bonuses[candidates]
        return gains

    def add(self, sentence: int) -> None:
        self.chosen.append(sentence)
        self._room = np.maximum(self._room - self.objective.weights[sentence], 0)
        self._rewards[self.objective.clusters[sentence]] += self.objective.rewards[sentence]


def lazy_greedy(
    objective: Objective,
    costs: Indices,
    budget: int,
    divisors: Floats,
    repeats: Callable[[int], Indices] = lambda _: np.arange(0),
) -> list[int]:
    """Repeatedly take the sentence that fits and has the largest gain over its divisor.

    Gains only fall, so an old one is an upper bound, and few need computing again (Minoux 1978).
    Unless all costs are equal, the best single sentence is returned if it alone scores more.
    The `repeats` of a chosen sentence are passed over, unless a count of sentences needs them.
    """
    summary, count = Growing(objective), len(costs)
    parts = np.split(np.arange(count), range(_LARGEST_BATCH, count, _LARGEST_BATCH))
    alone = np.where(costs <= budget, np.concatenate([summary.gains(p) for p in parts]), -np.inf)
    bounds, is_fresh, batch = alone / divisors, np.ones(count, bool), _FIRST_BATCH
    is_open, is_count = costs <= budget, not np.ptp(costs)
    while is_open.any():
        if bounds[best := int(bounds.argmax())] == -np.inf:
            if not is_count:
                break
            bounds[is_open], is_fresh[is_open] = np.inf, False
            continue
        if is_fresh[best]:
            summary.add(best)
            budget -= int(costs[best])
            is_open[best] = is_open[costs > budget] = False
            bounds[~is_open] = bounds[repeats(best)] = -np.inf
            is_fresh, batch = np.isneginf(bounds), _FIRST_BATCH
            continue
        stale = np.flatnonzero(~is_fresh)
        if len(stale) > batch:
            stale = np.append(stale[np.argpartition(-bounds[stale], batch)[:batch]], best)
        bounds[stale], is_fresh[stale] = summary.gains(stale) / divisors[stale], True
        batch = min(2 * batch, _LARGEST_BATCH)
    single = [int(alone.argmax())]
    if summary.chosen and not is_count and objective(single) > objective(summary.chosen):
        return single
    return summary.chosen
