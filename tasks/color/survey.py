"""Reads the World Color Survey (Kay, Berlin, Maffi, Merrifield and Cook, 2009)."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import Row
from emcomm.tasks.color.chips import CELLS
from emcomm.tasks.color.languages import MOST_LANGUAGES, MOST_TERMS, NOT_TERMS, Language, tally
from emcomm.tasks.color.priors import chip_of
from emcomm.tasks.color.survey_files import SurveyFile

_NUMBER = r"\d{1,6}"
_TEXT = r"[^\t]*?"


def _missing(place: Path, name: str) -> EmcommError:
    return EmcommError(f"{place} holds no {name}; `emcomm data fetch wcs` downloads the survey")


def read_chip_numbers(place: Path) -> dict[int, int] | None:
    """The grid index of each of the survey's chip numbers, which are in a random order."""
    columns = {"chip": _NUMBER, "row": "[A-Za-z]", "column": _NUMBER}
    file = SurveyFile.find(place, "chip.txt", **columns) or SurveyFile.find(
        place, "cnum-vhcm-lab-new.txt", **columns
    )
    if file is None:
        return None
    indices: dict[int, int] = {}
    for line, number, letter, column in zip(file.lines, *map(file.texts, columns), strict=True):
        row = Row(file.source, line, {"cell": letter + column})
        index = chip_of(row, "cell")
        if int(number) in indices or index in indices.values():
            raise row.fault(f"chip {number} or cell {CELLS[index]} is listed twice")
        indices[int(number)] = index
    if len(indices) < len(CELLS):
        raise file.fault(-1, f"ends after {len(indices)} of the {len(CELLS)} chips")
    return indices


def _read_names(place: Path) -> dict[int, str]:
    def letter(escape: re.Match[str]) -> str:
        return bytes.fromhex(escape[1]).decode("mac_roman")

    if not (file := SurveyFile.find(place, "lang.txt", language=_NUMBER, name=_TEXT)):
        return {}
    names = (re.sub(r"\{\\x([0-9A-Fa-f]{2})\}", letter, name) for name in file.texts("name"))
    return dict(zip(file.numbers("language").tolist(), names, strict=True))


def _read_dictionary(place: Path) -> tuple[dict[int, dict[str, int]], SurveyFile]:
    """Each language's term numbers by abbreviation. Of repeated ones, the first counts."""
    columns = {"language": _NUMBER, "number": _NUMBER, "term": _TEXT, "abbreviation": _TEXT}
    if not (file := SurveyFile.find(place, "dict.txt", **columns)):
        raise _missing(place, "dict.txt")
    numbers: dict[int, dict[str, int]] = defaultdict(dict)
    for language, number, _, abbreviation in zip(*map(file.texts, columns), strict=True):
        numbers[int(language)].setdefault(abbreviation, int(number))
    return numbers, file


def _chips_named(file: SurveyFile, place: Path) -> Ints:
    """Each response's grid index, once it is clear that every speaker saw every chip once."""
    if not (indices := read_chip_numbers(place)):
        raise _missing(place, "chip.txt")
    language, speaker, number = map(file.numbers, ("language", "speaker", "chip"))
    grid = np.full(max(number.max(), *indices) + 1, -1)
    grid[list(indices)] = list(indices.values())
    chip = grid[number]
    if (chip < 0).any():
        raise file.fault(chip.argmin(), f"there is no chip {number[chip.argmin()]}")

    def fault(row: int, cause: str) -> EmcommError:
        return file.fault(row, f"speaker {speaker[row]} of language {language[row]} {cause}")

    _, person, seen = np.unique(language << 20 | speaker, return_inverse=True, return_counts=True)
    response = person * len(CELLS) + chip
    order = response.argsort(kind="stable")
    if len(repeats := order[1:][np.diff(response[order]) == 0]):
        raise fault(repeats.min(), f"names chip {number[repeats.min()]} twice")
    if (seen < len(CELLS)).any():
        last = np.flatnonzero(person == seen.argmin())[-1]
        raise fault(last, f"ends after {seen.min()} of the {len(CELLS)} chips")
    return chip


def read_survey(place: Path) -> list[Language]:
    """From a folder or zip archive with term.txt, dict.txt, chip.txt and, for names, lang.txt."""
    columns = {"language": _NUMBER, "speaker": _NUMBER, "chip": _NUMBER, "term": r"\S+"}
    if not (file := SurveyFile.find(place, "term.txt", **columns)):
        raise _missing(place, "term.txt")
    chip, names = _chips_named(file, place), _read_names(place)
    dictionary, dictionary_file = _read_dictionary(place)
    language, (term, abbreviations) = file.numbers("language"), file.codes("term")
    is_term = ~np.isin(abbreviations, NOT_TERMS)[term]
    order = language.argsort(kind="stable")
    numbers, starts = np.unique(language[order], return_index=True)
    if len(numbers) > MOST_LANGUAGES or len(abbreviations) > MOST_TERMS:
        raise EmcommError(f"{file.source}: over {MOST_LANGUAGES} languages or {MOST_TERMS} terms")
    languages = []
    for number, rows in zip(numbers.tolist(), np.split(order, starts[1:]), strict=True):
        if not (listed := dictionary.get(number)):
            raise dictionary_file.fault(-1, f"ends without the terms of language {number}")
        named = rows[is_term[rows]]
        counts, used = tally(chip[named], term[named])
        ranks = {
            column: listed[abbreviations[code]]
            for column, code in enumerate(used)
            if abbreviations[code] in listed
        }
        ranked = np.array(sorted(ranks, key=ranks.__getitem__), np.int64)
        name = names.get(number, f"language {number}")
        languages.append(Language(number, name, len(rows) // len(CELLS), counts, ranked))
    return languages
