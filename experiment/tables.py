"""Parquet tables that grow a file at a time, so they can be read while a job runs."""

import re
import time
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from emcomm.experiment.folder import Folder
from emcomm.experiment.formats import FORMAT_VERSION

_PART = re.compile(r"part-(\d+)\.parquet")
_FLUSH_SECONDS = 2.0
_FLUSH_BYTES = 16 << 20


def write_table(folder: Folder, name: str, table: Any) -> None:
    sink = pa.BufferOutputStream()
    # Without Arrow's own schema, dictionary columns read back as plain text.
    with pq.ParquetWriter(sink, table.schema, compression="zstd", store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"emcomm.format_version": str(FORMAT_VERSION)})
    folder.write(name, sink.getvalue().to_pybytes())


def parts(folder: Folder, table: str) -> dict[int, str]:
    """The paths of a growing table's files, by the step of their first rows."""
    found = filter(None, map(_PART.fullmatch, folder.names(table)))
    return {int(part[1]): f"{table}/{part[0]}" for part in found}


class TableWriter:
    """Buffers rows for a moment, and names each file after the step of its first row."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._buffered: dict[str, tuple[int, list[Any]]] = {}
        self._bytes = 0
        self._flushed_at = -_FLUSH_SECONDS

    def append(self, step: int, tables: Mapping[str, Any]) -> None:
        for name, table in tables.items():
            self._buffered.setdefault(name, (step, []))[1].append(table)
            self._bytes += table.nbytes

    @property
    def is_due(self) -> bool:
        waited = time.monotonic() - self._flushed_at
        return self._bytes > _FLUSH_BYTES or (bool(self._buffered) and waited > _FLUSH_SECONDS)

    def flush(self) -> None:
        for name, (step, tables) in self._buffered.items():
            write_table(self._folder, f"{name}/part-{step:010d}.parquet", pa.concat_tables(tables))
        self._buffered, self._bytes, self._flushed_at = {}, 0, time.monotonic()

    def rewind(self, names: Iterable[str], step: int) -> None:
        """Drop the rows after `step`, which must be one that ended with a flush."""
        self._buffered, self._bytes = {}, 0
        for name in names:
            for first, path in reversed(parts(self._folder, name).items()):
                if first > step:
                    self._folder.remove(path)
