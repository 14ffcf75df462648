"""Sense disambiguation as a task. Trials are ranked on a part of the training set."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.devices import compute_mode
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree, merge
from emcomm.tasks.task import Goals, Share, Step, Task
from emcomm.tasks.text.encoders import load_encoder
from emcomm.tasks.text.senses import Instance, read_instances
from emcomm.tasks.text.vector_sources import load_vectors
from emcomm.tasks.text.vectors import Vectors
from emcomm.tasks.wsd import linear
from emcomm.tasks.wsd.encodings import encode
from emcomm.tasks.wsd.inventory import Inventory
from emcomm.tasks.wsd.lexicon import read_windows
from emcomm.tasks.wsd.lstm_training import FEWEST_VALIDATED, Trainer
from emcomm.tasks.wsd.senseval import find_samples
from emcomm.tasks.wsd.settings import Disambiguation, resolve_as
from emcomm.tasks.wsd.training import training_instances


class Tuning(Disambiguation):
    data: Path
    """Labelled instances, or Senseval's files: then the training set of the first task there."""


def _pack(value: object) -> Arrays:
    return {"json": np.frombuffer(json.dumps(value).encode(), np.uint8)}


class WsdTask(Task[Tuning]):
    metrics: ClassVar[Goals] = {"accuracy": "max", "training_loss": None}
    reserved = frozenset({"seed", "device", "threads"})
    input_settings = (
        *("data", "labels", "vectors", "lstm.context", "lstm.passage", "lstm.punctuation"),
        *("encoder", "encoding.context", "encoding.layers"),
    )
    tuned_on = frozenset({"data"})
    presets: ClassVar[Mapping[str, Tree]] = {
        "wsd": {
            "seeds": 1,
            "scheduler": "asha",
            "rungs": 1,
            "settings": {"method": "lstm", "lstm.validation": 0.2, "lstm.epochs": 24},
            "space": {"lstm.dropword": [0, 0.1, 0.2], "lstm.dropout": [0.3, 0.5]},
        }
    }

    def __init__(self, *layers: Tree) -> None:
        if not merge(*layers).get("data"):
            raise EmcommError("a sweep of word senses needs labelled instances: --data PATH")
        self.settings = resolve_as(Tuning, *layers)
        if self.settings.method == "mfs":
            raise EmcommError("the most frequent sense has nothing to tune")

    def read_inputs(self) -> Arrays:
        settings = self.settings
        samples = list(find_samples(settings.data).values())
        given = samples[0].training if samples else read_instances(settings.data)
        instances, words, arrays = training_instances(given, settings.labels), [], Arrays()
        if settings.encoder:
            encoder = load_encoder(settings.encoder)
            arrays["encodings"] = encode(encoder, instances, settings.encoding, progress=True)
        if settings.vectors:
            vectors = load_vectors(settings.vectors)
            words = [w for w in read_windows(instances, settings.lstm).words if vectors.row(w) >= 0]
            arrays["vectors"] = vectors.matrix[vectors.rows(words)]
        return arrays | _pack([list(map(dataclasses.astuple, instances)), words])

    def length(self) -> int:
        return self.settings.lstm.epochs if self.settings.method == "lstm" else 1

    def train(self, inputs: Arrays, share: Share) -> Iterator[Step]:
        settings, (rows, words) = self.settings, json.loads(inputs["json"].tobytes())
        instances = [Instance(*row) for row in rows]
        inventory = Inventory.of(instances)
        if settings.method != "lstm":
            trained = (
                linear.fit_encodings(inputs["encodings"], instances, inventory, settings.ridge)
                if settings.encoder
                else linear.fit_collocations(instances, inventory, settings.ridge)
            )
            if trained.accuracy is None:
                raise EmcommError("no lemma has two instances, so nothing can be left out")
            yield 1, {"accuracy": [trained.accuracy] * len(share.seeds)}
            return
        vectors = Vectors(words, inputs["vectors"]) if settings.vectors else None
        with compute_mode(share.threads):
            trainers = [
                Trainer(settings.lstm, instances, inventory, vectors, seed, share.device)
                for seed in share.seeds
            ]
            if not trainers[0].held.any():
                raise EmcommError(f"lstm.validation holds out under {FEWEST_VALIDATED} instances")
            for epoch in range(1, settings.lstm.epochs + 1):
                losses = [
                    np.nan if t.progress.stopped_at else t.advance()["loss"] for t in trainers
                ]
                best = [trainer.progress.best_accuracy or 0.0 for trainer in trainers]
                yield epoch, {"accuracy": best, "training_loss": losses}
