"""A light classifier for each lemma: ridge regression onto its senses.

A lemma has fewer instances than features, so the dual is solved. Its inverse also gives each
instance's scores as if it had been left out, which validates and calibrates at no further cost.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from emcomm.experiment.arrays import Flags, Floats

MOST_SOLVED_EXACTLY = 1000
_ROWS_AT_ONCE = 1000
_SHARPNESSES = np.geomspace(2, 20, 25)
_USUAL_SHARPNESS, _TRUST_IN_IT = 6.0, 20.0


class Fit(NamedTuple):
    weights: Floats
    """`[features, senses]`"""
    bias: Floats
    left_out: Floats
    """Scores `[instances, senses]`, each without that instance. Of a sample, for a large lemma."""
    gold: Flags
    """Of the same instances."""


def _iterate(features: Any, targets: Floats, penalty: float) -> tuple[Floats, Floats]:
    """The same solution in time that grows only with the number of instances."""
    from scipy.sparse.linalg import LinearOperator, lsqr

    kind, (rows, columns) = features.dtype, features.shape
    with_bias = LinearOperator(
        (rows, columns + 1),
        lambda w: features @ w[:-1].astype(kind) + w[-1],
        lambda residual: np.append(features.T @ residual.astype(kind), residual.sum()),
        dtype=np.float64,
    )
    solved = np.array([lsqr(with_bias, y, penalty**0.5, 1e-4, 1e-4)[0] for y in targets.T]).T
    return solved[:-1], solved[-1]


def fit(features: Any, gold: Flags, penalty: float) -> Fit:
    """`features` is `[instances, features]`, dense or sparse."""
    if len(gold) > MOST_SOLVED_EXACTLY:
        sample = np.random.default_rng(0).permutation(len(gold))[:MOST_SOLVED_EXACTLY]
        sampled = fit(features[sample], gold[sample], penalty)
        return Fit(*_iterate(features, gold.astype(np.float64), penalty), *sampled[2:])
    gram = features @ features.T
    gram = gram if isinstance(gram, np.ndarray) else gram.toarray()
    inverse = np.linalg.inv(gram + 1.0 + penalty * np.eye(len(gold)))  # the 1 is the bias
    dual = inverse @ gold
    left_out = gold - dual / inverse.diagonal()[:, None]
    left_out[gold.sum(0) == gold] = -np.inf  # no other instance has that sense
    return Fit(features.T @ dual.astype(np.float32), dual.sum(0), left_out, gold)


def log_likelihoods(scores: Floats, gold: Flags, factors: Floats) -> Floats:
    """Of the gold senses, when the logits are the scores times each factor."""
    totals = np.zeros(len(factors))
    for start in range(0, len(scores), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        on_gold = (softmax(factors[:, None, None] * scores[rows], -1) * gold[rows]).sum(-1)
        totals += np.log(on_gold + 1e-12).sum(1)
    return totals


def validate(fits: list[Fit], certain: int) -> tuple[float, float | None]:
    """The factor that makes the scores the likeliest logits, and the leave-one-out accuracy.

    `certain` further instances are right, as their lemmas have one sense.
    """
    likelihood = -_TRUST_IN_IT * np.log(_SHARPNESSES / _USUAL_SHARPNESS) ** 2
    right = judged = certain
    for _, _, scores, gold in (each for each in fits if len(each.gold) > 1):
        is_learnable = (gold & np.isfinite(scores)).any(1)
        scores, gold, judged = scores[is_learnable], gold[is_learnable], judged + len(gold)
        right += gold[np.arange(len(gold)), scores.argmax(1)].sum()
        likelihood += log_likelihoods(scores, gold, _SHARPNESSES)
    return float(_SHARPNESSES[likelihood.argmax()]), float(right / judged) if judged else None
