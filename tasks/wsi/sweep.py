"""Sense induction as a task. Trials see only the third of the lemmas that is for tuning."""

import dataclasses
import itertools
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree, merge
from emcomm.tasks.task import Goals, Share, Step, Task
from emcomm.tasks.text.keys import KeyLine
from emcomm.tasks.text.reading import Reading
from emcomm.tasks.text.senses import Instance
from emcomm.tasks.text.tokens import tokenise
from emcomm.tasks.text.vectors import Vectors
from emcomm.tasks.wsi.induction import by_lemma, find_senses, with_occurrences
from emcomm.tasks.wsi.semeval import Benchmark, heaviest_only, read_benchmark
from emcomm.tasks.wsi.settings import Induction, Prompting, resolve_as
from emcomm.tasks.wsi.sources import Source, check_vectors, prepare
from emcomm.tasks.wsi.substitutes import Substitutes

_GRADED, _SINGLE = ("geometric_mean", "fbc", "fnmi"), ("harmonic_mean", "fbc", "fnmi")
_GROUPS = (*Prompting.model_fields, *Reading.model_fields)


class InductionTrial(Induction):
    data: Path
    """SemEval-2013 task 13, or a file of instances with their senses."""


def _pack(source: Source, instances: list[Instance]) -> tuple[list[str], Arrays]:
    """The vectors' words, or the substitutes' lemmas, and their arrays."""
    if not isinstance(source, Vectors):
        names = itertools.product(range(len(source)), Substitutes._fields)
        arrays = zip(names, itertools.chain(*source.values()), strict=True)
        return list(source), {f"{number}.{field}": array for (number, field), array in arrays}
    parts = ([e.word, e.target, *tokenise(e.left), *tokenise(e.right)] for e in instances)
    words = sorted(word for word in set(itertools.chain(*parts)) if source.row(word) >= 0)
    matrices, rows = {"matrix": source.matrix, "contexts": source.contexts}, source.rows(words)
    return words, {name: matrix[rows] for name, matrix in matrices.items() if matrix is not None}


def _unpack(names: list[str], inputs: Arrays) -> Source:
    if "matrix" in inputs:
        return Vectors(names, inputs["matrix"], inputs.get("contexts"))
    return {
        lemma: Substitutes(*(inputs[f"{number}.{field}"] for field in Substitutes._fields))
        for number, lemma in enumerate(names)
    }


class WsiTask(Task[InductionTrial]):
    metrics: ClassVar[Goals] = dict.fromkeys((*_GRADED, *(f"single_{m}" for m in _SINGLE)), "max")
    input_settings = ("data", "vectors", "corpus", "sample", "language", *_GROUPS)
    tuned_on = frozenset({"data"})
    presets: ClassVar[Mapping[str, Tree]] = {
        "wsi": {
            "metric": "single_harmonic_mean",
            "second_metric": "geometric_mean",
            "space": {
                "window": [2, 3, 4, 7, 10],
                "unit_words": [False, True],
                "centre": [False, True],
            },
        }
    }

    def __init__(self, *layers: Tree) -> None:
        if not merge(*layers).get("data"):
            raise EmcommError("a sweep of sense induction needs gold senses: --data PATH")
        self.settings = resolve_as(InductionTrial, *layers)

    def read_inputs(self) -> Arrays:
        benchmark = read_benchmark(self.settings.data)
        tuning = benchmark.only(benchmark.tuned or set(benchmark.lemmas[::3]))
        lemmas = with_occurrences(by_lemma(tuning.instances), self.settings, self.settings.corpus)
        # Skip-gram, if it must be trained, reads all the text, as it does in `wsi induce`.
        text = lemmas if self.settings.encoder else by_lemma(benchmark.instances)
        instances = list(itertools.chain(*lemmas.values()))
        names, arrays = _pack(prepare(text, self.settings, self.settings.corpus), instances)
        records = json.dumps([names, list(map(dataclasses.astuple, instances)), tuning.gold])
        return arrays | {"records": np.frombuffer(records.encode(), np.uint8)}

    def goals(self, inputs: Arrays) -> Goals:
        if "matrix" in inputs:  # refuse now what every trial would
            check_vectors(Vectors([], inputs["matrix"], inputs.get("contexts")), self.settings)
        return self.metrics

    def train(self, inputs: Arrays, share: Share) -> Iterator[Step]:
        names, instances, gold = json.loads(inputs["records"].tobytes())
        source, lemmas = _unpack(names, inputs), by_lemma(itertools.starmap(Instance, instances))
        benchmark, rows = Benchmark([], list(itertools.starmap(KeyLine, gold)), {}), []
        for seed in share.seeds:
            settings = self.settings.model_copy(update={"seed": seed})
            with threadpool_limits(share.threads):
                found = [find_senses(each, source, settings) for each in lemmas.values()]
            key = [line for senses in found for line in senses.key()]
            graded = benchmark.score(key).overall
            single = benchmark.score(heaviest_only(key), single=True).overall
            rows.append(
                [*(getattr(graded, m) for m in _GRADED), *(getattr(single, m) for m in _SINGLE)]
            )
        yield 1, dict(zip(self.metrics, np.transpose(rows), strict=True))
