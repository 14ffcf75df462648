"""Computes the information bottleneck's bound, once for each prior."""

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.experiment.cache import cached
from emcomm.tasks.color.bottleneck import Bound, Needs

# Languages lie between 1 and 1.2, where the curve also changes fastest.
BETAS = np.concatenate([1 + np.geomspace(1e-3, 1, 260)[:-1], np.geomspace(2, 8192, 40)])
_SOLVER_VERSION = b"1"
_MOST_STEPS = 3000
_TOLERANCE = 1e-8
_RAREST_WORD = 1e-12
_SAME_MEANING = 1e-4


def _softmax(logits: Floats) -> tuple[Floats, Floats]:
    """Over words, with the logarithm of each chip's normalizer."""
    peak = logits.max(0)
    # The floor keeps products clear of denormal numbers, which are slow.
    weights = np.exp(np.maximum(logits - peak, -100))
    total = weights.sum(0)
    return weights / total, peak + np.log(total)


def _solve(needs: Needs, encoder: Floats, beta: float) -> Floats:
    """Repeat q(w|c) ∝ q(w) exp(-beta KL[meaning of c, meaning of w]) until it settles.

    Near a change in the number of words this crawls, so steps gather Nesterov's momentum for as
    long as the cost falls.
    """
    ahead, earlier, cost, streak = encoder.T, np.zeros(1), np.inf, 0  # [words, chips]
    for _ in range(_MOST_STEPS):
        joint = ahead * needs.prior
        usage = joint.sum(1, keepdims=True)
        logits = np.log(joint @ needs.meanings / usage) @ needs.meanings.T * beta + np.log(usage)
        solution, normalizer = _softmax(logits)
        gain = cost - (cost := float(-needs.prior @ normalizer / beta))
        if 0 <= gain < _TOLERANCE or (gain < 0 and streak <= 1):
            break
        streak = streak if gain > 0 else 0
        ahead = _softmax(logits + streak / (streak + 3) * (logits - earlier))[0]
        earlier, streak = logits, streak + 1
    return solution.T


def _merge_synonyms(needs: Needs, encoder: Floats) -> Floats:
    """Drop unused words and join those that mean the same, which makes later steps cheaper."""
    encoder = encoder[:, needs.prior @ encoder > _RAREST_WORD]
    joint = needs.joint(encoder)
    roots = np.sqrt(joint.T @ needs.meanings / joint.sum(0)[:, None])
    first_synonym = (1 - roots @ roots.T < _SAME_MEANING).argmax(1)  # by Hellinger's distance
    merged = encoder @ (first_synonym[:, None] == np.unique(first_synonym))
    return np.asarray(merged / merged.sum(1, keepdims=True))


def anneal(needs: Needs) -> list[Floats]:
    """An encoder for each of `BETAS`: from a word per chip, each solution starts the next."""
    needs = Needs(needs.prior.clip(1e-30), needs.meanings)
    encoder, encoders = np.eye(len(needs.prior)), []
    for beta in BETAS[::-1]:
        encoder = _merge_synonyms(needs, _solve(needs, encoder, beta))
        encoders.append(encoder)
    return encoders[::-1]


def _solution(needs: Needs) -> dict[str, Floats]:
    encoders = anneal(needs)
    return {
        "complexity": np.array([needs.complexity(encoder) for encoder in encoders]),
        "accuracy": np.array([needs.accuracy(encoder) for encoder in encoders]),
        "ends": np.cumsum([encoder.shape[1] for encoder in encoders]),
        "encoders": np.hstack(encoders).round(12).astype(np.float32),
    }


def bound(needs: Needs) -> Bound:
    """The bound, from the user's cache folder if it has been computed before."""
    given = (BETAS, needs.prior, needs.meanings)
    key = _SOLVER_VERSION + b"".join(array.round(9).tobytes() for array in given)
    solution = cached(key, lambda: _solution(needs))
    encoders = np.split(solution["encoders"].astype(np.float64), solution["ends"][:-1], axis=1)
    return Bound(needs, BETAS, solution["complexity"], solution["accuracy"], encoders)
