"""Scores a key against a gold key, by the rules of SemEval-2013 task 13's two scorers."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.keys import KeyLine
from emcomm.tasks.text.senses import read_gold
from emcomm.tasks.wsi.measures import Grades, fuzzy_b_cubed, fuzzy_nmi

Key = str | os.PathLike[str] | Iterable[KeyLine]
"""A key file, or its lines."""
Labelling = dict[str, dict[str, Grades]]
"""By lemma and instance."""
SCORERS = (2013, 2014)


def _harmonic(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


class Measures(NamedTuple):
    """Each from 0 to 1. The means are of `fbc` and `fnmi`."""

    fbc: float
    fnmi: float
    geometric_mean: float
    harmonic_mean: float
    fbc_precision: float
    fbc_recall: float

    @classmethod
    def of(cls, precision: float, recall: float, nmi: float) -> "Measures":
        fbc, nmi = _harmonic(precision, recall), 0.0 if nmi < 1e-13 else nmi  # rounding error
        return cls(fbc, nmi, math.sqrt(fbc * nmi), _harmonic(fbc, nmi), precision, recall)


def overall(lemmas: Iterable[Measures]) -> Measures:
    """Precision and recall are averaged before they are combined. NaNs are left out."""
    rows = list(lemmas)
    nmis = [row.fnmi for row in rows if not math.isnan(row.fnmi)] or [math.nan]
    precision, recall = fmean(r.fbc_precision for r in rows), fmean(r.fbc_recall for r in rows)
    return Measures.of(precision, recall, fmean(nmis))


class Score(NamedTuple):
    overall: Measures
    lemmas: dict[str, Measures]
    instances: int
    """In the gold key."""
    unanswered: int
    """Gold instances that the key lacks. They count, as members of no cluster."""
    extra: int
    """The key's instances that the gold key lacks."""

    @property
    def notes(self) -> list[str]:
        counts = {
            "Gold instances that the key leaves unanswered": self.unanswered,
            "Instances of the key that have no gold label": self.extra,
            "Lemmas left out of FNMI, since neither key tells their instances apart": sum(
                math.isnan(each.fnmi) for each in self.lemmas.values()
            ),
        }
        return [f"{text}: {count:,}" for text, count in counts.items() if count]


def _grades(line: KeyLine, source: str) -> Grades:
    weights = [weight for weight in line.weights if weight is not None]
    if not len(line.labels) == len(weights) == len(set(line.labels)):
        return dict.fromkeys(line.labels, 1.0)
    if not (largest := max(weights)):
        raise EmcommError(f"{source}: every weight of {line.instance!r} is 0")
    return {label: weight / largest for label, weight in zip(line.labels, weights, strict=True)}


def read_labelling(
    key: Key, name: str = "the key", scorer: int = 2014, encoding: str | None = None
) -> Labelling:
    if scorer not in SCORERS:
        raise EmcommError(f"the scorer is 2013 or 2014, not {scorer}")
    if isinstance(key, str | os.PathLike):
        name, key = os.fspath(key), read_gold(key, encoding)
    labelling: Labelling = {}
    for line in key:
        if not line.lemma:
            raise EmcommError(
                f"{name} has no lemmas, which these scores need; for all-words data, give the "
                ".data.xml file as the gold key"
            )
        if line.labels:
            labelling.setdefault(line.lemma, {})[line.instance] = _grades(line, name)
        elif scorer == 2013:
            raise EmcommError(
                f"{name}: {line.instance!r} has no label, which only the 2014 scorer allows"
            )
    if not labelling:
        raise EmcommError(f"{name} labels no instance; expected lines of `lemma instance label`")
    return labelling


def _measure(
    lemma: str, gold: Mapping[str, Grades], system: Mapping[str, Grades], instances: Sequence[str]
) -> Measures:
    if not system:
        return Measures.of(0.0, 0.0, 0.0)
    senses, clusters = ([key.get(name, {}) for name in instances] for key in (gold, system))
    try:
        nmi = fuzzy_nmi(senses, clusters)
        return Measures.of(*fuzzy_b_cubed(senses, clusters), nmi)
    except EmcommError as error:
        raise EmcommError(f"{lemma[:40]!r}: {error}") from None


def compare(truth: Labelling, answers: Labelling, scorer: int = 2014) -> Score:
    answered = sum(len(truth[lemma].keys() & answers.get(lemma, {})) for lemma in truth)
    if not answered:
        expected, found = (f"{(w := next(iter(k)))} {next(iter(k[w]))}" for k in (truth, answers))
        raise EmcommError(
            f"the keys share no instance: the gold key starts with {expected[:60]!r}, and the "
            f"other with {found[:60]!r}"
        )
    lemmas = {}
    for lemma, senses in truth.items():
        system = answers.get(lemma, {})
        instances = list(senses | system if scorer == 2013 else senses)
        lemmas[lemma] = _measure(lemma, senses, system, instances)
    known, given = (sum(map(len, each.values())) for each in (truth, answers))
    return Score(overall(lemmas.values()), lemmas, known, known - answered, given - answered)


def one_cluster_score(truth: Labelling) -> Score:
    """The baseline that finds no senses, and is hard to beat on B-cubed."""
    return compare(truth, {lemma: {name: {"": 1.0} for name in truth[lemma]} for lemma in truth})


def score(gold: Key, key: Key, scorer: int = 2014) -> Score:
    """Fuzzy B-cubed and fuzzy NMI, over the gold key's lemmas.

    The 2013 scorer, which gave the published figures, also counts instances without a gold label.
    """
    truth = read_labelling(gold, "the gold key", scorer)
    return compare(truth, read_labelling(key, "the key", scorer), scorer)
