"""Finds text files, unpacks them, and decodes them a block at a time."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import find_encoding

BLOCK_BYTES = 4 << 20
MAX_GROWTH = 500
"""How many times its own size a file may unpack to. Prose packs to a third or a quarter."""
STANDARD_INPUT = Path("-")
_ANY_GROWTH_BELOW = 64 << 20
_SAMPLE_BYTES = 4096
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def _open_zstd(path: Path, mode: str) -> IO[bytes]:
    import pyarrow as pa

    return io.BufferedReader(pa.input_stream(path, compression="zstd"))


OPENERS: dict[str, Callable[..., Any]] = {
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
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, through gzip, bzip2, xz or Zstandard if its name says so."""
    try:
        if path == STANDARD_INPUT:
            yield sys.stdin.buffer
            return
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (EOFError, zlib.error, lzma.LZMAError):
        raise EmcommError(f"{path}: the file is cut short or damaged") from None
    except OSError as error:
        raise EmcommError(f"{path}: {error.strerror or error}") from None


def check_growth(path: Path, size: int) -> None:
    """Refuse a file that has unpacked to `size` bytes, if that is out of all proportion."""
    if size > _ANY_GROWTH_BELOW and path.is_file() and size > MAX_GROWTH * path.stat().st_size:
        raise EmcommError(f"{path}: unpacks to more than the limit of {MAX_GROWTH} times its size")


def stream_bytes(path: Path) -> Iterator[bytes]:
    with unpacked(path) as file:
        size = 0
        while chunk := file.read(BLOCK_BYTES):
            check_growth(path, size := size + len(chunk))
            yield chunk


def _encoding(chunk: bytes, following: bytes, source: object) -> str:
    """Told once for a file, from where it first leaves ASCII."""
    first = re.search(rb"[^\x01-\x7f]", chunk)
    start = max(first.start() - 100, 0) if first else 0
    sample = (chunk[start : start + _SAMPLE_BYTES] + following[:_SAMPLE_BYTES])[:_SAMPLE_BYTES]
    encoding = find_encoding(sample, source)
    if encoding == "cp1252" and len(re.findall("[^\0-\x7f]", sample.decode(errors="ignore"))) > 2:
        raise EmcommError(f"{source}: the encoding is unclear; name it, as in --encoding utf-8")
    return encoding


def _decoded(chunks: Iterator[bytes], source: object, encoding: str | None) -> Iterator[str]:
    if encoding is None:
        for chunk in chunks:
            if not chunk.isascii() or b"\0" in chunk:
                following = next(chunks, b"")
                encoding = _encoding(chunk, following, source)
                chunks = itertools.chain([chunk, following], chunks)
                break
            yield chunk.decode("ascii")
    yield from codecs.iterdecode(chunks, encoding or "ascii", "replace")


def decode_blocks(
    chunks: Iterator[bytes], source: object, encoding: str | None = None
) -> Iterator[str]:
    """Text with every kind of line ending as a newline. A block may end anywhere."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for text in _decoded(chunks, source, encoding):
            if "\0" in text:
                raise EmcommError(f"{source}: not a text file; if it is, give its --encoding")
            yield newlines.decode(text.removeprefix("\ufeff"))
    except UnicodeError as error:
        raise EmcommError(f"{source}: {error}") from None
    if last := newlines.decode("", final=True):
        yield last


def whole_lines(blocks: Iterator[str], source: object) -> Iterator[str]:
    """The blocks, cut between lines. A longer line than a block is cut at a blank or a stop."""
    held = next(blocks, "")
    for block in blocks:
        end = held.rfind("\n") + 1 or held.rfind(" ") + 1 or held.rfind("。") + 1
        if not end and len(held) >= BLOCK_BYTES:
            raise EmcommError(f"{source}: not text: megabytes pass without a blank")
        if end:
            yield held[:end]
        held = held[end:] + block
    if held:
        yield held


def stream_blocks(path: Path) -> Iterator[str]:
    """A file's text as it stands, in blocks of whole lines."""
    return whole_lines(decode_blocks(stream_bytes(path), path), path)
