"""Reads human naming data: the World Color Survey, or a user's own table."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import Row, read_rows
from emcomm.tasks.color.languages import MOST_LANGUAGES, MOST_TERMS, NOT_TERMS, Language, tally
from emcomm.tasks.color.priors import chip_of
from emcomm.tasks.color.survey import read_chip_numbers, read_survey

_COLUMNS = {
    "language": ["lang"],
    "speaker": ["participant", "subject"],
    "chip": ["cell", "stimulus"],
    "term": ["word", "response"],
}
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0+)?")  # pandas can write 7.0


class _Chips:
    """Chips by grid cell, or by the survey's number if its chip.txt lies beside the table."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[str, int] = {}
        self._numbers: dict[int, int] | None = None

    def of(self, row: Row) -> int:
        if (text := row.cells["chip"]) not in self._known:
            number = _WHOLE_NUMBER.fullmatch(text)
            index = self._numbered(row, int(number[1])) if number else chip_of(row, "chip")
            self._known[text] = index
        return self._known[text]

    def _numbered(self, row: Row, number: int) -> int:
        self._numbers = self._numbers or read_chip_numbers(self._folder)
        if not self._numbers:
            raise row.fault(
                f"chip {number} needs the survey's chip.txt in the same folder; "
                "or name chips by grid cell, such as F17"
            )
        if number not in self._numbers:
            raise row.fault(f"there is no chip {number}")
        return self._numbers[number]


def _text(row: Row, column: str) -> str:
    """Spellings that look the same are the same. Case and raised letters still tell terms apart."""
    if "\n" in (text := row.cells[column]):
        raise row.fault(f"the {column} spans several lines; a quotation mark may be unclosed")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _language(number: int, name: str, speakers: int, responses: list[tuple[int, str]]) -> Language:
    codes = {term: code for code, term in enumerate(sorted({term for _, term in responses}))}
    pairs = np.array([(chip, codes[term]) for chip, term in responses], np.int64).reshape(-1, 2)
    counts, used = tally(*pairs.T)
    return Language(number, name, speakers, counts, used)


def read_table(path: Path) -> list[Language]:
    """A CSV of `language,speaker,chip,term`. On a tie, the term that sorts first wins."""
    chips, terms = _Chips(path.parent), set[str]()
    speakers: dict[str, set[str]] = defaultdict(set)
    responses: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for row in read_rows(path, _COLUMNS):
        name, speaker, term = (_text(row, column) for column in ("language", "speaker", "term"))
        if not (name and speaker):
            raise row.fault("the language or the speaker is missing")
        speakers[name].add(unicodedata.normalize("NFKC", speaker))
        chip = chips.of(row)
        if term not in NOT_TERMS:
            terms.add(term)
            responses[name].append((chip, term))
        if len(speakers) > MOST_LANGUAGES or len(terms) > MOST_TERMS:
            raise row.fault(f"over {MOST_LANGUAGES} languages or {MOST_TERMS} terms")
    if not terms:
        raise EmcommError(f"{path}: holds no responses")
    names = sorted(speakers)
    numbers = [int(match[1]) for name in names if (match := _WHOLE_NUMBER.fullmatch(name))]
    if len(set(numbers)) < len(names):
        numbers = list(range(1, len(names) + 1))
    return [
        _language(number, name, len(speakers[name]), responses[name])
        for number, name in sorted(zip(numbers, names, strict=True))
    ]


def read_naming(path: Path) -> list[Language]:
    """The survey's folder, zip archive or term.txt, or else a table of the user's own."""
    path = path.expanduser()
    if not path.exists():
        raise EmcommError(f"{path}: No such file or directory")
    if path.name.lower() in ("term.txt", "term.txt.gz"):
        return read_survey(path.parent)
    is_survey = path.is_dir() or path.suffix.lower() == ".zip"
    return read_survey(path) if is_survey else read_table(path)
