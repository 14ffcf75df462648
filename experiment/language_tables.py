"""Reads a table of messages and their meanings."""

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq

from emcomm.experiment import user_files
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import Row

Column = npt.NDArray[Any]
_MESSAGE = {"message": ("messages", "utterance")}
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
"""The names that pandas gives the column of its index."""
_CODE = re.compile(r"0\d")
"""Digits that are no number: 01 is not 1."""
_MAYBE_THOUSANDS = re.compile(r"\d{1,3},\d{3}")
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d{1,2}|\d{4,})")
"""One such cell shows what the commas in its column are."""
_IN_BRACKETS = re.compile(r"\[[^\[\]]*\]")


def _composed(text: str) -> str:
    """An accented letter is one character, however it was typed."""
    return unicodedata.normalize("NFC", text)


@dataclass(frozen=True)
class LanguageTable:
    """The rows of a user's table."""

    source: str
    messages: Sequence[str | list[Any]]
    columns: dict[str, Column]
    """The other columns, each of numbers or of text."""

    def symbols(self, characters: bool) -> list[list[str]]:
        """Each message's symbols, as text."""
        texts = [_composed(message) for message in self.messages if isinstance(message, str)]
        if not texts:
            return [list(map(str, message)) for message in self.messages]
        if characters:
            return [list(text) for text in texts]
        if all(map(_IN_BRACKETS.fullmatch, texts)):  # lists or arrays, as Python prints them
            return [re.findall(r"[^\s,'\"]+", text[1:-1]) for text in texts]
        return [text.split() for text in texts]


def _typed(rows: Sequence[Row], name: str) -> Column:
    """Numbers if every cell is one."""
    cells = [_composed(row.cells[name]) for row in rows]
    examples = dict(zip(cells, rows, strict=True))
    if "" in examples or any(map(_CODE.match, examples)):
        return np.array([cell or None for cell in cells], object)
    if not rows[0].decimal_commas:
        with suppress(ValueError):  # the quick way, for plainly written numbers
            if np.isfinite(plain := np.array(cells, np.float64)).all():
                return plain
    numbers, faults = {}, []
    has_decimal_commas = any(map(_DECIMAL_COMMA.fullmatch, examples))
    for cell, row in examples.items():
        try:
            is_settled = has_decimal_commas and _MAYBE_THOUSANDS.fullmatch(cell)
            numbers[cell] = float(cell.replace(",", ".")) if is_settled else row.number(name)
        except EmcommError as fault:
            faults.append(fault)
    if not faults:
        return np.array([numbers[cell] for cell in cells])
    if sum(number % 1 != 0 for number in numbers.values()) > len(faults):
        raise faults[0]  # a stray word among measurements must not turn them into categories
    return np.array(cells, object)


def _from_text(path: Path) -> LanguageTable:
    rows = list(user_files.read_rows(path, _MESSAGE, holds_prose=True))
    if not rows:
        return LanguageTable(str(path), [], {})
    names = [name for name in rows[0].header if not _ROW_NUMBERS.fullmatch(name)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise EmcommError(f"{path}: two columns are called {repeated[0]!r}")
    columns = {name: _typed(rows, name) for name in names if name != "message"}
    return LanguageTable(str(path), [row.cells["message"] for row in rows], columns)


def _from_corpus(path: Path) -> LanguageTable:
    utterances = []
    for number, line in enumerate(user_files.read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            utterance = json.loads(line)
        except (ValueError, RecursionError):
            utterance = None
        if not isinstance(utterance, list):
            raise Row(path, number, {}).fault("expected a list of symbols, such as [7, 2, 2]")
        utterances.append(utterance)
    return LanguageTable(str(path), utterances, {})


def _column(values: Any) -> Column:
    """Numbers as floats, and anything else as text. A missing value is None."""
    is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
    if is_number and np.isfinite(numbers := values.to_numpy().astype(np.float64)).all():
        return np.asarray(numbers)
    cells = values.to_pylist()
    return np.array([None if cell is None or cell != cell else str(cell) for cell in cells], object)


def _from_arrow(table: Any, source: str) -> LanguageTable:
    synonyms = dict.fromkeys(("message", *_MESSAGE["message"]), "message")
    names = user_files.canonical(table.column_names, synonyms)
    if names.count("message") != 1:
        raise EmcommError(f"{source}: expected one column called message")
    columns = {}
    for name, values in zip(names, table.columns, strict=True):
        if name == "message" or _ROW_NUMBERS.fullmatch(name):
            continue
        if not pa.types.is_nested(values.type):
            columns[name] = _column(values)
            continue
        vectors = values.to_pylist()
        if not all(isinstance(v, list) and len(v) == len(vectors[0]) for v in vectors):
            raise EmcommError(f"{source}: {name} must hold plain values, or lists of one length")
        for place, parts in enumerate(zip(*vectors, strict=True)):
            columns[f"{name}_{place}"] = _column(pa.chunked_array([parts]))
    said = table.column(names.index("message"))
    if said.null_count:
        raise EmcommError(f"{source}, row {said.to_pylist().index(None) + 1}: no message")
    messages = [each if isinstance(each, list) else str(each) for each in said.to_pylist()]
    return LanguageTable(source, messages, columns)


def read_language(source: Any) -> LanguageTable:
    """From a DataFrame, or from a file: Parquet, an ELCC corpus (.jsonl) or delimited text."""
    try:
        if hasattr(source, "columns"):
            return _from_arrow(pa.table(source.rename(columns=str)), "the table")
        path = Path(source)
        if path.suffix.lower() == ".parquet":
            return _from_arrow(
                pq.read_table(pa.BufferReader(user_files.read_bytes(path))), str(path)
            )
    except pa.ArrowException as error:
        name = "the table" if hasattr(source, "columns") else source
        raise EmcommError(f"cannot read {name}: {str(error).splitlines()[0]}") from None
    return _from_corpus(path) if path.suffix.lower() == ".jsonl" else _from_text(path)
