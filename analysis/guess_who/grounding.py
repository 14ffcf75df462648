"""Relates answers to what the portraits show."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from emcomm.analysis.population.history import History
from emcomm.experiment.arrays import Floats, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.populations import compositionality
from emcomm.populations.lexicons import Words
from emcomm.populations.messages import fit_in_words, spell

PERMUTATIONS = 1000
STRONG, MODERATE = 0.5, 0.2
"""The bits from which a link between a question and an attribute is called so."""
_MOST_PORTRAITS = 500


def yes_no_information(answers: Floats, labels: Floats) -> Floats:
    """`[..., questions, attributes]` in bits, from `[..., portraits, questions]` of 0 and 1 and
    `[portraits, attributes]` of 0, 1 and NaN for unknown."""
    said = np.stack([answers == 0, answers == 1]).swapaxes(-1, -2).astype(np.float32)
    counts = np.stack([said @ (labels == value).astype(np.float32) for value in (0, 1)])
    joint = counts / counts.sum((0, 1)).clip(1)
    nats = entr(joint.sum(0)).sum(0) + entr(joint.sum(1)).sum(0) - entr(joint).sum((0, 1))
    return np.asarray(nats.clip(0) / np.log(2), np.float64)


def _directions(answers: Floats, labels: Floats) -> dict[str, Any]:
    """The answer that goes with each attribute, and how often portraits with and without it give
    that answer. Each is `[questions, attributes]`."""
    with np.errstate(invalid="ignore"):
        absent, present = (
            answers.T.astype(float) @ (labels == v) / (labels == v).sum(0) for v in (0, 1)
        )
    is_one = present >= absent
    return {
        "answer": is_one.astype(np.int64),
        "with_attribute": np.where(is_one, present, 1 - present),
        "without_attribute": np.where(is_one, absent, 1 - absent),
    }


def _links(bits: Floats, p: Floats) -> Any:
    return np.select(
        [p >= 0.05, bits >= STRONG, bits >= MODERATE], ["none", "strong", "moderate"], "weak"
    )


def best_meanings(meanings: pd.DataFrame) -> pd.DataFrame:
    """Of one run's meanings, the attribute that each question tells most of."""
    return meanings.loc[meanings.groupby("question").bits.idxmax()]


class Board:
    """A folder's portraits, and the language of each of its runs' first community."""

    def __init__(self, history: History) -> None:
        self.history, source = history, history.source
        inputs, self.names = source.inputs, source.stimuli
        try:
            self.images, self.rules = inputs["images"], source.settings["game"]
            self.words, self.trained = int(self.rules["words"]), int(inputs["trained"])
            self.labels = inputs.get("attributes", np.empty((len(self.images), 0))).astype(
                np.float64
            )
            self.attributes = inputs.get("attribute_names", np.empty(0, str)).tolist()
            is_whole = len(self.images) == len(self.labels) == len(self.names)
        except (KeyError, TypeError, ValueError):
            is_whole = False
        if not is_whole:
            raise EmcommError(f"{source.folder} does not hold the portraits that it was trained on")

    def spaced(self, most: int = _MOST_PORTRAITS) -> Ints:
        """All portraits, or so many evenly spaced ones."""
        return np.unique(np.linspace(0, len(self.images) - 1, most).round().astype(np.int64))

    def answers(self, run: int) -> Words:
        """`[portraits, questions]`: the commonest answers to the opening questions."""
        history = self.history
        if not fit_in_words(2, self.words) and history.mode_messages is not None:
            return np.asarray(history.mode_messages[run, 0])
        return spell(history.modes[-1, run, 0], 2, self.words)

    def meanings(self, run: int) -> pd.DataFrame:
        """Each question against each attribute. With few portraits chance matches are common, so
        a match is tested against the best that shuffled answers have with any attribute."""
        some = self.spaced()
        answers, labels = self.answers(run)[some], self.labels[some]
        told = yes_no_information(answers, labels)
        orders = np.random.default_rng(0).permuted(
            np.tile(np.arange(len(some)), (PERMUTATIONS, 1)), axis=1
        )
        by_chance = yes_no_information(answers[orders], labels).max(2)[:, :, None]
        question, attribute = np.indices(told.shape).reshape(2, -1)
        p = ((1 + (by_chance >= told - 1e-6).sum(0)) / (1 + PERMUTATIONS)).ravel()
        return pd.DataFrame(
            {
                "question": question,
                "attribute": np.array(self.attributes)[attribute],
                "bits": told.ravel(),
                "chance_bits": np.quantile(by_chance, 0.95, axis=0)[question, 0],
                "p": p,
                "link": _links(told.ravel(), p),
                **{name: each.ravel() for name, each in _directions(answers, labels).items()},
            }
        )

    @cached_property
    def _looks(self) -> Floats:
        """Pixels, turned so that their distances are quick to take."""
        pixels = self.images[self.spaced()].reshape(len(self.spaced()), -1).astype(np.float64)
        return np.asarray(np.linalg.qr(pixels.T, mode="r")).T

    def measure(self, run: int) -> dict[str, Any]:
        answers, some = self.answers(run), self.spaced()
        similarity = compositionality.topographic_similarity
        labels = np.nan_to_num(self.labels[some], nan=-1)
        return {
            "telling_questions": int((answers.min(0) != answers.max(0)).sum()),
            "topsim_pixels": similarity(self._looks, answers[some], "euclidean"),
            "topsim_attributes": similarity(labels, answers[some]) if self.attributes else np.nan,
        }

    @cached_property
    def dialogues(self) -> pd.DataFrame:
        """The sampled training games of the latest snapshot."""
        source = self.history.source
        if not source.folder.has("interactions"):
            return pd.DataFrame(columns=["run", "message"])
        return source.latest("interactions").to_pandas()
