"""The prose of a .docx file, by python-docx."""

import io
import re
import zipfile
import zlib

import docx

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.reading.layout import is_prose_cell

MAX_UNPACKED_BYTES = 256 << 20
_NOT_PROSE = re.compile(r"toc|caption|imagecaption|tablecaption|sourcecode|bibliography", re.I)
_PARAGRAPHS = "descendant::w:p[descendant::w:t and not(ancestor::w:p)]"
_SHOWN_RUNS = (
    "descendant::w:r"
    "[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:r or w:rPr/w:vanish)]"
)
"""Tracked changes count as accepted. A run within a run is in a text box."""
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, RuntimeError)


def _check_size(data: bytes, source: object, limit: int) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        markup = sum(part.file_size for part in parts if "/media/" not in part.filename)
        if markup > limit or sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise EmcommError(
                f"{source}: unpacks to more than the limit of {limit >> 20} MB, "
                f"or {MAX_UNPACKED_BYTES >> 20} MB with its images"
            )
        if archive.testzip():  # a part is larger than it says, or damaged
            raise zipfile.BadZipFile


def docx_prose(data: bytes, source: object, limit: int) -> str:
    """The body's paragraphs, without comments, footnotes, headers and tables of data."""
    try:
        _check_size(data, source, limit)
        body = docx.Document(io.BytesIO(data)).element.body
    except _DAMAGE:
        raise EmcommError(f"{source}: not a whole .docx file, or one with a password") from None
    paragraphs = []
    for paragraph in body.xpath(_PARAGRAPHS):
        text = "".join(run.text for run in paragraph.xpath(_SHOWN_RUNS)).strip()
        is_data = paragraph.getparent().tag.endswith("}tc") and not is_prose_cell(text)
        if text and not is_data and not _NOT_PROSE.match(paragraph.style or ""):
            paragraphs.append(text)
    return "\n\n".join(paragraphs)
