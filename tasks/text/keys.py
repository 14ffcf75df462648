"""Key files: a line of `lemma instance label[/weight] ...` for each instance.

All-words keys have no lemma: `instance label ...`.
Lines are given as they stand. What a repeated instance, a missing weight or a line without a
label means is up to each task's scorer.
"""

import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from emcomm.experiment.decoding import LABEL_ENCODINGS
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.user_files import read_any_script

_COMMENT = "!!"
_LINES_SAMPLED = 20
_HEADER = re.compile(r"[#\s]*(lemma|word|item|lexelt)\s+(instance|id|instance_id)\s+[a-z]", re.I)
_HEADER_BY_ID = re.compile(r"[#\s]*(instance|id|instance_id)\s+(sense|label|key)\w*\s*$", re.I)
_ALL_WORDS_ID = re.compile(r"(\S+\.)?d\d+\.s\d+\.[th]\d+")
_SENSE_KEY = re.compile(r"\S+%[1-5]:\d\d:\d\d:\S*|(bn|wn):\d{8}[nvars]")
"""Of WordNet or BabelNet."""


class KeyLine(NamedTuple):
    lemma: str
    """Empty in an all-words key."""
    instance: str
    labels: tuple[str, ...]
    weights: tuple[float | None, ...] = ()
    """One for each label, None where it has none. For writing, it may be empty."""


def _weighted(token: str) -> tuple[str, float | None]:
    label, _, weight = token.rpartition("/")
    try:
        return (label, float(weight.replace(",", "."))) if label else (token, None)
    except ValueError:
        return token, None  # the slash is part of the label


def _fields(text: str) -> list[tuple[int, list[str]]]:
    """Of each line that has any, with its number."""
    rows: list[tuple[int, list[str]]] = []
    for number, line in enumerate(unicodedata.normalize("NFC", text).split("\n"), 1):
        tokens = line.split()
        if _COMMENT in line:
            tokens = list(itertools.takewhile(lambda t: not t.startswith(_COMMENT), tokens))
        if tokens and (rows or not (_HEADER.match(line) or _HEADER_BY_ID.match(line))):
            rows.append((number, tokens))
    return rows


def _has_no_lemmas(rows: Sequence[list[str]]) -> bool:
    """With lemmas, lines of two fields would answer nothing, and first fields would repeat."""
    for first, *rest in rows[:_LINES_SAMPLED]:
        if _ALL_WORDS_ID.fullmatch(first) or (rest and _SENSE_KEY.fullmatch(rest[0])):
            return True
    pairs = sum(len(row) == 2 for row in rows)
    return pairs > max(len(rows) / 2, 1) and len({row[0] for row in rows}) == len(rows)


def parse_key(text: str, source: object, by_id: bool = False) -> list[KeyLine]:
    """`by_id` says that it is an all-words key. Otherwise the content tells."""
    rows = _fields(text)
    by_id = by_id or _has_no_lemmas([tokens for _, tokens in rows])
    lines: list[KeyLine] = []
    for number, given in rows:
        tokens = ["", *given] if by_id else given
        if len(tokens) < 2 or given[0].startswith(("<", "{")):
            form = "instance label ..." if by_id else "lemma instance label ..."
            raise EmcommError(f"{source}, line {number}: expected `{form}`")
        pairs = [_weighted(token) for token in tokens[2:]]
        labels, weights = zip(*pairs, strict=True) if pairs else ((), ())
        if not all(weight is None or 0 <= weight < math.inf for weight in weights):
            raise EmcommError(f"{source}, line {number}: a weight is negative or not finite")
        lines.append(KeyLine(tokens[0], tokens[1], labels, weights))
    if not lines:
        raise EmcommError(f"{source} is empty; expected lines of `lemma instance label ...`")
    return lines


def read_key(path: Location, encoding: str | None = None) -> list[KeyLine]:
    return parse_key(read_any_script(Path(path), encoding, LABEL_ENCODINGS), path)


def format_line(line: KeyLine) -> str:
    tokens = [line.lemma, line.instance] if line.lemma else [line.instance]
    for label, weight in itertools.zip_longest(line.labels, line.weights):
        if weight is None and _weighted(label)[1] is not None:
            weight = 1.0  # or `1/2` would be read back as the label `1`
        tokens.append(label if weight is None else f"{label}/{weight:.6g}")
    for token in tokens:
        if token.split() != [token] or token.startswith(_COMMENT):
            raise EmcommError(f"{token[:40]!r} cannot be written in a key file")
    return " ".join(tokens)


def write_key(path: Location, lines: Iterable[KeyLine]) -> None:
    """The file appears whole or not at all."""
    text = "".join(format_line(line) + "\n" for line in lines)
    Folder(Path(path).parent).write(Path(path).name, text.encode())


def write_answers(
    outputs: Iterable[Location], lines: Sequence[KeyLine], table: Callable[[], Any]
) -> None:
    """As a key file, or as the table for a name that ends in `.parquet`."""
    from emcomm.experiment.tables import write_table

    for path in map(Path, outputs):
        if path.suffix.lower() == ".parquet":
            write_table(Folder(path.parent), path.name, table())
        else:
            write_key(path, lines)
