"""What Guess Who adds to the analysis of a run."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from emcomm.analysis.guess_who.grounding import Board
from emcomm.analysis.population.games import References
from emcomm.analysis.population.history import History
from emcomm.analysis.report import Measure, Section
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.glossary import SHARE
from emcomm.analysis.report.sentences import extremes
from emcomm.tasks.guess_who.bounds import accuracy_bound

_RUNS_EXPLAINED = 20
MEASURES = {
    "reward": Measure(
        "accuracy",
        SHARE,
        "The share of exam games in which the asker finds the target. It is this game's reward.",
    ),
    "held_out_reward": Measure(
        "held-out accuracy", SHARE, "The accuracy on portraits that were kept out of training."
    ),
}


def _runs(board: Board) -> Iterator[dict[str, Any]]:
    source, rules = board.history.source, board.rules
    shape = (rules[name] for name in ("candidates", "questions", "words", "stateful"))
    bound = accuracy_bound(board.trained, *shape)
    last = source.latest("metrics").to_pandas().set_index("run")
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


def headline(histories: Sequence[History], tables: Tables) -> str:
    sentences, runs = [], tables["runs"].dropna(subset="bound")
    if runs.bound.nunique() == 1 and runs.bound.iloc[0] < 0.999:
        sentences.append(f"No pair can pass an accuracy of {runs.bound.iloc[0]:.3f} in this game.")
    if runs.held_out_reward.notna().any():
        own = tables["summary"][tables["summary"].condition.isin(runs.condition)]
        sentences.append(extremes(own, "condition", "held_out_reward", MEASURES))
    if "meanings" in tables:
        best = tables["meanings"].loc[tables["meanings"].bits.idxmax()]
        link = "no more than chance" if best.link == "none" else f"a {best.link} link"
        sentences.append(
            f"The most that a question tells of an attribute is {best.bits:.2f} bit, of "
            f"“{best.attribute}”, which is {link}."
        )
    return " ".join(sentences)


def resolved(history: History) -> dict[str, Any]:
    board = Board(history)
    found: dict[str, Any] = {"game.held_out": len(board.images) - board.trained}
    if board.attributes:
        found["game.attributes"] = f"the portraits' own {len(board.attributes)}"
    return found


def sections(histories: Sequence[History], tables: Tables) -> list[Section]:
    from emcomm.analysis.guess_who.sections import guess_who_sections  # tables need no matplotlib

    return guess_who_sections(histories, tables)
