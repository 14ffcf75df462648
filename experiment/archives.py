"""A data set as it is distributed: an archive, a folder that holds one, or its unpacked files."""

import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import MAX_BYTES, decode, read_bytes, read_stream

ARCHIVES = (".tar.gz", ".tgz", ".tar", ".zip")
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)
Wanted = Callable[[str], object]
"""Whether to read a file, given its path with forward slashes."""


@contextmanager
def _unpacking(source: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise EmcommError(f"{source}: cannot be unpacked; it is damaged or cut short") from None


def read_members(path: Path, wanted: Wanted, limit: int = MAX_BYTES) -> Iterator[tuple[str, bytes]]:
    """The wanted files of a tar or zip archive, of up to `limit` bytes each. None goes to disk."""
    with _unpacking(path):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                for name in filter(wanted, zipped.namelist()):
                    with zipped.open(name) as stream:
                        yield name, read_stream(stream, f"{path}/{name}", limit)
            return
        with tarfile.open(path) as archive:
            for member in (each for each in archive if each.isfile() and wanted(each.name)):
                if file := archive.extractfile(member):
                    yield member.name, read_stream(file, f"{path}/{member.name}", limit)


def gunzip(data: bytes, source: object, limit: int) -> bytes:
    with _unpacking(source), gzip.open(io.BytesIO(data)) as stream:
        return read_stream(stream, source, limit)


def _files(path: Path, wanted: Wanted) -> Iterator[tuple[str, bytes]]:
    if not path.exists():
        raise EmcommError(f"{path}: no such file or folder")
    if not path.is_dir():
        yield from read_members(path, wanted)
    elif loose := [f for f in path.absolute().rglob("*") if wanted(f.as_posix()) and f.is_file()]:
        yield from ((file.as_posix(), read_bytes(file)) for file in loose)
    else:
        for file in sorted(path.iterdir()):
            yield from read_members(file, wanted) if file.name.lower().endswith(ARCHIVES) else ()


def read_data_set(path: Path, wanted: Wanted) -> dict[str, str]:
    """The text of each wanted file, in the order of their paths."""
    texts, size = {}, 0
    for name, data in _files(path.expanduser(), wanted):
        if (size := size + len(data)) > MAX_BYTES:
            raise EmcommError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
        texts[name] = decode(data, name)
    return dict(sorted(texts.items()))
