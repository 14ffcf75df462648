"""Compares systems of sense induction, on the lemmas that they were not tuned on."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from emcomm.analysis.report import Block, Plot, Section, Table
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.sentences import extremes
from emcomm.analysis.senses.figure import draw_instances
from emcomm.analysis.statistics.significance import paired_tests
from emcomm.experiment.wording import counted
from emcomm.tasks.text.keys import KeyLine
from emcomm.tasks.wsi.scoring import Measures, overall
from emcomm.tasks.wsi.semeval import Benchmark, heaviest_only

SUBSTITUTES, ICE, MEAN, SAME_MEAN = "substitutes", "ICE", "mean, tuned", "mean, as ICE"
NOISE, ONE_CLUSTER = "noise, as ICE", "one cluster"
Keys = Sequence[Sequence[KeyLine]]
"""A key for each seed."""
_COLUMNS = {
    "": ("fbc", "fnmi", "geometric_mean"),
    "single_": ("fbc", "fnmi", "harmonic_mean"),
}
_TESTS = {
    "single_harmonic_mean": [(ICE, SAME_MEAN), (ICE, MEAN), (ICE, "AI-KU base")],
    "geometric_mean": [(SUBSTITUTES, "Amrami and Goldberg 2018"), (SUBSTITUTES, ICE), (ICE, NOISE)],
    "fbc": [(SUBSTITUTES, ONE_CLUSTER), (ICE, ONE_CLUSTER)],
}
_MISSING = {
    "vectors": "Without --vectors, skip-gram was trained on the instances' own sentences.",
    "encoder": "Give --encoder for the substitutes.",
}


def _by_lemma(benchmark: Benchmark, keys: Keys, single: bool) -> dict[str, Measures]:
    """Averaged over the seeds."""
    scores = [benchmark.score(key, single).lemmas for key in keys]
    return {lemma: overall(each[lemma] for each in scores) for lemma in scores[0]}


def _row(scores: Mapping[str, dict[str, Measures]], lemmas: Sequence[str]) -> dict[str, float]:
    """In percent, as they are published."""
    row: dict[str, float] = {}
    for prefix, names in _COLUMNS.items():
        found = [scores[prefix][lemma] for lemma in lemmas if lemma in scores[prefix]]
        row |= {prefix + n: 100 * getattr(overall(found), n) if found else np.nan for n in names}
    return row


def _tests(lemmas: pd.DataFrame) -> Iterator[pd.DataFrame]:
    for measure, pairs in _TESTS.items():
        if present := [pair for pair in pairs if set(pair) <= set(lemmas.system)]:
            tests = paired_tests(lemmas, "system", "lemma", measure, present)
            tests.insert(0, "measure", measure.replace("_", " "))
            yield tests


def tables(benchmark: Benchmark, own: Mapping[str, Keys]) -> Tables:
    """Emcomm's systems keep only their heaviest label for the single-sense instances."""
    keys = {system: (each, list(map(heaviest_only, each))) for system, each in own.items()}
    together = [line._replace(labels=("all",), weights=()) for line in benchmark.gold]
    for system, key in ({ONE_CLUSTER: together} | benchmark.others).items():
        keys[system] = [key], [key]
    scores = {
        system: {
            "": _by_lemma(benchmark, graded, False),
            "single_": _by_lemma(benchmark, one, True),
        }
        for system, (graded, one) in keys.items()
    }

    def summary(lemmas: Sequence[str]) -> pd.DataFrame:
        rows = ({"system": s, **_row(scores[s], lemmas), "lemmas": len(lemmas)} for s in scores)
        return pd.DataFrame(rows)

    every = benchmark.lemmas
    untuned = [lemma for lemma in every if lemma not in benchmark.tuned]
    lemmas = pd.DataFrame(
        {"system": system, "lemma": lemma, "tuned_on": lemma not in untuned} | _row(each, [lemma])
        for system, each in scores.items()
        for lemma in every
    )
    found = {"all-lemmas": summary(every), "lemmas": lemmas}
    if not untuned:
        return found
    tests = pd.concat(_tests(lemmas[~lemmas.tuned_on]), ignore_index=True)
    return {"results": summary(untuned), "paired-tests": tests} | found


def sections(
    found: Tables, lemma: str, views: Mapping[str, Any], missing: list[str]
) -> list[Section]:
    captions = {
        "results": "On lemmas that no setting was chosen on. The first three measures are of "
        "graded labels on all instances; the single ones are of one label, on instances with one "
        "gold sense. In percent, by the 2014 scorer; k-means is averaged over seeds.",
        "paired-tests": "The mean difference in a lemma's own score, over the same lemmas, with a "
        "95% interval and a two-sided permutation test. Holm's correction is within a measure.",
        "all-lemmas": "On all lemmas, including those that the defaults were chosen on.",
    }
    scores: tuple[Block, ...] = (
        *(_MISSING[name] for name in missing),
        "Grades raise fuzzy NMI even where they mean nothing: compare with the row for noise.",
        *(Table(caption, found[name]) for name, caption in captions.items() if name in found),
    )
    caption = f"Figure 4.3.1. The instances of {lemma} by t-SNE, colored by their first gold sense."
    figure = Plot("figure-4.3.1", caption, partial(draw_instances, views))
    headline = found.get("results", found["all-lemmas"])
    in_short = opening(
        f"This study scored {counted(len(headline), 'system')} of sense induction on "
        f"{counted(headline.lemmas.iloc[0], 'lemma')} of SemEval-2013. Scores are in percent.",
        extremes(headline, "system", "geometric_mean"),
        extremes(headline, "system", "single_harmonic_mean"),
    )
    return [in_short, Section("Scores", scores), Section("Instances", [figure])]
