"""Topics with human summaries: Opinosis, and DUC 2004 task 2 as NIST lays it out."""

import html
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import MAX_BYTES, decode, read_bytes, read_stream

_ARCHIVES = (".tar.gz", ".tgz", ".tar", ".zip")
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)
_FILES = {
    ("opinosis", "documents"): r"(?:.*/)?topics/([^./][^/]*)\.txt(?:\.data)?",
    ("opinosis", "references"): r"(?:.*/)?([^./][^/]*)\.\d+\.gold",
    ("duc", "documents"): r"(?:.*/)?(d3\d{4})t/[a-z]{3}\d{8}\.\d{4}",
    ("duc", "references"): r"(?:.*/)?(d3\d{4})\.m\.100\.t\.[a-z]",
}
_PATTERNS = {role: re.compile(pattern, re.IGNORECASE) for role, pattern in _FILES.items()}


class Topic(NamedTuple):
    name: str
    corpus: str
    """`opinosis` or `duc`."""
    documents: dict[str, str]
    references: list[str]


def _role(name: str) -> tuple[str, str, str] | None:
    """A file's corpus, part and topic."""
    for (corpus, part), pattern in _PATTERNS.items():
        if found := pattern.fullmatch(name):
            return corpus, part, found[1].lower() if corpus == "duc" else found[1]
    return None


def _archived(path: Path) -> Iterator[tuple[str, bytes]]:
    """Read in memory: nothing is unpacked to the disk."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                for name in filter(_role, zipped.namelist()):
                    with zipped.open(name) as stream:
                        yield name, read_stream(stream, path, MAX_BYTES)
            return
        with tarfile.open(path) as archive:
            for member in archive:
                if member.isfile() and _role(member.name) and (file := archive.extractfile(member)):
                    yield member.name, read_stream(file, path, MAX_BYTES)
    except _DAMAGE:
        raise EmcommError(f"{path}: not a whole tar or zip archive") from None


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    if not path.exists():
        raise EmcommError(f"{path}: no such file or folder")
    if not path.is_dir():
        yield from _archived(path)
    elif loose := [f for f in path.absolute().rglob("*") if _role(f.as_posix()) and f.is_file()]:
        yield from ((file.as_posix(), read_bytes(file)) for file in loose)
    else:
        for file in sorted(path.iterdir()):
            yield from _archived(file) if file.name.lower().endswith(_ARCHIVES) else ()


def story_text(markup: str) -> str:
    """What a newswire story has between its TEXT tags. Indents and P tags start paragraphs."""
    parts = [part.partition("</TEXT>")[0] for part in markup.split("<TEXT>")[1:]] or [markup]
    return html.unescape(re.sub(r"</?[A-Z_]+>|\n(?=[ \t])", "\n\n", "\n\n".join(parts)))


def read_topics(path: Path) -> list[Topic]:
    """From an archive, a folder that holds one, or unpacked files. Each topic needs references."""
    found: dict[tuple[str, str], dict[str, dict[str, str]]] = {}
    size = 0
    for name, data in _files(path.expanduser()):
        if (size := size + len(data)) > MAX_BYTES:
            raise EmcommError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
        corpus, part, topic = _role(name) or ("", "", "")
        text, parts = decode(data, name), found.setdefault((corpus, topic), {})
        is_story = (corpus, part) == ("duc", "documents")
        parts.setdefault(part, {})[name.rpartition("/")[2]] = story_text(text) if is_story else text
    topics = []
    for (corpus, name), parts in sorted(found.items()):
        if "documents" not in parts:  # NIST's folder of references covers other tasks too
            continue
        if "references" not in parts:
            raise EmcommError(f"{path}: the topic {name} has no human summaries")
        documents, references = (
            dict(sorted(parts[p].items())) for p in ("documents", "references")
        )
        topics.append(Topic(name, corpus, documents, list(references.values())))
    if len({topic.corpus for topic in topics}) != 1:
        raise EmcommError(
            f"{path}: expected either Opinosis (topics/NAME.txt.data and NAME.1.gold) or DUC 2004 "
            "(d30001t/APW19981016.0240 and D30001.M.100.T.A)"
        )
    return topics
