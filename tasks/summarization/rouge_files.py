"""ROUGE for summaries and references that are in files."""

from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.summarization.rouge import Rouge, Score
from emcomm.tasks.summarization.summaries import read_documents
from emcomm.tasks.text.documents import Paths, find_files
from emcomm.tasks.text.reading import Reading


class MeanScores(NamedTuple):
    summaries: int
    references: int
    """For each summary."""
    scores: dict[str, Score]


def _items(path: Path, reading: Reading, by_line: bool) -> list[str]:
    texts = [each.text for each in read_documents(path, reading)]
    if by_line:
        texts = [line for text in texts for line in text.rstrip("\n").split("\n")]
    if not any(map(str.strip, texts)):
        raise EmcommError(f"{path}: no words to score")
    return texts


def score_files(
    summary: Path,
    references: Paths,
    reading: Reading,
    reference_reading: Reading,
    by_line: bool = False,
    **options: Any,
) -> MeanScores:
    """Each file is one text, or has one in each record or line. The options are `Rouge`'s."""
    summaries, columns = _items(summary, reading, by_line), []
    for path in find_files(references):
        columns.append(_items(path, reference_reading, by_line))
        if len(columns[-1]) != len(summaries):
            raise EmcommError(
                f"{summary} holds {len(summaries):,} texts and {path} {len(columns[-1]):,}; "
                "they are paired in order"
            )
    rows = []
    for number, (text, *own) in enumerate(zip(summaries, *columns, strict=True), 1):
        if not (given := [each for each in own if each.strip()]):
            raise EmcommError(f"summary {number} has no reference")
        rows.append(Rouge(given, **options)(text))
    means = {
        name: Score(*map(fmean, zip(*(row[name] for row in rows), strict=True))) for name in rows[0]
    }
    return MeanScores(len(summaries), len(columns), means)
