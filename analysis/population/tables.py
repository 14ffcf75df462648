"""The tables that every game has."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emcomm.analysis.population.dialects import spread
from emcomm.analysis.population.folders import Columns
from emcomm.analysis.population.history import History
from emcomm.analysis.population.success import success, success_matrix
from emcomm.analysis.report.frames import RUN, Tables, stack
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.errors import EmcommError
from emcomm.populations import lexicons, messages
from emcomm.populations.figures import figure_names

CURVES = ("reward", "terms", "agreement")
DESCRIPTION = [*RUN, "seed", "round", "games_per_agent"]
"""The columns of `runs` that are not measures."""
_OF_SNAPSHOTS = ("shared_terms", *lexicons.COMMUNITY_MEASURES)
_MOST_CURVE_POINTS = 200


def _metrics(history: History) -> Columns:
    """Each column `[rounds, runs]`, up to the latest snapshot."""
    source = history.source
    rows = source.arrow("metrics")
    figures = [name for name in figure_names(rows.column_names) if name not in _OF_SNAPSHOTS]
    logged = source.columns("metrics", ["round", "games", *CURVES])
    logged |= {name: rows[name].cast("float64").to_numpy() for name in figures}
    reached = logged["round"] <= history.rounds[-1]
    if not reached.any() or reached.sum() % source.shape.seeds:
        raise EmcommError(f"{source.folder}/metrics does not fit the run's lexicon")
    columns = {
        name: rows[reached].reshape(-1, source.shape.seeds)[:, source.runs]
        for name, rows in logged.items()
    }
    kept = spread(len(columns["round"]), _MOST_CURVE_POINTS)
    snapshots = np.flatnonzero(np.isin(columns["round"][:, 0], history.rounds))
    kept = np.union1d(kept, snapshots[spread(len(snapshots), _MOST_CURVE_POINTS)])
    return {name: rows[kept] for name, rows in columns.items()}


def _runs(history: History, metrics: Columns) -> Columns:
    source, runs = history.source, np.arange(len(history.words))
    return {
        **source.keys(runs),
        "seed": source.seeds,
        "round": history.rounds[-1],
        "games_per_agent": metrics["games"][-1] / source.shape.population,
        **{name: metrics[name][-1] for name in figure_names(metrics)},
        **{name: history.change[name][-1] for name in _OF_SNAPSHOTS},
        "dialects": history.dialect.max(1) + 1,
        "largest_dialect": (history.dialect == 0).mean(1),
        **success(source),
    }


def _seats(history: History) -> Columns:
    runs, seats, _ = history.words.shape
    own_mode = history.modes[-1][:, history.source.community]
    return {
        **history.source.keys(np.arange(runs)[:, None]),
        "seat": np.arange(seats),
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


def _success(history: History) -> Columns:
    seats, matrix = success_matrix(history.source, history.source.first_run)
    pairs = {"speaker": seats[:, None], "listener": seats, "reward": matrix}
    return history.source.keys(np.zeros(1, np.int64)) | pairs


def _conditions(histories: Sequence[History]) -> pd.DataFrame:
    """Each condition's settings. Those that are not plain numbers in all are given as text."""
    designs = {history.source.condition: history.source.design for history in histories}
    table = pd.DataFrame([{**design, "condition": name} for name, design in designs.items()])
    for name in table.columns[table.dtypes == np.dtype(object)]:
        table[name] = table[name].map(json.dumps, na_action="ignore").astype("string")
    return table[["condition", *table.columns.drop("condition")]]


def common_tables(histories: Sequence[History]) -> Tables:
    metrics = [_metrics(history) for history in histories]
    # Different games log different figures.
    missing = {name: np.full((1, 1), np.nan) for columns in metrics for name in columns}
    metrics = [missing | columns for columns in metrics]
    curves = stack(
        {"condition": history.source.condition} | columns
        for history, columns in zip(histories, metrics, strict=True)
    )
    change = stack(
        {"condition": history.source.condition, "round": history.rounds[:, None]} | history.change
        for history in histories
    )
    mode_maps = stack(map(_mode_maps, histories))
    mode_maps = _named_messages(mode_maps, histories)
    term = [name for name in ("word", "message") if name in mode_maps]
    usage = mode_maps.groupby([*RUN, "community", *term], sort=False, dropna=False).size()
    examples = {history.source.condition: history for history in reversed(histories)}
    return {
        "runs": stack(map(_runs, histories, metrics)),
        "conditions": _conditions(histories),
        "curves": summarize(curves, ["condition", "round"], figure_names(missing)),
        "change": summarize(change, ["condition", "round"], list(histories[0].change)),
        "seats": stack(map(_seats, histories)),
        "success": stack(map(_success, reversed(examples.values()))),
        "mode_maps": mode_maps,
        "term_usage": usage.reset_index(name="stimuli"),
    }
