"""The two methods that give each lemma a linear classifier: `collocations` and `encoder`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Arrays, Flags, Floats, Ints
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.wsd import ridge
from emcomm.tasks.wsd.inventory import Inventory, rows_by_lemma

_ENCODING_PENALTY = 0.4
"""For encodings of mean length 1. Chosen by leave-one-out accuracy on Senseval's training sets."""


class Trained(NamedTuple):
    weights: Arrays
    accuracy: float | None
    """Leave-one-out, on the training set."""


def _fit_each(
    instances: Sequence[Instance],
    inventory: Inventory,
    fit_one: Callable[[Ints, Flags], tuple[ridge.Fit, Arrays]],
) -> Trained:
    """A lemma with one sense needs no classifier. Most of SemCor's are such."""
    gold, fits, arrays, certain = inventory.gold(instances), [], Arrays(), 0
    for lemma, rows in rows_by_lemma(inventory.lemmas_of(instances)).items():
        if (senses := len(inventory.entries[lemma].senses)) == 1:
            certain += len(rows) if len(rows) > 1 else 0
            continue
        fit, own = fit_one(rows, gold[rows, :senses])
        own |= {"weights": fit.weights.astype(np.float32, "C"), "bias": fit.bias.astype(np.float32)}
        arrays |= {f"{lemma}.{name}": array for name, array in own.items()}
        fits.append(fit._replace(weights=arrays[f"{lemma}.weights"]))
    sharpness, accuracy = ridge.validate(fits, certain)
    return Trained(arrays | {"sharpness": np.array([sharpness])}, accuracy)


def fit_collocations(
    instances: Sequence[Instance], inventory: Inventory, penalty: float
) -> Trained:
    from emcomm.tasks.wsd.collocations import Collocations

    collocations = Collocations(instances)

    def fit_one(rows: Ints, gold: Flags) -> tuple[ridge.Fit, Arrays]:
        matrix, features, scales = collocations.learn(rows)
        fit = ridge.fit(matrix, gold, penalty)
        return fit._replace(weights=fit.weights * scales[:, None]), {"features": features}

    return _fit_each(instances, inventory, fit_one)


def fit_encodings(
    encodings: npt.NDArray[Any], instances: Sequence[Instance], inventory: Inventory, penalty: float
) -> Trained:
    # A few of an encoder's dimensions are far larger than the rest, and say no more.
    spread = encodings[:: len(encodings) // 2000 + 1].astype(np.float32).std(0)
    spread = np.maximum(spread, spread.mean() / 10 or 1)

    def fit_one(rows: Ints, gold: Flags) -> tuple[ridge.Fit, Arrays]:
        features = encodings[rows].astype(np.float32)
        features -= (centre := features.mean(0))
        scales = 1 / spread / (np.linalg.norm(features / spread) / len(rows) ** 0.5 or 1)
        fit = ridge.fit(features * scales, gold, penalty * _ENCODING_PENALTY)
        weights = fit.weights * scales[:, None]
        return fit._replace(weights=weights, bias=fit.bias - centre @ weights), {}

    return _fit_each(instances, inventory, fit_one)


def logits(
    arrays: Arrays, lemmas: Ints, inventory: Inventory, features: Callable[[int, Ints], Any]
) -> Floats:
    """`[instances, most senses]`. `features` gives the matrix of some rows, all of one lemma."""
    scores = np.full((len(lemmas), inventory.counts.shape[1]), -np.inf)
    for lemma, rows in rows_by_lemma(lemmas).items():
        if len(inventory.entries[lemma].senses) == 1:
            scores[rows, 0] = 0
            continue
        weights, bias = arrays[f"{lemma}.weights"], arrays[f"{lemma}.bias"]
        scores[rows, : len(bias)] = features(lemma, rows) @ weights + bias
    return np.asarray(scores * arrays["sharpness"])
