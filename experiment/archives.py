"""A data set as it is distributed: an archive, a folder that holds one, or its unpacked files."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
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


def _archived(path: Path, wanted: Wanted) -> Iterator[tuple[str, bytes]]:
    """Read in memory: nothing is unpacked to the disk."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                for name in filter(wanted, zipped.namelist()):
                    with zipped.open(name) as stream:
                        yield name, read_stream(stream, path, MAX_BYTES)
            return
        with tarfile.open(path) as archive:
            for member in archive:
                if (
                    member.isfile()
                    and wanted(member.name)
                    and (file := archive.extractfile(member))
                ):
                    yield member.name, read_stream(file, path, MAX_BYTES)
    except _DAMAGE:
        raise EmcommError(f"{path}: not a whole tar or zip archive") from None


def _files(path: Path, wanted: Wanted) -> Iterator[tuple[str, bytes]]:
    if not path.exists():
        raise EmcommError(f"{path}: no such file or folder")
    if not path.is_dir():
        yield from _archived(path, wanted)
    elif loose := [f for f in path.absolute().rglob("*") if wanted(f.as_posix()) and f.is_file()]:
        yield from ((file.as_posix(), read_bytes(file)) for file in loose)
    else:
        for file in sorted(path.iterdir()):
            yield from _archived(file, wanted) if file.name.lower().endswith(ARCHIVES) else ()


def read_data_set(path: Path, wanted: Wanted) -> dict[str, str]:
    """The text of each wanted file, in the order of their paths."""
    texts, size = {}, 0
    for name, data in _files(path.expanduser(), wanted):
        if (size := size + len(data)) > MAX_BYTES:
            raise EmcommError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
        texts[name] = decode(data, name)
    return dict(sorted(texts.items()))
