"""What instances are embedded with: word vectors, or each lemma's substitutes."""

import itertools
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.documents import Paths, find_files
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.text.tokens import tokenise
from emcomm.tasks.text.vector_sources import load_vectors
from emcomm.tasks.text.vectors import Vectors
from emcomm.tasks.wsi.settings import Induction

if TYPE_CHECKING:
    from emcomm.tasks.wsi.substitutes import Substitutes

Lemmas = Mapping[str, Sequence[Instance]]
Source = Vectors | Mapping[str, "Substitutes"]
_LITTLE_TEXT = 5 << 20
_TINY_TEXT = 100 << 10
_BYTES_TO_TRAIN_ON, _MOST_EPOCHS = 1 << 20, 100


def _recipe(size: int, settings: Induction) -> dict[str, Any]:
    """Skip-gram's settings for this many bytes. Little text needs more passes."""
    if size > _LITTLE_TEXT:
        return {"threads": settings.threads}
    small = {"dimensions": 50, "window": 2, "subsample": 1e-3, "learning_rate": 0.05, "epochs": 10}
    if size > _TINY_TEXT:
        return small | {"min_count": 2, "threads": 1}
    epochs = min(_BYTES_TO_TRAIN_ON // (size + 1), _MOST_EPOCHS)
    return small | {"min_count": 1, "threads": 1, "window": 5, "epochs": epochs}


def _train(lemmas: Lemmas, corpus: Paths | None, settings: Induction, progress: bool) -> Vectors:
    from emcomm.tasks import embeddings

    if progress:
        print("No --vectors: training skip-gram on the given text", file=sys.stderr)
    if corpus:
        recipe = _recipe(1 + sum(file.stat().st_size for file in find_files(corpus)), settings)
        recipe |= settings.reading
        return embeddings.train(corpus, progress=progress, seed=settings.seed, **recipe)
    texts = dict.fromkeys(each.text for each in itertools.chain(*lemmas.values()))
    recipe = _recipe(sum(map(len, texts)), settings)
    passages = map(tokenise, texts)
    return embeddings.train_on_tokens(passages, progress=progress, seed=settings.seed, **recipe)


def check_vectors(vectors: Vectors, settings: Induction) -> None:
    if vectors.contexts is None and settings.needs_both_matrices:
        raise EmcommError(
            f"{settings.vectors} lacks skip-gram's context matrix, which the semantic weights and "
            "summed=context need; use a model of `emcomm embed train`, or --set semantic=false, "
            "or --method mean"
        )


def prepare(
    lemmas: Lemmas, settings: Induction, corpus: Paths | None = None, progress: bool = False
) -> Source:
    """The slow part, which does not depend on how instances are then weighed and clustered."""
    if settings.encoder:
        from emcomm.tasks.wsi.substitutes import find_substitutes

        return find_substitutes(lemmas, settings, progress)
    if settings.vectors:
        return load_vectors(settings.vectors)
    if (
        len({word for each in itertools.chain(*lemmas.values()) for word in tokenise(each.text)})
        < 2
    ):
        nothing = np.zeros((1, 1), np.float32)
        return Vectors([""], nothing, nothing)
    return _train(lemmas, corpus, settings, progress)
