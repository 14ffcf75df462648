"""Turns bytes into text, in the encoding that the user names or that chardet finds."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator, Sequence

from emcomm.experiment.errors import EmcommError

USUAL_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
LABEL_ENCODINGS = (*USUAL_ENCODINGS, "cp1251", "koi8-u", "gb18030", "big5", "cp932", "cp949")
"""For a few words among numbers. With each further one, more Western names are misread."""
PROSE_ENCODINGS = (
    *LABEL_ENCODINGS,
    *("cp866", "iso8859-5", "mac-cyrillic", "euc-jp", "utf-32"),
    *("cp1250", "iso8859-2", "cp1254", "cp1257", "mac-roman"),
    *("cp1253", "iso8859-7", "cp1255", "cp1256", "cp874"),
)
_WORD_BEYOND_ASCII = re.compile(rb"[\x80-\xff]{3}")
_SAMPLE_BYTES = 4096
_ASCII = bytes(range(1, 128))


def check_encoding(name: str | None) -> str | None:
    try:
        io.TextIOWrapper(io.BytesIO(), name or "utf-8")
    except (LookupError, ValueError):
        raise EmcommError(f"unknown encoding {name!r}; try utf-8, cp1251 or gb18030") from None
    return name


def find_encoding(data: bytes, source: object, among: Sequence[str] = USUAL_ENCODINGS) -> str:
    from chardet import detect

    encoding = detect(data, max_bytes=len(data) + 1, include_encodings=among)["encoding"]
    if encoding is None:
        raise EmcommError(f"{source}: not a text file; if it is packed, unpack it first")
    return encoding


def _sample(data: bytes) -> bytes:
    """The first lines that leave ASCII, as only they say anything of the encoding."""
    if len(data) <= _SAMPLE_BYTES:
        return data
    sample = b""
    for line in io.BytesIO(data):
        if len(sample) >= _SAMPLE_BYTES:
            break
        if not line.isascii() or b"\0" in line:
            plain_start = len(line) - len(line.lstrip(_ASCII))
            sample += line[max(plain_start - 100, 0) :][:_SAMPLE_BYTES]
    return sample[:_SAMPLE_BYTES]


def guess_encoding(data: bytes, source: object, among: Sequence[str]) -> str:
    """One stray byte makes chardet rule UTF-8 out, and any other reading would be garbage."""
    sample = _sample(data)
    if among == LABEL_ENCODINGS and not _WORD_BEYOND_ASCII.search(sample):
        among = USUAL_ENCODINGS  # or Søren could come out as Sшren
    encoding = codecs.lookup(find_encoding(sample, source, among)).name
    invalid = len(sample) - len(sample.decode(errors="ignore").encode())
    if not encoding.startswith("utf") and 4 * invalid < len(sample.translate(None, _ASCII)):
        raise EmcommError(f"{source}: its encoding is unclear; name it, as in --encoding utf-8")
    return encoding


def _decoded(
    chunks: Iterator[bytes], source: object, encoding: str | None, among: Sequence[str]
) -> Iterator[str]:
    """The encoding is told once, at the first chunk that is not ASCII."""
    if encoding is None:
        for chunk in chunks:
            if not chunk.isascii() or b"\0" in chunk:
                following = next(chunks, b"")
                encoding = guess_encoding(chunk + following, source, among)
                chunks = itertools.chain([chunk, following], chunks)
                break
            yield chunk.decode("ascii")
    yield from codecs.iterdecode(chunks, encoding or "ascii", "replace")


def decode_blocks(
    chunks: Iterator[bytes],
    source: object,
    encoding: str | None = None,
    among: Sequence[str] = PROSE_ENCODINGS,
) -> Iterator[str]:
    """Text with every kind of line ending as a newline. A block may end anywhere."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for text in _decoded(chunks, source, check_encoding(encoding), among):
            if "\0" in text:
                raise EmcommError(f"{source}: not a text file; if it is, give its --encoding")
            if text.count("\ufffd") > 10 + len(text) / 4:
                raise EmcommError(f"{source}: much of it is unreadable; give its right --encoding")
            yield newlines.decode(text.removeprefix("\ufeff"))
    except UnicodeError as error:
        raise EmcommError(f"{source}: {error}") from None
    if last := newlines.decode("", final=True):
        yield last
