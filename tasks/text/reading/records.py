"""The text in each record of JSON Lines, JSON, CSV and Parquet."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import LINES_ABOVE_HEADER, split_cells
from emcomm.tasks.text.documents import check_growth

MAX_RECORD_BYTES = 64 << 20
_FIELDS_NAMED = 12
_ONE_COLUMN = "\x1f"
"""A separator that no file has, so that commas stay in the text."""
_ID = re.compile(r"(.*[_ ])?id", re.IGNORECASE)


class Record(NamedTuple):
    text: str
    id: str | None


def _match(names: Iterable[str], field: str | None) -> str | None:
    """The name as the file spells it."""
    wanted = field or "text"
    alike = [name for name in names if name.strip().lower() == wanted.lower()]
    return wanted if wanted in alike else next(iter(alike), None)


def _no_field(source: object, names: Sequence[str], field: str | None) -> EmcommError:
    shown = ", ".join(repr(name[:30]) for name in names[:_FIELDS_NAMED])
    return EmcommError(
        f"{source}: no field is called {field or 'text'!r}; name the one with the text by "
        f"--field (it has {shown}), or read the file as it stands with --format text"
    )


def _id_field(names: Sequence[str]) -> str | None:
    return _match(names, "id") or next(filter(_ID.fullmatch, names), None)


def _record(text: Any, label: Any, source: object, number: int) -> Record:
    """A list of texts, such as sentences, gives a line for each."""
    if isinstance(text, list) and all(isinstance(each, str) for each in text):
        text = "\n".join(text)
    if not isinstance(text, str | None):
        raise EmcommError(f"{source}, record {number}: the field holds {str(text)[:40]}, not text")
    if text and "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return Record(text or "", None if label is None else str(label))


def lines_of(blocks: Iterable[str], source: object) -> Iterator[str]:
    """With their newlines, which a quoted cell keeps."""
    held = ""
    for block in blocks:
        *lines, held = (held + block).split("\n")
        yield from (line + "\n" for line in lines)
        if len(held) > MAX_RECORD_BYTES:
            raise EmcommError(f"{source}: a line is past the limit of {MAX_RECORD_BYTES >> 20} MB")
    yield held


def _parse(text: str, source: object, line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line, cause = line + error.lineno - 1, error.msg
    except (RecursionError, ValueError):
        cause = "it is nested too deeply, or a number is too long"
    raise EmcommError(f"{source}, line {line}: not JSON: {cause}")


def json_values(lines: Iterable[str], source: object) -> Iterator[Any]:
    """A value on each line, or else one value over many lines. A list gives its items."""
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for count, (number, line) in enumerate(numbered):
        if count == 0 and line.rstrip().endswith(("[", "{", ",")):
            line = _rest(line, (later for _, later in numbered), source)
        value = _parse(line.rstrip(), source, number)
        yield from value if isinstance(value, list) else [value]


def _rest(first: str, lines: Iterable[str], source: object) -> str:
    parts, size = [first], 0
    for line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_RECORD_BYTES:
            raise EmcommError(
                f"{source}: past the limit of {MAX_RECORD_BYTES >> 20} MB; save it as JSON Lines"
            )
    return "".join(parts)


def _flat(value: Mapping[str, Any]) -> dict[str, Any]:
    """With each field of an inner object under a dotted name too."""
    inner = {
        f"{name}.{key}": item
        for name, group in value.items()
        if isinstance(group, dict)
        for key, item in group.items()
    }
    return inner | dict(value)


def json_records(values: Iterable[Any], source: object, field: str | None) -> Iterator[Record]:
    """A record may lack the field, but some record must have it."""
    name = label = ""
    names: list[str] = []
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            yield _record(value, None, source, number)
            continue
        fields = value if name in value else _flat(value)
        if name not in fields:
            names = list(fields)
            name, label = _match(names, field) or name, _id_field(names) or ""
        if not name and number > LINES_ABOVE_HEADER:
            break
        yield _record(fields.get(name), fields.get(label), source, number)
    if names and not name:
        raise _no_field(source, names, field)


def _csv_header(
    top: Sequence[str], source: object, field: str | None
) -> tuple[int, str, list[str]]:
    """The first line that names the field and is wider than any title above it."""
    found, likely = [], []
    for separator in ",;\t|":
        width = 0
        for number, line in enumerate(top, 1):
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
            if len(filled := list(filter(None, cells))) > width:
                width = len(filled)
                likely.append((width < 2, number, -width, filled))
                if _match(cells, field):
                    found.append((number, separator if cells[1:] else _ONE_COLUMN, cells))
                    break
    if not found:
        raise _no_field(source, min(likely)[-1], field)
    return max(found, key=lambda candidate: len(candidate[2]))


def csv_records(lines: Iterator[str], source: object, field: str | None) -> Iterator[Record]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    top = list(itertools.islice(lines, LINES_ABOVE_HEADER))
    if not any(map(str.strip, top)):
        return
    try:
        skipped, separator, header = _csv_header(top, source, field)
        name, label = _match(header, field) or "", _id_field(header) or ""
        if header.count(name) > 1:
            raise EmcommError(f"{source}: two columns are called {name!r}")
        for line, cells in split_cells(itertools.chain(top[skipped:], lines), separator):
            if any(cells[len(header) :]):
                raise EmcommError(
                    f"{source}, line {skipped + line}: expected {len(header)} cells, found "
                    f"{len(cells)}; text that holds {separator!r} needs quotation marks"
                )
            if cells != header:  # files that were joined repeat it
                row = dict(zip(header, cells, strict=False))
                yield Record(row.get(name, ""), row.get(label) if label else None)
    except csv.Error as error:
        raise EmcommError(f"{source}: {error}") from None


def parquet_records(file: Path | IO[bytes], source: Path, field: str | None) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        stored = file.stat().st_size if isinstance(file, Path) else file.seek(0, 2)
        metadata = pq.read_metadata(file)
        names = metadata.schema.to_arrow_schema().names
        if (name := _match(names, field)) is None:
            raise _no_field(source, names, field)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_growth(source, stored, sum(group.total_byte_size for group in groups))
        columns = list(dict.fromkeys([name, _id_field(names) or name]))
        # As a dictionary, a text that many rows repeat is held once.
        leaves = [each.path for each in metadata.schema]
        table = pq.ParquetFile(file, read_dictionary=leaves, buffer_size=1 << 20, pre_buffer=False)
        number = size = 0
        for batch in table.iter_batches(1024, columns=columns):
            for text, *label in zip(*map(batch.column, columns), strict=True):
                number += 1
                record = _record(text.as_py(), label[0].as_py() if label else None, source, number)
                check_growth(source, stored, size := size + len(record.text) + len(record.id or ""))
                yield record
    except (pa.ArrowException, OSError, UnicodeError):
        raise EmcommError(f"{source}: not a whole Parquet file") from None
