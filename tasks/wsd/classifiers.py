"""Each method's stored weights, as a function from instances to logits.

A method imports its own libraries, so that only two of them wait for torch.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from emcomm.experiment.arrays import Arrays, Floats, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.wsd import linear
from emcomm.tasks.wsd.inventory import Inventory
from emcomm.tasks.wsd.settings import Disambiguation

Classifier = Callable[[Sequence[Instance], Ints], Floats]
"""From instances and their lemmas' numbers to `[instances, most senses]`."""


class Parts(NamedTuple):
    settings: Disambiguation
    inventory: Inventory
    arrays: Arrays
    progress: bool


def _most_frequent(parts: Parts) -> Classifier:
    with np.errstate(divide="ignore"):
        log_counts = np.log(parts.inventory.counts)
    return lambda _, lemmas: log_counts[lemmas]


def _collocations(parts: Parts) -> Classifier:
    from emcomm.tasks.wsd.collocations import Collocations

    def classify(instances: Sequence[Instance], lemmas: Ints) -> Floats:
        found, arrays = Collocations(instances), parts.arrays
        return linear.logits(
            arrays,
            lemmas,
            parts.inventory,
            lambda lemma, rows: found.matrix(rows, arrays[f"{lemma}.features"]),
        )

    return classify


def _encoder(parts: Parts) -> Classifier:
    from emcomm.experiment.devices import compute_mode
    from emcomm.tasks.text.encoders import load_encoder
    from emcomm.tasks.wsd.encodings import encode, fingerprint

    settings = parts.settings
    encoder = load_encoder(str(settings.encoder), settings.device)
    if fingerprint(encoder).encode() != parts.arrays["fingerprint"].tobytes():
        raise EmcommError(f"{settings.encoder} is not the encoder that this model was trained on")

    def classify(instances: Sequence[Instance], lemmas: Ints) -> Floats:
        with compute_mode(settings.cores):
            vectors = encode(encoder, instances, settings.encoding, parts.progress)
        return linear.logits(parts.arrays, lemmas, parts.inventory, lambda _, rows: vectors[rows])

    return classify


def _lstm(parts: Parts) -> Classifier:
    import torch

    from emcomm.experiment.devices import choose_device, compute_mode
    from emcomm.tasks.wsd.blstm import Blstm
    from emcomm.tasks.wsd.lexicon import read_windows, renumber

    settings, device = parts.settings, choose_device(parts.settings.device)
    words = parts.arrays["words"].tobytes().decode().split("\n")
    numbers = {word: number for number, word in enumerate(words)}
    state = {n: torch.from_numpy(a).float() for n, a in parts.arrays.items() if n != "words"}
    network = Blstm(settings.lstm, parts.inventory, state["embedding"], state["rarity"])
    network.load_state_dict(state)
    network.to(device)

    def classify(instances: Sequence[Instance], lemmas: Ints) -> Floats:
        sides = renumber(read_windows(instances, settings.lstm), numbers)
        with compute_mode(settings.cores):
            logits = network.logits(*(torch.from_numpy(x).to(device) for x in (sides, lemmas)))
        return logits.double().numpy(force=True)

    return classify


CLASSIFIERS: dict[str, Callable[[Parts], Classifier]] = {
    "mfs": _most_frequent,
    "collocations": _collocations,
    "encoder": _encoder,
    "lstm": _lstm,
}
