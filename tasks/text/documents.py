"""Finds text files, unpacks them, and decodes them a block at a time."""

import bz2
import gzip
import io
import itertools
import lzma
import os
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from emcomm.experiment.decoding import USUAL_ENCODINGS, decode_blocks
from emcomm.experiment.errors import EmcommError

BLOCK_BYTES = 4 << 20
MAX_GROWTH = 500
"""How many times its own size a file may unpack to. Prose packs to a third or a quarter."""
STANDARD_INPUT = Path("-")
_ANY_GROWTH_BELOW = 64 << 20
_CHUNKS_AHEAD = 20
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def _open_zstd(packed: IO[bytes]) -> IO[bytes]:
    import pyarrow as pa

    return io.BufferedReader(pa.input_stream(packed, compression="zstd"))


OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _files_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(map(_is_clutter, path.relative_to(folder).parts)):
            yield path


def listed(paths: Paths) -> list[Path]:
    names = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [Path(name).expanduser() for name in names]


def find_files(paths: Paths) -> list[Path]:
    """The named files, and all that are not hidden under the named folders, each once."""
    found: dict[Path, Path] = {}
    for path in listed(paths):
        if not path.exists() and path != STANDARD_INPUT:
            raise EmcommError(f"{path}: no such file or folder")
        files = list(_files_under(path)) if path.is_dir() else [path]
        if not files:
            raise EmcommError(f"{path}: the folder holds no files")
        for file in files:
            found.setdefault(file.resolve(), file)
    if not found:
        raise EmcommError("no files were given")
    return list(found.values())


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """A file as it is stored, and unpacked. Unless it is packed, they are the same."""
    try:
        if path == STANDARD_INPUT:
            yield sys.stdin.buffer, sys.stdin.buffer
            return
        opener = OPENERS.get(path.suffix.lower(), nullcontext)
        with path.open("rb") as stored, opener(stored) as file:
            yield stored, file
    except (EOFError, zlib.error, lzma.LZMAError):
        raise EmcommError(f"{path}: the file is cut short or damaged") from None
    except OSError as error:
        raise EmcommError(f"{path}: {error.strerror or error}") from None


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, through gzip, bzip2, xz or Zstandard if its name says so."""
    with _opened(path) as (_, file):
        yield file


def check_growth(source: object, stored: int, size: int) -> None:
    """Refuse `stored` bytes that have unpacked to a `size` out of all proportion."""
    if size > max(_ANY_GROWTH_BELOW, MAX_GROWTH * stored):
        raise EmcommError(f"{source}: unpacks past the limit of {MAX_GROWTH} times its size")


def _chunks(path: Path) -> Iterator[bytes]:
    with _opened(path) as (stored, file):
        size, is_packed = 0, file is not stored and stored.seekable()
        while chunk := file.read(BLOCK_BYTES):
            if is_packed:
                check_growth(path, stored.tell(), size := size + len(chunk))
            yield chunk


def stream_bytes(path: Path) -> Iterator[bytes]:
    """A packed file is unpacked some way ahead, so that a bomb is refused before any work."""
    chunks, is_packed = _chunks(path), path.suffix.lower() in OPENERS
    ahead = deque(itertools.islice(chunks, _CHUNKS_AHEAD if is_packed else 0))
    while ahead:
        yield ahead.popleft()
    yield from chunks


def whole_lines(blocks: Iterator[str], source: object) -> Iterator[str]:
    """The blocks, cut between lines. A longer line than a block is cut at a blank or a stop."""
    held = next(blocks, "")
    for block in blocks:
        if len(block) <= 1:  # what the decoder held back until the end
            held += block
            continue
        end = held.rfind("\n") + 1 or held.rfind(" ") + 1 or held.rfind("。") + 1
        if not end and len(held) >= BLOCK_BYTES:
            raise EmcommError(f"{source}: not text: megabytes pass without a blank")
        if end:
            yield held[:end]
        held = held[end:] + block
    if held:
        yield held


def stream_blocks(path: Path) -> Iterator[str]:
    """A file that is not prose, such as one of vectors, in blocks of whole lines."""
    return whole_lines(decode_blocks(stream_bytes(path), path, among=USUAL_ENCODINGS), path)
