"""The tables that every game has."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from emcomm.analysis.population.conditions import conditions_table
from emcomm.analysis.population.dialects import spread
from emcomm.analysis.population.folders import Columns, RunFolder
from emcomm.analysis.population.history import History
from emcomm.analysis.population.success import (
    dialect_success,
    read_matches,
    success,
    success_matrix,
)
from emcomm.analysis.report.frames import RUN, Tables, stack
from emcomm.analysis.statistics.intervals import ENDS, summarize
from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError
from emcomm.populations import lexicons, messages
from emcomm.populations.figures import figure_names

DESCRIPTION = [*RUN, "seed", "round", "games_per_agent"]
"""The columns of `runs` that are not measures."""
_MOST_CURVE_POINTS = 200


def logged_measures(tables: Tables) -> list[str]:
    """The columns of the runs' `metrics` that have values, but for those that repeat another."""
    curves, names = tables["curves"], list[str]()
    for name in curves.columns.drop(["condition", "round", "n"])[:: len(ENDS)]:
        if curves[name].notna().any() and not any(repeats(curves, name, n) for n in names):
            names.append(name)
    return names


def repeats(curves: pd.DataFrame, name: str, other: str) -> bool:
    """Whether a measure equals another wherever it is known, and not just by being constant."""
    known = curves[name].dropna()
    is_telling = known.nunique() > 1 or name == other.replace("reward", "accuracy")
    return bool(is_telling and np.allclose(known, curves[other][known.index]))


def _is_number(kind: Any) -> bool:
    checks = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    return any(check(kind) for check in checks)


