"""Finds the World Color Survey's files, plain, gzipped or zipped, and splits them into columns."""

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import Row, decode, read_bytes, read_stream

MAX_BYTES = 32 << 20
"""Of a file, unpacked. The survey's largest has 11 MB."""
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise EmcommError(f"{path}: cannot be unpacked: {error}") from None


def _search(place: Path, name: str) -> tuple[Path, bytes] | None:
    nearby = [*sorted(place.glob("*")), *sorted(place.glob("*/*"))] if place.is_dir() else [place]
    for path in nearby:
        if path.name.lower() == name:
            return path, read_bytes(path, MAX_BYTES)
        if path.name.lower() == f"{name}.gz":
            with _unpacking(path), gzip.open(path) as stream:
                return path, read_stream(stream, path, MAX_BYTES)
    for path in (path for path in nearby if path.suffix.lower() == ".zip"):
        with _unpacking(path), zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                if PurePath(member).name.lower() in (name, f"{name}.gz"):
                    source = Path(f"{path}/{member}")
                    with archive.open(member) as packed:
                        unpacked = gzip.open(packed) if member.endswith(".gz") else packed  # noqa: SIM115
                        return source, read_stream(unpacked, source, MAX_BYTES)
    return None


@dataclass(frozen=True)
class SurveyFile:
    source: Path
    lines: Ints
    """The line that each row came from."""
    columns: Any

    @classmethod
    def find(cls, place: Path, name: str, /, **patterns: str) -> "SurveyFile | None":
        """The leading tab-separated columns of the file `name`, in `place` or one folder down."""
        if not (found := _search(place, name)):
            return None
        source, data = found
        text = pa.array([decode(data, source)], pa.large_string())
        lines = pc.split_pattern(text, "\n").flatten()
        numbers = np.flatnonzero(pc.match_substring_regex(lines, r"^\s*[^#\s]"))
        if not len(numbers):
            raise Row(source, 1, {}).fault("the file holds no data")
        cells = r" *\t *".join(f"(?P<{column}>{form})" for column, form in patterns.items())
        columns = pc.extract_regex(lines.take(numbers), rf"^ *{cells} *(?:\t|$)")
        file = cls(source, numbers + 1, columns)
        if columns.null_count:
            row = int(np.argmax(columns.is_null()))
            shown = lines[numbers[row]].as_py()[:40]
            raise file.fault(row, f"expected {', '.join(patterns)} between tabs, found {shown!r}")
        return file

    def fault(self, row: Any, cause: str) -> EmcommError:
        return Row(self.source, int(self.lines[row]), {}).fault(cause)

    def numbers(self, column: str) -> Ints:
        return np.asarray(self.columns.field(column).cast(pa.int64()))

    def texts(self, column: str) -> list[str]:
        return list(self.columns.field(column).to_pylist())

    def codes(self, column: str) -> tuple[Ints, list[str]]:
        """Each row's index into the column's distinct texts."""
        encoded = self.columns.field(column).dictionary_encode()
        return np.asarray(encoded.indices, np.int64), encoded.dictionary.to_pylist()
