"""fastText's .bin models, through gensim, which reads them without unpickling."""

import logging
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.machine import require_memory
from emcomm.tasks.text.documents import unpacked
from emcomm.tasks.text.vectors import Vectors

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_HEADER = struct.Struct("<14id3i")
_SUPERVISED = 3
_BYTES_AT_ONCE = 1 << 20
_ADVICE = "use the model's .vec file"


def _length_and_zeros(file: IO[bytes], zeros_sought: int) -> tuple[int, int]:
    length = zeros = 0
    while chunk := file.read(_BYTES_AT_ONCE):
        length += len(chunk)
        zeros += chunk.count(0) if zeros < zeros_sought else 0
    return length, zeros


def _check(path: Path) -> None:
    """gensim trusts the header: it loops for ever on a file that ends within the vocabulary."""
    with unpacked(path) as file:
        fields = _HEADER.unpack(file.read(_HEADER.size))
        dimensions, kind, buckets, words = fields[2], fields[9], fields[10], fields[15]
        if kind == _SUPERVISED:
            raise EmcommError(f"{path} is a fastText classifier, which gensim cannot read")
        weights = 4 * dimensions * (buckets + 2 * words)
        require_memory(weights + 4 * dimensions * words, _ADVICE)
        length, zeros = _length_and_zeros(file, words)
    if min(dimensions, words) < 1 or length < weights or zeros < words:
        raise EmcommError(f"{path}: this fastText model is cut short, damaged or quantised")


@contextmanager
def _uncompressed(path: Path) -> Iterator[str]:
    """Given a gzipped model, gensim can take the packed bytes for its weights."""
    with path.open("rb") as file:
        is_plain = file.read(len(FASTTEXT_MAGIC)) == FASTTEXT_MAGIC
    if is_plain:
        yield str(path)
        return
    with tempfile.NamedTemporaryFile() as copy, unpacked(path) as file:
        shutil.copyfileobj(file, copy)
        copy.flush()
        yield copy.name


def read_fasttext(path: Path) -> Vectors:
    """The vocabulary's vectors, with their subwords added in. Other words get none."""
    from gensim.models.fasttext import load_facebook_vectors

    logging.getLogger("gensim.models._fasttext_bin").disabled = True  # it lists undecodable words
    try:
        _check(path)
        with _uncompressed(path) as plain:
            model = load_facebook_vectors(plain)
    except (struct.error, AssertionError, NotImplementedError, ValueError) as error:
        raise EmcommError(f"{path}: gensim cannot read this fastText model: {error}") from None
    counts = np.asarray(model.expandos["count"], np.int64)
    return Vectors(list(model.index_to_key), model.vectors, counts=counts)
