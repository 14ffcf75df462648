"""The figures of a sweep."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emcomm.analysis.report import plotting
from emcomm.analysis.report.glossary import describe
from emcomm.analysis.report.plotting import GRAY, PALETTE
from emcomm.experiment.wording import shown_setting

_MOST_CURVES = 200
_MOST_LABELS = 12


def _name(row: "pd.Series[Any]", varied: list[str]) -> str:
    values = ", ".join(shown_setting(row[name]) for name in varied)
    return plotting.label(values) if len(varied) <= 2 else f"trial {int(row.trial)}"


def _points(axes: Axes, x: "pd.Series[Any]", ranking: pd.DataFrame, metric: str) -> None:
    """A dot and an interval for each trial. The best have their colors, and the winner a star."""
    colors = ranking.trial.map(plotting.colors(ranking.trial)).fillna(GRAY).tolist()
    axes.vlines(x, ranking[f"{metric}_low"], ranking[f"{metric}_high"], colors, alpha=0.5)
    axes.scatter(x[:0:-1], ranking[metric][:0:-1], 18, colors[:0:-1] or None, zorder=2)
    axes.scatter(x[:1], ranking[metric][:1], 90, colors[0], marker="*", zorder=3)


def _against_setting(axes: Axes, ranking: pd.DataFrame, name: str, metric: str) -> None:
    values = ranking[name]
    is_number = pd.api.types.is_numeric_dtype(values) and values.dtype != bool
    if is_number and values.notna().all():
        plotting.scale_to_fit(axes, "x", values, span=12)
    else:
        values = values.astype(object).map(shown_setting).map(plotting.label)
    axes.margins(x=0.05 if is_number else 0.2)
    _points(axes, values, ranking, metric)
    plotting.scale_to_fit(axes, "y", ranking[metric], span=1000)
    axes.set(xlabel=name, ylabel=describe(metric).title)


def against_settings(ranking: pd.DataFrame, varied: list[str], metric: str) -> Figure:
    figure, grid = plotting.panels(len(varied), plotting.across(len(varied)), sharey=True)
    for axes, name in zip(grid, varied, strict=True):
        _against_setting(axes, ranking, name, metric)
    return figure


def front(ranking: pd.DataFrame, varied: list[str], first: str, second: str) -> Figure:
    figure, (axes,) = plotting.panels(1, height=4.0)
    best = ranking[ranking.front].sort_values(second)
    axes.plot(best[second], best[first], color=plotting.DARK, linewidth=1, zorder=1)
    _points(axes, ranking[second], ranking, first)
    for _, row in best[:: -(-len(best) // _MOST_LABELS)].iterrows():
        place: dict[str, Any] = {"xytext": (5, -10), "textcoords": "offset points", "fontsize": 7.5}
        axes.annotate(_name(row, varied), (row[second], row[first]), **place)
    plotting.scale_to_fit(axes, "x", ranking[second], span=1000)
    plotting.scale_to_fit(axes, "y", ranking[first], span=1000)
    axes.set(xlabel=describe(second).title, ylabel=describe(first).title)
    return figure


def curves(
    steps_logged: pd.DataFrame, learning: pd.DataFrame, varied: list[str], metric: str
) -> Figure:
    figure, (axes,) = plotting.panels(1, height=4.0)
    means = steps_logged.groupby(["trial", "step"])[metric].mean().dropna()
    for trial in means.index.unique("trial").difference(learning.trial)[:_MOST_CURVES]:
        axes.plot(means[trial].index, means[trial].array, color=GRAY, linewidth=0.6, alpha=0.5)
    for color, (_, steps) in zip(PALETTE, learning.groupby("trial", sort=False), strict=False):
        name = _name(steps.astype(object).iloc[0], varied)
        plotting.band(axes, steps, "step", metric, color, label=name)
    plotting.scale_to_fit(axes, "y", means, span=1000)
    plotting.fit_to_means(axes)
    axes.set(xlabel="step", ylabel=describe(metric).title)
    plotting.legend(figure, axes, title=", ".join(varied) if len(varied) <= 2 else None)
    return figure
