"""Tests whether a word's occurrences fall into groups at all: k-means splits any points.

The statistic is the share of the variance that the best split in two explains, as in SigClust
(Liu, Hayes, Nobel and Marron, 2008). It is compared with that of made-up words with one sense.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from emcomm.experiment.arrays import Ints
from emcomm.tasks.text.vectors import Matrix, Vectors
from emcomm.tasks.wsi import clustering, contexts
from emcomm.tasks.wsi.induction import Senses
from emcomm.tasks.wsi.settings import Induction
from emcomm.tasks.wsi.sources import Source

DRAWS, LEVEL = 199, 0.01
_ENOUGH_AS_CLEAR = 10
_MOST_POINTS = 300
_ROUNDING = 1e-5


class ChanceTest(NamedTuple):
    p_value: float
    better_than_chance: bool

    @property
    def note(self) -> str:
        if self.better_than_chance:
            return (
                f"The occurrences fall into distinct groups (p = {self.p_value:.3f}). "
                "A group may still be a phrase or a genre, not a sense"
            )
        return (
            f"These clusters are no better than chance (p = {self.p_value:.3f}, above {LEVEL}): "
            "a word with one sense can split as well. More text, better --vectors or an --encoder "
            "may find senses"
        )


def _explained(points: Matrix, random: np.random.Generator) -> float:
    centred = points - points.mean(0)
    squares = (centred**2).sum(1)
    if squares.max() < _ROUNDING:
        return 0.0
    _, cost = clustering.k_means(centred / squares.max() ** 0.5, 2, random)
    return float(1 - cost * squares.max() / squares.sum())


def _principal_coordinates(points: Any) -> Matrix:
    """The same distances, in at most as many dimensions as points, which are uncorrelated."""
    gram = points @ points.T
    gram = np.asarray(gram if isinstance(gram, np.ndarray) else gram.toarray(), np.float64)
    gram = gram - gram.mean(0) - gram.mean(1, keepdims=True) + gram.mean()
    squares, directions = np.linalg.eigh(gram)
    kept = squares > _ROUNDING
    return np.asarray(directions[:, kept] * np.sqrt(squares[kept]), np.float32)


def _shuffled(rows: Ints, random: np.random.Generator) -> Ints:
    """The words at each distance from the target, dealt anew among the contexts that have one."""
    dealt = rows.copy()
    for column in dealt.T:
        column[column >= 0] = random.permutation(column[column >= 0])
    return dealt


def _p_value(observed: float, draw: Callable[[], Matrix], random: np.random.Generator) -> float:
    """Besag and Clifford's sequential test, which stops once chance is plainly as good."""
    as_clear = 0
    for drawn in range(1, DRAWS + 1):
        as_clear += int(_explained(draw(), random) >= observed)
        if as_clear == _ENOUGH_AS_CLEAR:
            return as_clear / drawn
    return (as_clear + 1) / (DRAWS + 1)


def compare_with_chance(senses: Senses, source: Source, settings: Induction) -> ChanceTest | None:
    """None if one sense was found. The p-value is the larger of two, so both nulls must fail.

    One Gaussian cloud keeps the spread of topics, but is smoother than words are. Shuffled
    contexts keep the lumps that common neighbours make, but lose the topics.
    """
    if senses.weights.shape[1] < 2:
        return None
    random = np.random.default_rng(settings.seed)
    # Copies of a sentence would be a tight group of their own, so each counts once.
    known = np.flatnonzero(abs(senses.points).sum(1)).tolist()
    distinct = {senses.instances[row].text: row for row in known}
    chosen = random.permutation(list(distinct.values()))[:_MOST_POINTS]
    nulls: list[Callable[[], Matrix]] = []
    if isinstance(source, Vectors):
        rows = contexts.context_rows([senses.instances[n] for n in chosen], source, settings.window)
        target = contexts.target_row(senses.instances, source)
        # Not centred: that and unit length would split one long cloud into its two ends.
        points = contexts.embed_rows(rows, target, source, settings)
        nulls.append(lambda: contexts.embed_rows(_shuffled(rows, random), target, source, settings))
    else:
        points = senses.points[chosen]
    coordinates = _principal_coordinates(points)
    spread = coordinates.std(0)
    nulls.append(lambda: random.standard_normal(coordinates.shape, np.float32) * spread)
    observed = _explained(coordinates, random) - _ROUNDING
    p_value = max(_p_value(observed, draw, random) for draw in nulls)
    return ChanceTest(p_value, p_value <= LEVEL)
