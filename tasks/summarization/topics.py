"""Topics with human summaries: Opinosis, and DUC 2004 task 2 as NIST lays it out."""

import html
import re
from pathlib import Path
from typing import NamedTuple

from emcomm.experiment.archives import read_data_set
from emcomm.experiment.errors import EmcommError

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


def story_text(markup: str) -> str:
    """What a newswire story has between its TEXT tags. Indents and P tags start paragraphs."""
    parts = [part.partition("</TEXT>")[0] for part in markup.split("<TEXT>")[1:]] or [markup]
    return html.unescape(re.sub(r"</?[A-Z_]+>|\n(?=[ \t])", "\n\n", "\n\n".join(parts)))


def read_topics(path: Path) -> list[Topic]:
    """From an archive, a folder that holds one, or unpacked files. Each topic needs references."""
    found: dict[tuple[str, str], dict[str, dict[str, str]]] = {}
    for name, text in read_data_set(path, _role).items():
        corpus, part, topic = _role(name) or ("", "", "")
        parts = found.setdefault((corpus, topic), {})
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
