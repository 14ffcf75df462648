"""The prose of a PDF, by PDFium."""

import re
import unicodedata
from collections import Counter
from contextlib import closing

import pypdfium2

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.hyphens import hyphen_mender

MAX_PAGES = 10_000
_MARGIN_LINES = 2
_CONTENTS_LINE = re.compile(r"(?:\. ?){5}\s*\w{1,5}$")
_NUMBERED_HEADING = re.compile(r"^\d{1,2}(?:\.\d{1,2})+\.? [^\W\d].{0,60}(?<![.,-])$", re.MULTILINE)
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_CONTROLS = dict.fromkeys([*range(9), *range(14, 32)])
_MARKS = _LIGATURES | _CONTROLS | dict.fromkeys([0x02, 0xAD, 0xFFFE], "-\n")
"""PDFium gives one of the three for a hyphen at the end of a line."""


def _pages(data: bytes, source: object, limit: int) -> list[str]:
    pages, size = [], 0
    with closing(pypdfium2.PdfDocument(data)) as document:
        if len(document) > MAX_PAGES:
            raise EmcommError(f"{source}: past the limit of {MAX_PAGES:,} pages")
        for page in document:
            with closing(page):
                pages.append(page.get_textpage().get_text_range().translate(_MARKS))
            if (size := size + len(pages[-1])) > limit:
                raise EmcommError(f"{source}: past the limit of {limit >> 20} MB of text")
    return pages


def _shape(line: str) -> str:
    return re.sub(r"\d+", "0", line.strip())


def _without_margins(pages: list[list[str]]) -> list[str]:
    """Page numbers and running heads are the outer lines that recur, their digits aside."""
    margins = [[*page[:_MARGIN_LINES], *page[-_MARGIN_LINES:]] for page in pages]
    counts = Counter(shape for lines in margins for shape in set(map(_shape, lines)))
    often = 2 if len(pages) <= 3 else 3

    def is_furniture(line: str) -> bool:
        is_sentence = line.rstrip().endswith(".")
        return line.strip().isdigit() or (counts[_shape(line)] >= often and not is_sentence)

    return [
        line
        for page, margin in zip(pages, margins, strict=True)
        for line in page
        if not (line in margin and is_furniture(line)) and not _CONTENTS_LINE.search(line[-30:])
    ]


def _set_apart(heading: re.Match[str]) -> str:
    """Unless it is a line of a sentence that happens to start with a decimal number."""
    follows_a_stop = heading.string[heading.start() - 2 : heading.start() - 1] in ".?!"
    return f"\n{heading[0]}\n" if follows_a_stop else heading[0]


def pdf_prose(data: bytes, source: object, limit: int) -> str:
    """In its printed lines, which the sentence splitter joins."""
    try:
        pages = _pages(data, source, limit)
    except pypdfium2.PdfiumError as error:
        cause = "it needs a password" if "password" in str(error) else "it is damaged"
        raise EmcommError(f"{source}: not plain text, nor a readable PDF: {cause}") from None
    if not any(map(str.strip, pages)):
        raise EmcommError(f"{source}: the PDF holds no text; a scan needs OCR first")
    text = "\n".join(_without_margins([page.splitlines() for page in pages]))
    return hyphen_mender(text)(_NUMBERED_HEADING.sub(_set_apart, text))
