"""Text and tables as people save them."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from emcomm.experiment.errors import EmcommError

MAX_BYTES = 256 << 20
_SEPARATORS = ",;\t| "
_LINES_ABOVE_HEADER = 50
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    # Hardly any other text is valid UTF-8, though Windows-1252 can score better on it.
    match = min(matches, key=lambda m: m.encoding != "utf_8" or "\0" in str(m), default=None)
    if match is None or "\0" in (text := str(match)):
        raise EmcommError(f"{source}: not a text file in UTF-8, UTF-16 or Windows-1252")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


@dataclass(slots=True)
class Row:
    """One line of a user's table."""

    source: Path
    line: int
    cells: dict[str, str]
    decimal_commas: bool = False
    """Whether the file has them, so that a point may stand between thousands."""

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


def split_cells(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield reader.line_num, stripped


def _find_header(
    lines: Sequence[str], names: Mapping[str, str], required: set[str]
) -> tuple[int, str, list[str]] | None:
    for (number, line), separator in itertools.product(enumerate(lines, 1), _SEPARATORS):
        for _, cells in split_cells([line.lstrip("#")], separator):
            header = [names.get(cell.lower(), cell) for cell in cells]
            if required <= set(header):
                return number, separator, header
    return None


def read_rows(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    optional: Sequence[str] = (),
    first_cell: str | None = None,
) -> Iterator[Row]:
    """The rows of a delimited file whose header, below any title, names the `columns`.

    `columns` maps each name to its synonyms. A file may lack the header if its first cell
    matches the pattern `first_cell`; its columns are then taken in order.
    """
    text = read_text(path)
    top = list(itertools.islice(_lines(text), _LINES_ABOVE_HEADER))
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
            row = Row(path, skipped + number, dict(zip(header, cells, strict=False)), commas)
            if cells[0].startswith("#"):
                continue
            if any(cells[len(header) :]) or any(header[len(cells) :]):
                raise row.fault(f"expected {len(header)} cells, found {len(cells)}")
            yield row
    except csv.Error as error:
        raise EmcommError(f"{path}: {error}") from None
