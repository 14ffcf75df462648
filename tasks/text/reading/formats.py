"""Which reader a file goes to, and the formats that are refused by name."""

import re
from pathlib import Path

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.documents import OPENERS

RECORDS = ("jsonl", "json", "csv", "parquet")
_SUFFIXES = {
    "markdown": ".md .markdown .mdown .mkd .rmd .qmd",
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "docx": ".docx",
    "jsonl": ".jsonl .ndjson",
    "json": ".json",
    "csv": ".csv .tsv .tab",
    "parquet": ".parquet .pq",
    "xml": ".xml .rss .atom .svg .tei .sgm .sgml",
    "markup": ".rtf .tex .rst .adoc .org .mdx .ipynb .odt .doc .epub .pptx .wiki .srt .vtt",
    "code": ".css .js .py .yaml .yml .toml",
    "spreadsheet": ".xlsx .xls .ods",
}
_BY_SUFFIX = {suffix: name for name, listed in _SUFFIXES.items() for suffix in listed.split()}
_OPENINGS = {
    "pdf": r"%PDF-",
    "parquet": r"PAR1\x15",
    "docx": r"PK\x03\x04.*word/",
    "html": r"(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body|div|p|h1)[\s>]",
    "wikipedia": r"(<\?xml[^>]*>\s*)?<(mediawiki|doc id=)",
    "xml": r"<\?xml|<!doctype|<\w+\s+[\w:]+=|<\w+>\s*\n\s*<",
    "markup": r"\{\\rtf|\\documentclass",
    "json": r'(\[\s*)?\{\s*"[^"\n]*"\s*:',
    "markdown": r"---\n\w+:",
}
_REFUSALS = {
    "xml": "XML is not read; save its prose as text or JSON Lines",
    "wikipedia": "a Wikipedia dump is not read; make JSON Lines of it with `wikiextractor --json`",
    "markup": "not plain text, and its format is not read; save it as .txt, .md, .html or .docx",
    "code": "code is not read as prose; to read it anyway, give --format text",
    "spreadsheet": "a spreadsheet is not read; save it as CSV",
}


def named_format(path: Path) -> str | None:
    """What the name says, under any `.gz` or the like."""
    bare = path.with_suffix("") if path.suffix.lower() in OPENERS else path
    return _BY_SUFFIX.get(bare.suffix.lower())


def find_format(path: Path, head: bytes) -> str:
    """By the name, or else by how the file opens, as for standard input."""
    found = named_format(path)
    if found in (None, "xml"):
        # Without its zeros and byte-order mark, UTF-16 opens as ASCII does.
        opening = head[:4096].translate(None, b"\0\r").lstrip(b"\xef\xbb\xbf\xfe\xff \t\n")
        for name, pattern in _OPENINGS.items():
            if re.match(pattern.encode(), opening, re.IGNORECASE | re.DOTALL):
                found = name
                break
    if found in _REFUSALS:
        raise EmcommError(f"{path}: {_REFUSALS[found]}")
    return found or "text"
