"""What a choice among settings is worth on data that had no part in the choice."""

import numpy as np
import numpy.typing as npt

FOLDS, REPEATS = 5, 20


def held_out_choices(scores: npt.NDArray[np.float64]) -> npt.NDArray[np.int64]:
    """From `[candidates, units]` to `[REPEATS, units]`: the best candidate on the other folds.

    Each repeat deals the units, two or more, into folds anew. Higher scores are better.
    """
    random, units = np.random.default_rng(0), scores.shape[1]
    choices = np.empty((REPEATS, units), np.int64)
    for chosen in choices:
        folds = random.permutation(units) % FOLDS
        for fold in np.unique(folds):
            chosen[folds == fold] = scores[:, folds != fold].mean(1).argmax()
    return choices
