"""Turns files and folders of any format into their prose."""

import io
import itertools
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from emcomm.experiment.decoding import decode_blocks
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.documents import (
    OPENERS,
    STANDARD_INPUT,
    Paths,
    find_files,
    listed,
    stream_bytes,
    whole_lines,
)
from emcomm.tasks.text.reading import records
from emcomm.tasks.text.reading.formats import RECORDS, find_format
from emcomm.tasks.text.reading.layout import without_gutenberg
from emcomm.tasks.text.reading.settings import Reading

MAX_DOCUMENT_BYTES = 64 << 20
"""Of the markup or text of a document, which is held whole."""
MAX_FILE_BYTES = 256 << 20
"""Of a PDF or .docx file, and of Parquet that is packed or piped."""
CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_HTML_IN_RECORD = re.compile(r"<br ?/?>|</(?:p|a|b|i|em|strong|div|span|li)>|<p>", re.IGNORECASE)


class Text(NamedTuple):
    """A document, a record, or the next block of a long plain file."""

    path: Path
    text: str
    record: int | None = None
    """From 1."""
    id: str | None = None
    """The record's own, if it has a field such as `id` or `review_id`."""

    @property
    def source(self) -> str:
        return str(self.path) if self.record is None else f"{self.path}#{self.record}"


def _whole(chunks: Iterable[bytes], path: Path, limit: int) -> bytes:
    whole = io.BytesIO()
    for chunk in chunks:
        if whole.tell() + len(chunk) > limit:
            raise EmcommError(f"{path}: larger than the limit of {limit >> 20} MB")
        whole.write(chunk)
    return whole.getvalue()


def _records(
    kind: str, chunks: Iterator[bytes], path: Path, settings: Reading
) -> Iterator[records.Record]:
    if kind == "parquet":
        can_seek = path.is_file() and path.suffix.lower() not in OPENERS
        file = path if can_seek else io.BytesIO(_whole(chunks, path, MAX_FILE_BYTES))
        return records.parquet_records(file, path, settings.field)
    lines = records.lines_of(decode_blocks(chunks, path, settings.encoding), path)
    if kind == "csv":
        return records.csv_records(lines, path, settings.field)
    return records.json_records(records.json_values(lines, path), path, settings.field)


def _record_prose(text: str, source: object) -> str:
    """Scraped reviews and posts often keep their tags."""
    if "<" in text and _HTML_IN_RECORD.search(text):
        from emcomm.tasks.text.reading.markup import html_prose

        return html_prose(text.replace("\n", "<br>"), source)
    return text


def _document_prose(kind: str, chunks: Iterator[bytes], path: Path, settings: Reading) -> str:
    if kind == "pdf":
        from emcomm.tasks.text.reading.pdf import pdf_prose

        return pdf_prose(_whole(chunks, path, MAX_FILE_BYTES), path, MAX_DOCUMENT_BYTES)
    if kind == "docx":
        from emcomm.tasks.text.reading.word import docx_prose

        return docx_prose(_whole(chunks, path, MAX_FILE_BYTES), path, MAX_DOCUMENT_BYTES)
    from emcomm.tasks.text.reading.markup import html_prose, markdown_prose

    data = _whole(chunks, path, MAX_DOCUMENT_BYTES)
    markup = "".join(decode_blocks(iter([data]), path, settings.encoding))
    return html_prose(markup, path) if kind == "html" else markdown_prose(markup, path)


def _plain_blocks(chunks: Iterator[bytes], path: Path, settings: Reading) -> Iterator[str]:
    for block in whole_lines(decode_blocks(chunks, path, settings.encoding), path):
        opening = block[:10_000]
        if len(CONTROLS.findall(opening)) > 2 + len(opening) / 20:
            raise EmcommError(f"{path}: not plain text; if it is, give its --encoding")
        yield block


def _read_file(path: Path, settings: Reading) -> Iterator[Text]:
    chunks = stream_bytes(path)
    head = next(chunks, b"")
    kind, chunks = settings.format or find_format(path, head), itertools.chain([head], chunks)
    if settings.field and kind == "text" and not path.suffix:
        kind = "csv"  # the one kind of records that its opening does not tell
    if kind in RECORDS:
        for number, (text, label) in enumerate(_records(kind, chunks, path, settings), 1):
            yield Text(path, without_gutenberg(_record_prose(text, path)), number, label)
    elif kind == "text":
        for block in _plain_blocks(chunks, path, settings):
            yield Text(path, without_gutenberg(block))
    else:
        yield Text(path, without_gutenberg(_document_prose(kind, chunks, path, settings)))


@cache
def _tell_once(message: str) -> None:
    """A tool may read its corpus twice."""
    print(message, file=sys.stderr)


def read_texts(paths: Paths, settings: Reading) -> Iterator[Text]:
    """The prose of files, of folders of them, and of standard input, which is `-`.

    A file that was named must be readable. One in a folder is named on standard error and passed
    over, unless all are such.
    """
    paths = listed(paths)
    files, named = find_files(paths), set(paths)
    faults, has_records = 0, False
    for path in files:
        has_begun = False
        try:
            for text in _read_file(path, settings):
                has_begun = has_begun or bool(text.text)
                has_records = has_records or text.record is not None
                yield text
        except EmcommError as error:
            faults += 1
            if path in named or (faults == len(files) and not has_begun):
                raise
            _tell_once(f"Skipped the rest of {error}" if has_begun else f"Skipped {error}")
    if settings.field and not has_records:
        raise EmcommError("--field is for records, and none were found; give their --format")


@contextmanager
def rereadable(paths: Paths) -> Iterator[list[Path]]:
    """The paths, with a temporary copy in place of standard input."""
    paths = listed(paths)
    if STANDARD_INPUT not in paths:
        yield paths
        return
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "stdin")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield [copy if path == STANDARD_INPUT else path for path in paths]
