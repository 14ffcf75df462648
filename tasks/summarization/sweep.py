"""The summariser as a task, scored by ROUGE on a corpus's topics."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree, flatten, merge, validate
from emcomm.tasks.summarization.collection import Matrix
from emcomm.tasks.summarization.evaluation import METRICS, PROTOCOLS, Benchmark
from emcomm.tasks.summarization.sentence_vectors import embed
from emcomm.tasks.summarization.settings import TUNED, Models, Summarization, resolve
from emcomm.tasks.summarization.topics import Topic, read_topics
from emcomm.tasks.task import Goals, Share, Step, Task
from emcomm.tasks.text.reading import Reading

FOLDS = 5
"""Topics are dealt to them in turn, in order of name."""
_UNREAD = Reading().model_dump() | {"language": "en"}


class Tuning(Summarization):
    data: Path
    """Opinosis or DUC 2004."""


def _topics(packed: bytes) -> list[Topic]:
    return [Topic(*fields) for fields in json.loads(packed)]


@lru_cache(1)
def _benchmark(packed: bytes) -> Benchmark:
    return Benchmark(_topics(packed))


@lru_cache(4)
def _embedded(kind: str, packed: bytes, models: Models) -> Matrix:
    return embed(kind, _benchmark(packed).sentences, models)


class SummarizationTask(Task[Tuning]):
    reserved = frozenset({"seed", "device"})
    input_settings = ("data", "similarity", *sorted(flatten(Models()).keys() - reserved))
    tuned_on = frozenset({"data"})
    presets: ClassVar[Mapping[str, Tree]] = {
        "summarization": {
            "seeds": 1,
            "space": {"similarity": ["tfidf", "overlap", "tfidf,positive,negative"], **TUNED},
        }
    }

    def __init__(self, *layers: Tree) -> None:
        given = merge(*layers)
        if not (data := given.pop("data", None)):
            raise EmcommError("the summariser is tuned on Opinosis or DUC 2004: give --data")
        if unused := [name for name, usual in _UNREAD.items() if given.get(name, usual) != usual]:
            raise EmcommError(f"{unused[0]} would have no effect: the corpora are English text")
        self.settings = validate(Tuning, resolve(given).model_dump() | {"data": data})

    def read_inputs(self) -> Arrays:
        packed, models = json.dumps(read_topics(self.settings.data)).encode(), self.settings.models
        vectors = {kind: _embedded(kind, packed, models) for kind in self.settings.embeddings}
        return {"topics": np.frombuffer(packed, np.uint8), **vectors}

    def goals(self, inputs: Arrays) -> Goals:
        """The corpus's own metric comes first, and has a score for each fold of the topics."""
        topics = _topics(inputs["topics"].tobytes())
        first = PROTOCOLS[topics[0].corpus].metrics[0]
        folds = (f"test_{first}_fold_{fold + 1}" for fold in range(min(FOLDS, len(topics))))
        return {name: "max" if name in METRICS else None for name in (first, *METRICS, *folds)}

    def train(self, inputs: Arrays, share: Share) -> Iterator[Step]:
        benchmark = _benchmark(inputs["topics"].tobytes())
        benchmark.attach({kind: inputs[kind] for kind in self.settings.embeddings})
        seeded = (self.settings.model_copy(update={"seed": seed}) for seed in share.seeds)
        runs = [benchmark.score(benchmark.summaries(settings)) for settings in seeded]
        scores = {name: np.array([[row[name] for row in run] for run in runs]) for name in METRICS}
        first = benchmark.protocol.metrics[0]
        for fold in range(min(FOLDS, len(benchmark.names))):
            scores[f"test_{first}_fold_{fold + 1}"] = scores[first][:, fold::FOLDS]
        yield 1, {name: values.mean(1) for name, values in scores.items()}
