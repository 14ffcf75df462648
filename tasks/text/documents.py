"""Finds text files, and reads them a block at a time."""

import bz2
import codecs
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import decode

BLOCK_BYTES = 4 << 20
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def _files_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(p[0] == "." or p.lower() in _CLUTTER for p in parts):
            yield path


def find_files(paths: Paths) -> list[Path]:
    """The named files, and all that are not hidden under the named folders, each once."""
    found: dict[Path, Path] = {}
    for name in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(name).expanduser()
        if not path.exists():
            raise EmcommError(f"{name}: no such file or folder")
        files = list(_files_under(path)) if path.is_dir() else [path]
        if not files:
            raise EmcommError(f"{name}: the folder holds no files")
        for file in files:
            found.setdefault(file.resolve(), file)
    if not found:
        raise EmcommError("no files were given")
    return list(found.values())


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, through gzip, bzip2 or xz if its name says so."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (EOFError, zlib.error, lzma.LZMAError):
        raise EmcommError(f"{path}: the file is cut short or damaged") from None
    except OSError as error:
        raise EmcommError(f"{path}: {error.strerror or error}") from None


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Bytes that can be cut at any blank, which those of UTF-16 cannot."""
    chunk = file.read(BLOCK_BYTES)
    if len(chunk) == BLOCK_BYTES and chunk[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        decoder = codecs.getincrementaldecoder("utf_16")(errors="replace")
        while chunk:
            yield decoder.decode(chunk).encode()
            chunk = file.read(BLOCK_BYTES)
    while chunk:
        yield chunk
        chunk = file.read(BLOCK_BYTES)


def stream_blocks(path: Path) -> Iterator[str]:
    """Text in blocks of whole lines. Only a line of more than 4 MB is cut, at a blank."""
    with unpacked(path) as file:
        chunks = _chunks(file)
        held = next(chunks, b"")
        for chunk in chunks:
            end = held.rfind(b"\n") + 1 or held.rfind(b"\r") + 1 or held.rfind(b" ") + 1
            if not end:
                raise EmcommError(f"{path}: not text: megabytes pass without a blank")
            yield decode(held[:end], path)
            held = held[end:] + chunk
        if held:
            yield decode(held, path)
