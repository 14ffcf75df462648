"""Measures a language that was made anywhere, as a run's own are measured."""

import itertools
from collections.abc import Sequence
from typing import Any, cast, get_args

import numpy as np
import pandas as pd

from emcomm.analysis.language import notes
from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.folder import Location
from emcomm.experiment.language_tables import Column, LanguageTable, read_language
from emcomm.populations import messages
from emcomm.populations.language import LanguageMeasures, synchronisation
from emcomm.populations.meanings import MeaningDistance, Meanings, MessageDistance, categories
from emcomm.populations.messages import Messages

MEASURES = ("topsim", "posdis", "bosdis", "entropy", "length")
_LONGEST_MESSAGE = 10_000
_MOST_SYMBOLS = 1_000_000
_MOST_CELLS = 200_000_000


def _require_choice(what: str, name: str, choices: Sequence[str]) -> None:
    if name not in choices:
        raise EmcommError(f"unknown {what} {name!r}; {suggestion(name, choices)}")


def _numbered(source: str, said: Sequence[Sequence[str]]) -> tuple[Messages, dict[str, int]]:
    """The messages as integers, and each symbol's. Symbols that are numbers keep their order."""
    symbols = list(itertools.chain.from_iterable(said))
    vocabulary = sorted(set(symbols), key=lambda symbol: (len(symbol), symbol))
    lengths = np.array(list(map(len, said)))
    if not vocabulary:
        raise EmcommError(f"{source} holds no messages")
    limits = {
        "symbols in one message": (lengths.max(), _LONGEST_MESSAGE),
        "different symbols": (len(vocabulary), _MOST_SYMBOLS),
        "rows times the longest message": (len(said) * lengths.max(), _MOST_CELLS),
    }
    for what, (found, limit) in limits.items():
        if found > limit:
            raise EmcommError(
                f"{source} is too large: {found:,} {what}, and the limit is {limit:,}"
            )
    numbers = {symbol: number for number, symbol in enumerate(vocabulary)}
    flat = np.fromiter(map(numbers.__getitem__, symbols), np.int32, len(symbols))
    return messages.from_ragged(flat, lengths, lengths.max()), numbers


def _chosen(table: LanguageTable, names: Sequence[str]) -> dict[str, Column]:
    for name in names:
        _require_choice("column", name, list(table.columns))
        if (is_missing := pd.isna(table.columns[name])).any():
            raise EmcommError(f"{table.source}: message {is_missing.argmax() + 1} has no {name}")
    return {name: table.columns[name] for name in names}


def _values(columns: dict[str, Column], distance: str | None) -> Column:
    """Floats if the columns hold feature vectors, and otherwise integers."""
    texts = [name for name, column in columns.items() if column.dtype == object]
    if texts and distance not in (None, "hamming"):
        raise EmcommError(f"the {distance} distance needs numbers, and {texts[0]!r} holds text")
    if texts or distance == "hamming":
        return np.hstack([categories(column[:, None]) for column in columns.values()])
    values = np.column_stack(list(columns.values()))
    fractional = values[:, (values % 1 != 0).any(0)]
    if not fractional.size:
        return values.astype(np.int64)
    # A few sizes such as 0.5 and 1.5, used over and over, are still the values of an attribute.
    is_continuous = 2 * len(np.unique(fractional, axis=0)) > len(np.unique(values, axis=0))
    return values if distance or is_continuous else categories(values)


def _by_speaker(
    meanings: Meanings, said: Messages, eos: int | None, speaker: Column
) -> pd.DataFrame:
    """A row of measures for each speaker, with synchronisation if all name the same meanings."""
    in_order = np.lexsort(meanings.values.T)
    groups = pd.Series(in_order).groupby(speaker[in_order])
    rows = {name: group.to_numpy() for name, group in groups}
    values = [meanings.values[own] for own in rows.values()]
    if all(np.array_equal(own, values[0]) for own in values):
        languages = said[np.stack(list(rows.values()))]
        found = LanguageMeasures(meanings._replace(values=values[0]), eos)(languages)
        if meanings.names:
            found["synchronisation"] = synchronisation(languages)
        return pd.DataFrame(found, list(rows))
    each = (
        pd.DataFrame(
            LanguageMeasures(meanings._replace(values=meant), eos)(said[None, own]), [name]
        )
        for meant, (name, own) in zip(values, rows.items(), strict=True)
    )
    return pd.concat(each)


def score(
    table: Location | pd.DataFrame,
    *,
    eos: str | int | None = None,
    attributes: Sequence[str] | None = None,
    by: str | None = None,
    characters: bool = False,
    meaning_distance: str | None = None,
    message_distance: str = "edit",
) -> dict[str, Any]:
    """The measures of a language, from a file or DataFrame with a column `message`.

    The other columns are the attributes, unless `attributes` names them. `by` is a column that
    tells speakers apart: each is measured alone, and the figures are their means. A measure that
    is undefined is NaN.
    """
    _require_choice("meaning distance", meaning_distance or "hamming", get_args(MeaningDistance))
    _require_choice("message distance", message_distance, get_args(MessageDistance))
    read = read_language(table)
    said, numbers = _numbered(read.source, read.symbols(characters))
    end = None if eos is None else numbers.get(str(eos), len(numbers))
    said = messages.cut(said, end)
    columns = _chosen(read, attributes or [name for name in read.columns if name != by])
    meanings = Meanings(
        _values(columns, meaning_distance) if columns else np.zeros((len(said), 1)),
        list(columns),
        meaning_distance=cast(MeaningDistance | None, meaning_distance),
        message_distance=cast(MessageDistance, message_distance),
    )
    doubts = [*notes.on_messages(said, list(numbers)), *notes.on_meanings(meanings, columns)]
    if end == len(numbers):
        doubts.append(f"no message holds the EOS {str(eos)!r}")
    if not (by or attributes) and "agent" in columns:
        doubts.append("agent counts as an attribute; if it names the speakers, pass --by agent")
    if by:
        speaker = _values(_chosen(read, [by]), None)[:, 0]
        measured = _by_speaker(meanings, said, end, speaker)
    else:
        measured = pd.DataFrame(LanguageMeasures(meanings, end)(said[None]))
    return {
        **dict.fromkeys(MEASURES, np.nan),
        **measured.mean().to_dict(),
        "rows": len(said),
        "speakers": len(measured),
        "symbols": len(np.unique(said[said != messages.NOTHING])),
        "attributes": list(columns),
        "meaning_distance": meanings.distance if columns else None,
        "message_distance": message_distance,
        "notes": doubts,
    }
