"""Users' own instances: a row of a CSV file, or a line of JSON Lines, each."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import canonical, read_rows
from emcomm.tasks.text.instances import Instance, as_name, word_of
from emcomm.tasks.text.targets import split_at_target

COLUMNS = {
    "lemma": ("word", "lexelt", "item"),
    "text": ("sentence", "context"),
    "sense": ("senses", "label", "labels", "senseid"),
    "id": ("instance", "instance_id"),
    "target": ("token",),
    "start": (),
    "end": (),
    "left": (),
    "right": (),
}
_NAMES = {synonym: name for name, others in COLUMNS.items() for synonym in (name, *others)}
_INSIDE_WORD = re.compile(r"(?<=[A-Za-z])[A-Za-z]")
_BETWEEN_LABELS = "|"


def _context(cells: Mapping[str, str], lemma: str) -> tuple[str, str, str]:
    text, target = cells.get("text", ""), cells.get("target", "").strip()
    if not text and target and ("left" in cells or "right" in cells):
        left, right = cells.get("left", "").strip(), cells.get("right", "").strip()
        return left + " " * bool(left), target, " " * bool(right) + right
    if not text:
        raise ValueError("expected a text, or left, target and right")
    start, end = cells.get("start", ""), cells.get("end", "")
    if not (start or end):
        return split_at_target(text, target or word_of(lemma).replace("_", " "))
    if not (start.isdecimal() and end.isdecimal() and int(start) < int(end) <= len(text)):
        raise ValueError(f"start {start[:20]!r} and end {end[:20]!r} are no part of the text")
    found = text[int(start) : int(end)]
    if found != (target or found.strip()):
        raise ValueError(f"start and end give {found[:40]!r}, which is not the target")
    if not target and any(_INSIDE_WORD.match(text, int(at)) for at in (start, end)):
        raise ValueError(
            f"start and end give {found[:40]!r}, which cuts a word; they count characters from 0, "
            "without leading blanks, and a line ending as one"
        )
    return text[: int(start)], found, text[int(end) :]


def _instance(cells: Mapping[str, str], path: Path, number: int, line: int) -> Instance:
    try:
        if not (lemma := as_name(cells.get("lemma", ""))):
            raise ValueError("the lemma is missing")
        instance_id = as_name(cells.get("id", "")) or as_name(f"{path.stem}.{number}")
        names = map(as_name, cells.get("sense", "").split(_BETWEEN_LABELS))
        labels = tuple(dict.fromkeys(filter(None, names)))
        return Instance(instance_id, lemma, *_context(cells, lemma), labels)
    except ValueError as error:
        raise EmcommError(f"{path}, line {line}: {error}") from None


def parse_csv(text: str, path: Path) -> Iterator[Instance]:
    optional = [name for name in COLUMNS if name != "lemma"]
    rows = read_rows(path, COLUMNS, optional, holds_prose=True, text=text)
    for number, row in enumerate(rows, 1):
        yield _instance(row.cells, path, number, row.line)


def _cell(name: str, value: Any) -> str:
    values = value if name == "sense" and isinstance(value, list) else [value]
    if not all(isinstance(each, str | int) for each in values):
        raise ValueError(f"{name} should be text or a whole number")
    text = _BETWEEN_LABELS.join(map(str, values))
    text.encode()  # JSON can spell half a surrogate pair, which no file can hold
    return text


def parse_json_lines(text: str, path: Path) -> Iterator[Instance]:
    lines = ((line, row) for line, row in enumerate(text.split("\n"), 1) if row.strip())
    for number, (line, row) in enumerate(lines, 1):
        try:
            if not isinstance(record := json.loads(row), dict):
                raise json.JSONDecodeError("not an object", row, 0)
            named = zip(canonical([*map(str.strip, record)], _NAMES), record.values(), strict=True)
            known = [
                (name, value) for name, value in named if name in COLUMNS and value is not None
            ]
            cells = {name: _cell(name, value) for name, value in known}
            if len(cells) < len(known):
                raise ValueError("two fields hold the same thing")
        except (json.JSONDecodeError, RecursionError):
            raise EmcommError(f"{path}, line {line}: expected one JSON object a line") from None
        except ValueError as error:
            raise EmcommError(f"{path}, line {line}: {error}") from None
        yield _instance(cells, path, number, line)
