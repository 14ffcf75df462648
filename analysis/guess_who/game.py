"""What Guess Who adds to the analysis of a run."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from emcomm.analysis.guess_who.grounding import PERMUTATIONS, Board
from emcomm.analysis.population.games import References
from emcomm.analysis.population.history import History
from emcomm.analysis.report.frames import Tables
from emcomm.tasks.guess_who.bounds import accuracy_bound

if TYPE_CHECKING:
    from emcomm.analysis.report.page import Section

_RUNS_EXPLAINED = 20
_FOLDERS_DRAWN = 3


def _runs(board: Board) -> Iterator[dict[str, Any]]:
    source, rules = board.history.source, board.rules
    shape = (rules[name] for name in ("candidates", "questions", "words", "stateful"))
    bound = accuracy_bound(board.trained, *shape)
    last = source.table("metrics", round=source.last_round).set_index("run")
    asked = (
        board.dialogues.message.str.split()
        .str[::2]
        .explode()
        .groupby(board.dialogues.run)
        .nunique()
    )
    for place, run in enumerate(source.runs):
        yield source.keys(place) | {
            "bound": bound,
            "held_out_reward": last.get("held_out_reward", {}).get(run, np.nan),
            "questions_asked": asked.get(run, np.nan),
            **board.measure(place),
        }


def tables(histories: Sequence[History], references: References) -> Tables:
    boards = [Board(history) for history in histories]
    runs = [(board, run) for board in boards for run in range(len(board.history.source.runs))]
    answers, meanings = [], []
    for board, run in runs[:_RUNS_EXPLAINED]:
        keys, matrix = board.history.source.keys(run), board.answers(run)
        columns = {f"question_{question}": column for question, column in enumerate(matrix.T)}
        answers.append(pd.DataFrame({**keys, "portrait": board.names, **columns}))
        if board.attributes:
            meanings.append(pd.DataFrame({**keys, **board.meanings(run)}))
    return {
        "runs": pd.DataFrame(row for board in boards for row in _runs(board)),
        "answers": pd.concat(answers, ignore_index=True),
        **({"meanings": pd.concat(meanings, ignore_index=True)} if meanings else {}),
    }


def sections(histories: Sequence[History], tables: Tables) -> list["Section"]:
    from emcomm.analysis.guess_who import figures
    from emcomm.analysis.report.page import Block, Plot, Section, Table
    from emcomm.analysis.statistics.intervals import summarize

    runs = tables["runs"].dropna(subset="bound")
    measures = ["reward", "bound", "held_out_reward", "questions_asked", "telling_questions"]
    scores = summarize(runs, ["condition"], [*measures, "topsim_pixels", "topsim_attributes"])
    caption = (
        "Reward is accuracy with discrete messages, and no pair can pass the bound. A question is "
        "telling if its answer varies. Topsim is topographic similarity."
    )
    found = [
        Section(
            "Guess Who",
            [Table(caption, scores.rename(columns=lambda c: c.replace("reward", "accuracy")))],
        )
    ]
    for number, history in enumerate(histories[:_FOLDERS_DRAWN]):
        board, tag = Board(history), f"-{number}" * (len(histories) > 1)
        blocks: list[Block] = [
            Plot(
                f"answers{tag}",
                "Each portrait's answer to each opening question; dark is 1.",
                partial(figures.answer_matrix, board),
            ),
            Plot(
                f"faces{tag}",
                "Portraits placed by t-SNE of their answers. Equal ones are set side by side.",
                partial(figures.face_map, board),
            ),
        ]
        if board.attributes:
            meanings = board.meanings(0)
            best = meanings.loc[meanings.groupby("question").bits.idxmax()]
            test = (
                f"The attribute that each question tells most of. In 95% of {PERMUTATIONS:,} "
                "shuffles of its answers, no attribute reached the chance bits."
            )
            told = "Mutual information of question and attribute. A dot marks p < 0.05."
            blocks += [
                Plot(f"meanings{tag}", told, partial(figures.meanings, meanings)),
                Table(test, best),
            ]
        if (board.dialogues.run == history.source.first_run).any():
            said = "Games from the last round of training, as the nearest discrete messages."
            blocks.append(Plot(f"dialogues{tag}", said, partial(figures.dialogues, board)))
        found.append(Section(f"The language of {history.source.name}, run 0", blocks))
    return found
