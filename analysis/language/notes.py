"""Signs that a table of messages was not read as it was meant."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from emcomm.experiment.language_tables import Column
from emcomm.populations.meanings import Meanings
from emcomm.populations.messages import Messages, lengths


def on_messages(said: Messages, vocabulary: Sequence[str]) -> Iterator[str]:
    if said.shape[1] == 1 and not all(len(s) == 1 or s.isdigit() for s in vocabulary):
        yield "every message is one symbol; put blanks between symbols, or pass --characters"
    if (is_empty := lengths(said) == 0).any():
        yield f"message {is_empty.argmax() + 1} is empty, and counts as one of length 0"


def _on_text(name: str, column: Column) -> Iterator[str]:
    spellings: dict[str, str] = {}
    for value in dict.fromkeys(column):
        plain = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        if (other := spellings.setdefault(plain, value)) != value:
            yield f"{name!r} has {other!r} and {value!r}, which count as different values"
            break
    is_number = np.isfinite(pd.to_numeric(column, errors="coerce"))
    if 0.5 < is_number.mean() < 1:
        yield f"{name!r} has {column[is_number.argmin()]!r} among numbers; it counts as a value"


def on_meanings(meanings: Meanings, columns: Mapping[str, Column]) -> Iterator[str]:
    for name, column in columns.items() if meanings.are_attributes else ():
        if len(columns) > 1 and len(pd.unique(column)) == len(column):
            yield f"{name!r} differs in every row; if it is no attribute, pass --attributes"
        if column.dtype == object:
            yield from _on_text(name, column)
    if meanings.distance == "cosine" and not meanings.values.any(1).all():
        yield "a meaning of all zeros has no cosine distance; choose another --meaning-distance"
