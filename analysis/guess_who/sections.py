"""Guess Who's parts of the report."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from emcomm.analysis.guess_who import figures
from emcomm.analysis.guess_who.grounding import MODERATE, PERMUTATIONS, STRONG, Board, best_meanings
from emcomm.analysis.population.conditions import by_condition
from emcomm.analysis.population.history import History
from emcomm.analysis.population.overview import summary_table
from emcomm.analysis.population.society import of_first_run
from emcomm.analysis.report import Block, Plot, Section, Table
from emcomm.analysis.report.frames import Tables

_CONDITIONS_DRAWN = 3
_SCORES = ["bound", "questions_asked", "telling_questions", "topsim_pixels", "topsim_attributes"]


def _meanings(meanings: pd.DataFrame, tag: str) -> list[Block]:
    told = (
        "What each question tells of each attribute, on a fixed scale from 0 to 1 bit. Where a "
        "link beats chance, its cell has the answer that goes with the attribute."
    )
    test = (
        f"The attribute that each question tells most of. A link is strong from {STRONG} bit, "
        f"moderate from {MODERATE}, and weak below that. There is none if p is 0.05 or more, in "
        f"{PERMUTATIONS:,} shuffles of the answers."
    )
    columns = ["question", "attribute", "link", "answer", "bits", "with_attribute"]
    best = best_meanings(meanings)[[*columns, "without_attribute", "chance_bits", "p"]]
    return [
        Plot(f"meanings{tag}", told, partial(figures.meanings, meanings), ["bits"]),
        Table(test, best),
    ]


def _language(history: History, tables: Tables, tag: str) -> Section:
    board, source = Board(history), history.source
    blocks: list[Block] = []
    if board.attributes:
        known = of_first_run(tables["meanings"], history) if "meanings" in tables else ()
        blocks += _meanings(known if len(known) else board.meanings(0), tag)
    blocks += [
        Plot(
            f"answers{tag}",
            "How each portrait answers each opening question: dark is the answer 1, and light is "
            "0. The agents invent both, so 1 need not mean yes.",
            partial(figures.answer_matrix, board),
        ),
        Plot(
            f"faces{tag}",
            "Portraits with similar answers lie near each other, as t-SNE places them.",
            partial(figures.face_map, board),
        ),
    ]
    if (board.dialogues.run == source.first_run).any():
        said = (
            "Games from the last round of training, as the nearest discrete messages. The target "
            "has a solid frame, and a wrong guess a dashed one."
        )
        blocks.append(Plot(f"dialogues{tag}", said, partial(figures.dialogues, board)))
    return Section(f"The language of {source.name}, run {source.first_run}", blocks)


def guess_who_sections(histories: Sequence[History], tables: Tables) -> list[Section]:
    found = [Section("Guess Who", [summary_table(tables, "Means over runs.", _SCORES)])]
    firsts = [first for first, *_ in by_condition(histories).values()][:_CONDITIONS_DRAWN]
    for number, history in enumerate(firsts):
        found.append(_language(history, tables, f"-{number}" if len(firsts) > 1 else ""))
    return found
