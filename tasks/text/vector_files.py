"""Reads word2vec's text and binary files, and GloVe's."""

import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.machine import require_memory
from emcomm.tasks.text.documents import stream_blocks, unpacked
from emcomm.tasks.text.vectors import Matrix, Vectors

MAX_DIMENSIONS = 100_000
_HEADER = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,12})\s*")
_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_LINES_AT_ONCE = 2000
_ADVICE = "keep only the file's first words"


def _cut_short(path: Path, announced: int, found: int) -> EmcommError:
    cause = "is cut short" if found < announced else "does not match its first line"
    return EmcommError(f"{path} {cause}: it announces {announced:,} words, and holds {found:,}")


def _read_binary(path: Path, count: int, dimensions: int) -> Vectors:
    require_memory(4 * count * dimensions, _ADVICE)
    entry = re.compile(rb"\n?([^ ]{1,1000}) (.{%d})" % (4 * dimensions), re.DOTALL)
    words: list[str] = []
    values, held = bytearray(), b""
    with unpacked(path) as file:
        file.readline()
        while len(words) <= count and len(held) < 1 << 20 and (chunk := file.read(4 << 20)):
            held, end = held + chunk, 0
            while match := entry.match(held, end):
                # The original tool cuts long words in the middle of a character.
                words.append(match[1].decode(errors="replace"))
                values += match[2]
                end = match.end()
            held = held[end:]
    if len(words) != count or held.strip():
        raise _cut_short(path, count, len(words) + (len(words) >= count and bool(held.strip())))
    return Vectors(words, np.frombuffer(values, "<f4").reshape(count, dimensions))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    lines = (line for block in stream_blocks(path) for line in block.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        if stripped := line.replace("\t", " ").strip(" "):
            yield number, stripped


def _numbers(texts: list[str], dimensions: int) -> Matrix | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # about blank lines, which the shape shows
            values = np.loadtxt(texts, np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(texts), dimensions) else None


def _split(line: str, dimensions: int) -> tuple[str, str]:
    word, _, values = line.partition(" ")
    if values.count(" ") < dimensions:
        return word, values
    # Some of GloVe's words hold blanks. A surplus number is a fault, though.
    fields = [field for field in line.split(" ") if field]
    if len(fields) > dimensions + 1 and _numbers([fields[-dimensions - 1]], 1) is None:
        return " ".join(fields[:-dimensions]), " ".join(fields[-dimensions:])
    return word, values


def _read_text(path: Path) -> Vectors:
    lines = _lines(path)
    if (first := next(lines, None)) is None:
        raise EmcommError(f"{path} is empty")
    header = _HEADER.fullmatch(first[1])
    dimensions = int(header[2]) if header else len(first[1].split()) - 1
    if not 1 <= dimensions <= MAX_DIMENSIONS:
        raise EmcommError(f"{path}, line {first[0]}: expected a word and its numbers")
    words: list[str] = []
    values, lines = bytearray(), lines if header else itertools.chain([first], lines)
    while batch := list(itertools.islice(lines, _LINES_AT_ONCE)):
        entries = [_split(line, dimensions) for _, line in batch]
        if (block := _numbers([text for _, text in entries], dimensions)) is None:
            faulty = (
                i for i, (_, text) in enumerate(entries) if _numbers([text], dimensions) is None
            )
            number = batch[next(faulty)][0]
            is_last = bool(words or len(batch) > 1) and number == batch[-1][0] and not any(lines)
            raise EmcommError(
                f"{path}, line {number}: expected a word and {dimensions} numbers"
                + "; the file seems to be cut short" * is_last
            )
        words += (word for word, _ in entries)
        values += block.tobytes()
    if header and len(words) != int(header[1]):
        raise _cut_short(path, int(header[1]), len(words))
    return Vectors(words, np.frombuffer(values, np.float32).reshape(-1, dimensions))


def read_vector_file(path: Path) -> Vectors:
    """The content tells the format, whatever the name."""
    with unpacked(path) as file:
        first, sample = file.readline(100), file.read(1 << 16)
    if first.startswith(b"\x80"):
        raise EmcommError(
            f"{path} is a pickle, which emcomm never opens; export it with save_word2vec_format"
        )
    header = _HEADER.fullmatch(first.decode("latin_1"))
    if header and 1 <= int(header[2]) <= MAX_DIMENSIONS and _NOT_IN_TEXT.search(sample):
        vectors = _read_binary(path, int(header[1]), int(header[2]))
    else:
        vectors = _read_text(path)
    if not vectors.words:
        raise EmcommError(f"{path} holds no vectors")
    if not (finite := np.isfinite(vectors.matrix.sum(1, np.float64))).all():
        raise EmcommError(f"{path}: the vector of {vectors.words[finite.argmin()]!r} is not finite")
    return vectors
