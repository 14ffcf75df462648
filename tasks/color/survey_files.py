"""Finds the World Color Survey's files, plain, gzipped or zipped, and splits them into columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from emcomm.experiment.archives import gunzip, read_members
from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import Row, decode, read_bytes

MAX_BYTES = 32 << 20
"""Of a file, unpacked. The survey's largest has 11 MB."""


def _candidates(place: Path, name: str) -> Iterator[tuple[Path, bytes]]:
    """Loose files come before those in archives."""

    def is_wanted(path: str) -> bool:
        return PurePath(path).name.lower() in (name, f"{name}.gz")

    nearby = [*sorted(place.glob("*")), *sorted(place.glob("*/*"))] if place.is_dir() else [place]
    yield from ((path, read_bytes(path, MAX_BYTES)) for path in nearby if is_wanted(path.name))
    for archive in (path for path in nearby if path.suffix.lower() == ".zip"):
        for member, data in read_members(archive, is_wanted, MAX_BYTES):
            yield Path(f"{archive}/{member}"), data


@dataclass(frozen=True)
class SurveyFile:
    source: Path
    lines: Ints
    """The line that each row came from."""
    columns: Any

    @classmethod
    def find(cls, place: Path, name: str, /, **patterns: str) -> "SurveyFile | None":
        """The leading tab-separated columns of the file `name`, in `place` or one folder down."""
        if not (found := next(_candidates(place, name), None)):
            return None
        source, data = found
        if source.suffix.lower() == ".gz":
            data = gunzip(data, source, MAX_BYTES)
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
