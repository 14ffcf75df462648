"""Instances as the words that could replace their target (Amrami and Goldberg 2018, 2019)."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import numpy.typing as npt
from scipy import sparse

from emcomm.experiment import cache
from emcomm.experiment.machine import local_cores
from emcomm.experiment.progress import progress_bar
from emcomm.tasks.text.inflections import dictionary_forms
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.wsi.settings import Induction, Prompting

if TYPE_CHECKING:
    from emcomm.tasks.text.encoders import Encoder

_CACHE_VERSION = 1
_DRAWS, _BAGS = 20, 15
"""Amrami and Goldberg draw this many substitutes for a bag, and this many bags an instance."""


class Substitutes(NamedTuple):
    """Of one lemma's instances."""

    words: npt.NDArray[np.str_]
    choices: npt.NDArray[np.int32]
    """`[instances, candidates]`, into `words`."""
    logits: npt.NDArray[np.float32]


def _cache_key(instances: Sequence[Instance], settings: Induction) -> bytes:
    folder = Path(str(settings.encoder)).expanduser()
    files = [(str(f.resolve()), f.stat().st_mtime_ns) for f in sorted(folder.glob("*"))]
    asked = settings.model_dump(include=set(Prompting.model_fields))
    texts = [(each.left, each.target, each.right) for each in instances]
    return json.dumps([_CACHE_VERSION, files, asked, texts]).encode()


def _predict(
    encoder: "Encoder",
    instances: Sequence[Instance],
    settings: Induction,
    advance: Callable[[int], None],
) -> Substitutes:
    from emcomm.experiment.devices import compute_mode
    from emcomm.tasks.wsi.masked_lm import predict

    parts = []
    with compute_mode(settings.threads or local_cores()):
        for part in predict(encoder, instances, settings):
            parts.append(part)
            advance(len(part[0]))
    pieces, logits = map(np.concatenate, zip(*parts, strict=True))
    used, choices = np.unique(pieces, return_inverse=True)
    words = [word.strip() for word in encoder.tokenizer.batch_decode(used[:, None].tolist())]
    return Substitutes(np.array(words), choices.reshape(pieces.shape).astype(np.int32), logits)


def find_substitutes(
    lemmas: Mapping[str, Sequence[Instance]], settings: Induction, progress: bool = False
) -> dict[str, Substitutes]:
    """Each lemma's are cached, so the model is loaded only if some are new."""

    @functools.cache
    def encoder() -> "Encoder":
        from emcomm.tasks.text.encoders import load_encoder

        return load_encoder(str(settings.encoder), settings.device, masked_lm=True)

    found, done = {}, 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        report(done, lemma)

    keys = {lemma: _cache_key(each, settings) for lemma, each in lemmas.items()}
    for lemma, key in keys.items() if settings.cache else ():
        if stored := cache.recall(key):
            found[lemma] = Substitutes(**stored)
    new = {lemma: instances for lemma, instances in lemmas.items() if lemma not in found}
    total = sum(map(len, new.values()))
    with progress_bar("substitutes", total, shown=progress and bool(new)) as report:
        for lemma, instances in new.items():
            found[lemma] = _predict(encoder(), instances, settings, advance)
            if settings.cache:
                cache.keep(keys[lemma], found[lemma]._asdict())
    return found


def probabilities(
    substitutes: Substitutes, instances: Sequence[Instance], settings: Induction
) -> tuple[Any, list[str]]:
    """Sparse `[instances, words]` and those words, as dictionary forms and without the target."""
    targets = [each.target for each in instances]
    spellings = [*substitutes.words.tolist(), *targets, instances[0].word]
    words, numbers = np.unique(dictionary_forms(spellings, settings.language), return_inverse=True)
    columns, own = numbers[substitutes.choices], numbers[len(substitutes.words) : -1]
    logits = substitutes.logits.astype(np.float64)
    weights = np.exp((logits - logits.max(1, keepdims=True)) / settings.temperature)
    weights[(columns == own[:, None]) | (columns == numbers[-1])] = 0
    weights /= weights.sum(1, keepdims=True).clip(np.finfo(float).tiny)
    places = np.arange(len(columns)).repeat(columns.shape[1]), columns.ravel()
    return sparse.csr_array((weights.ravel(), places), (len(columns), len(words))), words.tolist()


def embed_substitutes(
    substitutes: Substitutes, instances: Sequence[Instance], settings: Induction
) -> Any:
    """The TF-IDF vector that a bag of sampled substitutes has on average, at unit length.

    It stands for all of an instance's bags, so nothing is random and there is less to cluster.
    """
    bags, _ = probabilities(substitutes, instances, settings)
    bags.data = 1 - (1 - bags.data.clip(max=1)) ** _DRAWS
    rarity = 1 + np.log((1 + _BAGS * len(instances)) / (1 + _BAGS * bags.sum(0)))
    bags = bags * rarity
    lengths = np.sqrt((bags * bags).sum(1)).clip(np.finfo(float).tiny)
    return (bags / lengths[:, None]).tocsr()
