"""Text and tables as people save them."""

import csv
import io
import itertools
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from emcomm.experiment.decoding import USUAL_ENCODINGS, decode_blocks, find_encoding, guess_encoding
from emcomm.experiment.errors import EmcommError

MAX_BYTES = 256 << 20
_SEPARATORS = ",;\t| "
LINES_ABOVE_HEADER = 50


def read_stream(stream: IO[bytes] | io.BufferedIOBase, source: object, limit: int) -> bytes:
    """All of a stream, unless it is endless or unpacks to more than the limit."""
    data = b"".join(itertools.islice(iter(lambda: stream.read(1 << 20), b""), (limit >> 20) + 1))
    if len(data) > limit:
        raise EmcommError(f"{source}: larger than the limit of {limit >> 20} MB")
    return data


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            return read_stream(file, path, limit)
    except OSError as error:
        raise EmcommError(f"{path}: {error.strerror}") from None


def decode(data: bytes, source: object) -> str:
    """UTF-8, UTF-16 or Windows-1252, with every kind of line ending turned into a newline."""
    text = data.decode(find_encoding(data, source), "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def read_any_script(path: Path, encoding: str | None, among: Sequence[str]) -> str:
    """For the commands that have --encoding, with which a user can correct what is detected."""
    data = read_bytes(path)
    if not encoding and (encoding := guess_encoding(data, path, among)) not in USUAL_ENCODINGS:
        print(f"{path} is read as {encoding}; if that is wrong, give --encoding", file=sys.stderr)
    return "".join(decode_blocks(iter([data]), path, encoding))


@dataclass(slots=True)
class Row:
    """One line of a user's table."""

    source: Path
    line: int
    cells: dict[str, str]
    decimal_commas: bool = False
    """Whether the file has them, so that a point may stand between thousands."""
    header: Sequence[str] = ()
    """The names of the table's columns, which unlike `cells` shows any that is repeated."""

    def fault(self, cause: str) -> EmcommError:
        return EmcommError(f"{self.source}, line {self.line}: {cause}")

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or comma, or a percentage."""
        text = self.cells[column]
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.fault(f"{column} {text!r} is ambiguous; use a decimal point, or no comma")
        if self.decimal_commas and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            raise self.fault(f"{column} {text!r} is ambiguous; use a decimal comma, or no point")
        try:
            value = float(text.removesuffix("%").replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(f"{column} {text[:40]!r} is not a number")
        return value / 100 if text.endswith("%") else value


def _lines(text: str, start: int = 0) -> Iterator[str]:
    return (line[0] for line in re.compile(r".*\n|.+").finditer(text, start))


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """A stray quotation mark must not swallow the rows below it."""
    lines, copies = itertools.tee(lines)
    reader, done = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        first, done = done + 1, reader.line_num
        own = list(itertools.islice(copies, done - first + 1))
        if len(own) == 1:
            yield done, cells
        elif separator == "\t" and all(s.count("\t") + 1 >= len(cells) for s in own if s.strip()):
            yield from enumerate((line.split("\t") for line in own), first)  # saved unquoted
        else:
            try:
                next(csv.reader(own, reader.dialect, strict=True))
            except csv.Error:
                raise csv.Error(f"a quotation mark is not closed: {own[0][:60]!r}") from None
            yield done, cells


def split_cells(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    for number, cells in _records(lines, separator):
        if any(stripped := [cell.strip() for cell in cells]):
            yield number, stripped


def canonical(given: Sequence[str], names: Mapping[str, str]) -> list[str]:
    """Each synonym as its column's name, unless that name is there too."""
    exact = {cell.lower() for cell in given if names.get(cell.lower()) == cell.lower()}
    return [
        cell if name in exact - {cell.lower()} else name
        for cell, name in ((cell, names.get(cell.lower(), cell)) for cell in given)
    ]


def _find_header(
    lines: Sequence[str], names: Mapping[str, str], required: set[str]
) -> tuple[int, str, list[str]] | None:
    """The line that names the most columns, since a title may happen to name one."""
    found = [
        (number, separator, header)
        for (number, line), separator in itertools.product(enumerate(lines, 1), _SEPARATORS)
        for _, cells in split_cells([line.lstrip("#")], separator)
        if required <= set(header := canonical(cells, names))
    ]

    def fit(candidate: tuple[int, str, list[str]]) -> tuple[bool, int]:
        known = len({*candidate[2]} & {*names.values()})
        return candidate[1] != " " or known == len(candidate[2]), known

    return max(found, key=fit, default=None)


def read_rows(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    optional: Sequence[str] = (),
    first_cell: str | None = None,
    holds_prose: bool = False,
    text: str | None = None,
) -> Iterator[Row]:
    """The rows of a delimited file whose header, below any title, names the `columns`.

    `columns` maps each name to its synonyms. A file may lack the header if its first cell
    matches the pattern `first_cell`; its columns are then taken in order. A row that starts with
    `#` is a comment, unless the table `holds_prose` and the row has all its cells.
    `text` is the file's, if it has been read already.
    """
    text = read_text(path) if text is None else text
    top = list(itertools.islice(_lines(text), LINES_ABOVE_HEADER))
    names = {synonym: name for name, others in columns.items() for synonym in (name, *others)}
    required = [name for name in columns if name not in optional]
    try:
        found = _find_header(top, names, set(required))
        for separator in _SEPARATORS if first_cell and not found else "":
            _, cells = next(split_cells([s for s in top if s[0] != "#"], separator), (0, []))
            if len(required) <= len(cells) <= len(columns) and re.fullmatch(
                first_cell or "", cells[0]
            ):
                found = found or (0, separator, list(columns)[: len(cells)])
        if not found:
            raise EmcommError(f"{path}, line 1: expected a header with {', '.join(required)}")
        skipped, separator, header = found
        if repeated := [name for name in columns if header.count(name) > 1]:
            raise Row(path, skipped, {}).fault(f"two columns hold {repeated[0]}")
        start = sum(map(len, top[:skipped]))
        decimal = re.compile(r'"\d+,\d+"' if separator == "," else r"\d,\d")
        commas = bool(decimal.search(text, start))
        for number, cells in split_cells(_lines(text, start), separator):
            named = dict(zip(header, cells, strict=False))
            row = Row(path, skipped + number, named, commas, header)
            if cells[0].startswith("#") and not (holds_prose and len(cells) == len(header)):
                continue
            if any(cells[len(header) :]) or any(header[len(cells) :]):
                raise row.fault(f"expected {len(header)} cells, found {len(cells)}")
            yield row
    except csv.Error as error:
        raise EmcommError(f"{path}: {error}") from None
