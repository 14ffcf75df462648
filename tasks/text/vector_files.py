"""Reads word2vec's text and binary files, GloVe's and fastText's."""

import itertools
import re
import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.machine import require_memory
from emcomm.tasks.text.documents import stream_blocks, unpacked
from emcomm.tasks.text.fasttext_files import FASTTEXT_MAGIC, read_fasttext
from emcomm.tasks.text.vectors import Matrix, Vectors

MAX_DIMENSIONS = 100_000
_HEADER = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,12})\s*")
_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|[-+]?inf", re.IGNORECASE)
_LINES_SAMPLED = 50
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
        if stripped := line.strip(" \t"):
            yield number, stripped


def _numbers(texts: list[str], dimensions: int) -> Matrix | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # about blank lines, which the shape shows
            values = np.loadtxt(texts, np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(texts), dimensions) else None


def _fields(line: str) -> list[str]:
    return [field for field in line.replace("\t", " ").split(" ") if field]


def _ends_a_word(field: str, values: list[str]) -> bool:
    """`66` in `route 66` is told from a surplus value by having fewer decimals than values do."""
    usual = statistics.median(len(value.partition(".")[2]) for value in values)
    return not _NUMBER.fullmatch(field) or len(field.partition(".")[2]) < usual


def _split(line: str, dimensions: int) -> tuple[str, str]:
    """The word, which may hold blanks, and its numbers."""
    word, tab, values = line.partition("\t")
    if tab and values.count(" ") + values.count("\t") == dimensions - 1:
        return word.rstrip(" "), values
    word, _, values = line.replace("\t", " ").partition(" ")
    if values.count(" ") >= dimensions:
        fields = _fields(line)
        before, last = fields[:-dimensions], fields[-dimensions:]
        if len(before) > 1 and _ends_a_word(before[-1], last):
            return " ".join(before), " ".join(last)
    return word, values


def _dimensions(lines: list[str]) -> int:
    """Of a file without a header: how many numbers end most lines, or the first in a tie."""
    ends = (itertools.takewhile(_NUMBER.fullmatch, _fields(line)[:0:-1]) for line in lines)
    return statistics.mode(len(list(numbers)) for numbers in ends)


def _read_text(path: Path) -> Vectors:
    lines = _lines(path)
    if not (top := list(itertools.islice(lines, _LINES_SAMPLED))):
        raise EmcommError(f"{path} is empty")
    header = _HEADER.fullmatch((first := top[0])[1])
    dimensions = int(header[2]) if header else _dimensions([line for _, line in top])
    if not 1 <= dimensions <= MAX_DIMENSIONS:
        raise EmcommError(f"{path}, line {first[0]}: expected a word and its numbers")
    words: list[str] = []
    values, lines = bytearray(), itertools.chain(top[1:] if header else top, lines)
    while batch := list(itertools.islice(lines, _LINES_AT_ONCE)):
        entries = [_split(line, dimensions) for _, line in batch]
        if (block := _numbers([text for _, text in entries], dimensions)) is None:
            faulty = (
                i for i, (_, text) in enumerate(entries) if _numbers([text], dimensions) is None
            )
            number = batch[next(faulty)][0]
            is_last = bool(words or len(batch) > 1) and number == batch[-1][0] and not any(lines)
            fault = f"{path}, line {number}: expected a word and {dimensions} numbers"
            raise EmcommError(f"{fault}; the file seems to be cut short" if is_last else fault)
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
    if first.startswith(FASTTEXT_MAGIC):
        vectors = read_fasttext(path)
    elif header and 1 <= int(header[2]) <= MAX_DIMENSIONS and _NOT_IN_TEXT.search(sample):
        vectors = _read_binary(path, int(header[1]), int(header[2]))
    else:
        vectors = _read_text(path)
    if not vectors.words:
        raise EmcommError(f"{path} holds no vectors")
    if not (finite := np.isfinite(vectors.matrix.sum(1, np.float64))).all():
        raise EmcommError(f"{path}: the vector of {vectors.words[finite.argmin()]!r} is not finite")
    return vectors
