"""Key files: a line of `lemma instance label[/weight] ...` for each instance.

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

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.user_files import read_text

_COMMENT = "!!"
_HEADER = re.compile(r"[#\s]*(lemma|word|item|lexelt)\s+(instance|id|instance_id)\s+[a-z]", re.I)


class KeyLine(NamedTuple):
    lemma: str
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


def parse_key(text: str, source: object) -> list[KeyLine]:
    lines: list[KeyLine] = []
    for number, line in enumerate(unicodedata.normalize("NFC", text).split("\n"), 1):
        tokens = line.split()
        if _COMMENT in line:
            tokens = list(itertools.takewhile(lambda t: not t.startswith(_COMMENT), tokens))
        if not tokens or (not lines and _HEADER.match(line)):
            continue
        if len(tokens) < 2 or tokens[0].startswith(("<", "{")):
            raise EmcommError(f"{source}, line {number}: expected `lemma instance label ...`")
        pairs = [_weighted(token) for token in tokens[2:]]
        labels, weights = zip(*pairs, strict=True) if pairs else ((), ())
        if not all(weight is None or 0 <= weight < math.inf for weight in weights):
            raise EmcommError(f"{source}, line {number}: a weight is negative or not finite")
        lines.append(KeyLine(tokens[0], tokens[1], labels, weights))
    if not lines:
        raise EmcommError(f"{source} is empty; expected lines of `lemma instance label ...`")
    return lines


def read_key(path: Location) -> list[KeyLine]:
    return parse_key(read_text(Path(path)), path)


def format_line(line: KeyLine) -> str:
    tokens = [line.lemma, line.instance]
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
