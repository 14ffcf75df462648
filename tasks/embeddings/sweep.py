"""Training word vectors as a task. Trials are ranked on the validation half of each word test."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree, merge, validate
from emcomm.tasks.embeddings import evaluation, training, word_tests
from emcomm.tasks.embeddings.corpus import Corpus, encode, read_passages
from emcomm.tasks.embeddings.settings import Embedding, resolve
from emcomm.tasks.embeddings.word_tests import Part, WordTest
from emcomm.tasks.task import Goals, Share, Step, Task
from emcomm.tasks.text.reading import Reading
from emcomm.tasks.text.vectors import Vectors

_PREFIXES: dict[Part, str] = {"validation": "", "test": "test_"}
_SCORES = ("quality", *word_tests.STANDARD)


class EmbeddingTrial(Embedding):
    data: Path
    """A text file, or a folder of them."""


def _measure(vectors: Vectors, tests: list[WordTest]) -> dict[str, float]:
    """`quality` weighs each score by its coverage, or dropping hard words would pay."""
    found = {}
    for part, prefix in _PREFIXES.items():
        scores = [evaluation.score(vectors, test.part(part)) for test in tests]
        found[f"{prefix}quality"] = np.nansum([s.score * s.coverage for s in scores]) / len(scores)
        found |= {prefix + score.test: score.score for score in scores}
    return found


class EmbeddingTask(Task[EmbeddingTrial]):
    metrics: ClassVar[Goals] = {p + name: "max" for p in _PREFIXES.values() for name in _SCORES}
    input_settings = ("data", "passage", "min_count", "max_words", *Reading.model_fields)
    tuned_on = frozenset({"data"})
    presets: ClassVar[Mapping[str, Tree]] = {
        "skipgram": {
            "seeds": 1,
            "trials": 16,
            "search": "optuna",
            "space": {
                "window": {"uniform": [2, 15]},
                "negatives": {"uniform": [2, 15]},
                "subsample": {"log_uniform": [1e-5, 1e-3]},
                "learning_rate": {"log_uniform": [0.01, 0.1]},
            },
        }
    }

    def __init__(self, *layers: Tree) -> None:
        given = merge(*layers)
        if not (data := given.pop("data", None)):
            raise EmcommError("a sweep of word vectors needs text: --data FILE_OR_FOLDER")
        self.settings = validate(EmbeddingTrial, resolve(given).model_dump() | {"data": data})

    def read_inputs(self) -> Arrays:
        passages = read_passages(self.settings.data, self.settings)
        corpus = encode(passages, self.settings, io.BytesIO())
        words = np.frombuffer("\n".join(corpus.words).encode(), np.uint8)
        return {"words": words, "counts": corpus.counts, "text": corpus.read()}

    def length(self) -> int:
        return self.settings.steps

    def needed_bytes(self, inputs: Arrays, seeds: int) -> int:
        weights = training.needed_bytes(self.settings, len(inputs["counts"]))
        return seeds * weights + 2 * inputs["text"].nbytes

    def train(self, inputs: Arrays, share: Share) -> Iterator[Step]:
        words, tests = inputs["words"].tobytes().decode().split("\n"), word_tests.standard_tests()
        corpus = Corpus(words, inputs["counts"], io.BytesIO(inputs["text"].tobytes()))
        place = {"device": share.device, "threads": share.threads}
        runs = [
            training.epochs(corpus, self.settings.model_copy(update=place | {"seed": seed}))
            for seed in share.seeds
        ]
        for step, models in enumerate(zip(*runs, strict=True), 1):
            found = [_measure(vectors, tests) for vectors in models]
            yield step, {name: [each[name] for each in found] for name in self.metrics}