def _curve_points(rounds: Ints, snapshots: Ints) -> Ints:
    """Some measures are taken only at snapshots, so those are among the points."""
    if len(rounds) <= _MOST_CURVE_POINTS:
        return np.arange(len(rounds))
    snapped = np.flatnonzero(np.isin(rounds, snapshots))
    snapped = snapped[spread(len(snapped), _MOST_CURVE_POINTS // 4)]
    return np.union1d(snapped, spread(len(rounds), _MOST_CURVE_POINTS - len(snapped)))


def _rows_by_round(source: RunFolder, logged: Any, last: int) -> Ints:
    """`[rounds, runs]` numbers of rows, or none if some are missing. A stopped run's last row
    stands for the later rounds, so that a mean is never of the slow runs alone."""
    reached = logged["round"].to_numpy() <= last
    rounds = np.unique(logged["round"].to_numpy()[reached])
    ends = [source.stopped.get(run, np.inf) for run in range(source.shape.seeds)]
    is_logged = rounds[:, None] <= ends
    if is_logged.sum() != reached.sum():
        return np.zeros(0, np.int64)
    rows = np.zeros(is_logged.shape, np.int64)
    rows[is_logged] = np.flatnonzero(reached)
    return np.maximum.accumulate(rows, axis=0)


def _metrics(history: History) -> Columns:
    """Each numeric column `[rounds, runs]`, up to the latest snapshot."""
    source, logged = history.source, history.source.arrow("metrics")
    names = [field.name for field in logged.schema if _is_number(field.type)]
    rows = _rows_by_round(source, logged, history.rounds[-1]) if "round" in names else np.zeros(0)
    if not (rows.size and {"games", "reward"} <= {*names}):
        raise EmcommError(f"{source.folder}/metrics does not fit the run's lexicon")
    rounds = logged["round"].to_numpy()[rows[:, [source.longest_run]]]
    is_snapshot, columns = np.isin(rounds, history.rounds), {}
    for name in names:
        values = logged[name].cast(pa.float64(), safe=False).to_numpy()[rows]
        if source.stopped:  # their last rows have figures that the others lack between snapshots
            is_untaken = np.isnan(values[:, [source.longest_run]]) & ~is_snapshot
            values = np.where(is_untaken, np.nan, values)
        columns[name] = values[:, source.runs]
    columns["round"] = rounds.repeat(len(source.runs), 1)
    kept = _curve_points(columns["round"][:, 0], history.rounds)
    return {name: rows[kept] for name, rows in columns.items()}


def _measures(metrics: Columns) -> Columns:
    """A game's column may have the name of one of ours that says which run a row is about."""
    return {
        f"game_{name}" if name in (*DESCRIPTION, "n") else name: rows
        for name, rows in metrics.items()
        if name in (*figure_names(metrics), "training_reward")
    }


def _runs(history: History, metrics: Columns, matches: Columns) -> Columns:
    source, lasting = history.source, ("shared_terms", *lexicons.COMMUNITY_MEASURES)
    return {
        **source.keys(np.arange(len(source.runs))),
        "seed": source.seeds,
        "round": np.array([source.last_round_of(run) for run in source.runs.tolist()]),
        "games_per_agent": metrics["games"][-1] / source.shape.population,
        **{name: rows[-1] for name, rows in _measures(metrics).items()},
        **{name: history.change[name][-1] for name in lasting},
        "dialects": history.dialect.max(1) + 1,
        "largest_dialect": (history.dialect == 0).mean(1),
        **success(source, matches),
    }


def _dialects(history: History, matches: Columns) -> Columns:
    counts = history.dialect.max(1) + 1
    firsts = counts.cumsum() - counts
    numbered = history.dialect + firsts[:, None]
    sizes = np.bincount(numbered.ravel())
    return {
        **history.source.keys(np.arange(len(counts)).repeat(counts)),
        "dialect": np.arange(len(sizes)) - firsts.repeat(counts),
        "agents": sizes,
        "share": sizes / history.source.shape.population,
        **dialect_success(numbered, matches),
    }


def _seats(history: History) -> Columns:
    runs, seats, _ = history.words.shape
    own_mode = history.modes[-1][:, history.source.community]
    names = history.source.seat_names
    return {
        **history.source.keys(np.arange(runs)[:, None]),
        "seat": np.arange(seats),
        **({"name": np.array(names, object)} if names else {}),
        "community": history.source.community,
        "dialect": history.dialect,
        "terms": lexicons.term_usage(history.words),
        "conformity": (history.words == own_mode).mean(2),
    }


def _mode_maps(history: History) -> Columns:
    runs, communities, _ = history.modes[-1].shape
    return {
        **history.source.keys(np.arange(runs)[:, None, None]),
        "community": np.arange(communities)[:, None],
        "stimulus": np.array(history.source.stimuli, object),
        "word": history.modes[-1].astype(np.int64),
    }


def _named_messages(table: pd.DataFrame, histories: Sequence[History]) -> pd.DataFrame:
    """Spell out messages of several symbols. Those too long to be words have only this form."""
    for history in histories:
        if (said := history.mode_messages) is not None:
            own = table.folder == history.source.name
            texts = messages.to_texts(said.reshape(-1, said.shape[-1]))
            table.loc[own, "message"] = texts.to_pylist()
            if not history.source.has_words:
                table["word"] = table.word.astype("Int64").mask(own)
    return table


def _success(history: History, matches: Columns) -> Columns:
    seats, matrix = success_matrix(matches)
    pairs = {"speaker": seats[:, None], "listener": seats, "reward": matrix}
    return history.source.keys(np.zeros(1, np.int64)) | pairs


def _over_rounds(parts: Iterable[Columns]) -> pd.DataFrame:
    """Means at the rounds that all of a condition's runs logged, or its curve would jump."""
    rows = stack(parts)
    means = summarize(rows, ["condition", "round"], list(rows.columns.drop(["condition", "round"])))
    has_all = means.n == means.groupby("condition").n.transform("max")
    return means[has_all].reset_index(drop=True)


def common_tables(histories: Sequence[History]) -> Tables:
    runs, curves, dialects, panels = [], [], [], {}
    for history in histories:
        metrics, matches = _metrics(history), read_matches(history.source)
        condition = history.source.condition
        runs.append(_runs(history, metrics, matches))
        curves.append({"condition": condition, "round": metrics["round"]} | _measures(metrics))
        dialects.append(_dialects(history, matches))
        if condition not in panels:
            panels[condition] = _success(history, matches)
    changes = (
        {"condition": history.source.condition, "round": history.rounds[:, None]} | history.change
        for history in histories
    )
    mode_maps = _named_messages(stack(map(_mode_maps, histories)), histories)
    term = [name for name in ("word", "message") if name in mode_maps]
    usage = mode_maps.groupby([*RUN, "community", *term], sort=False, dropna=False).size()
    return {
        "runs": stack(runs),
        "conditions": conditions_table(histories),
        "curves": _over_rounds(curves),
        "change": _over_rounds(changes),
        "seats": stack(map(_seats, histories)),
        "dialects": stack(dialects),
        "success": stack(panels.values()),
        "mode_maps": mode_maps,
        "term_usage": usage.reset_index(name="stimuli"),
    }
