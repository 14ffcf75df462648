"""Tells files of instances from a corpus of documents, since both may be CSV or JSON Lines."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from emcomm.experiment.archives import ARCHIVES
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.documents import Paths, find_files, listed, unpacked
from emcomm.tasks.text.reading import Reading, read_texts
from emcomm.tasks.text.reading.formats import RECORDS, named_format
from emcomm.tasks.text.sense_tables import COLUMNS
from emcomm.tasks.text.senses import SUFFIXES
from emcomm.tasks.wsi.semeval import locate_instances

_ABOUT_DATA = re.compile(r"readme|licen[cs]e|sources\.md|.*\.(key|dtd|key\.txt)$", re.IGNORECASE)
_INSTANCE_TAG = re.compile(rb"<(?:corpus|lexelt|instance)")


def _has_lemmas(file: Path, encoding: str | None) -> bool:
    for name in ("lemma", *COLUMNS["lemma"]):
        with suppress(EmcommError):
            records = read_texts(file, Reading(field=name, encoding=encoding))
            if any(each.text for each in islice(records, 5)):
                return True
    return False


def _holds_instances(file: Path, encoding: str | None) -> bool:
    if file.suffix.lower() not in SUFFIXES:
        return False
    if named_format(file) in RECORDS:
        return _has_lemmas(file, encoding)
    with unpacked(file) as opened:
        head = opened.read(1 << 16).replace(b"\0", b"")
    return bool(_INSTANCE_TAG.search(head))


def find_instance_files(corpus: Paths, settings: Reading) -> list[Path]:
    """The corpus's files if they hold instances, and none if they are documents."""
    if settings.field or settings.format:
        return []
    located = [locate_instances(path) for path in listed(corpus)]
    archives = [path for path in located if path.name.lower().endswith(ARCHIVES)]
    files = find_files(located)
    tables = [
        file for file in files if file in archives or _holds_instances(file, settings.encoding)
    ]
    others = [file for file in {*files} - {*tables} if not _ABOUT_DATA.match(file.name)]
    if tables and others:
        raise EmcommError(
            f"{tables[0]} would be read as instances and {min(others)} as plain text; "
            "name files of one kind"
        )
    return tables
