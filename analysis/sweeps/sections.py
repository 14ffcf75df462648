"""The report of a sweep."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emcomm.analysis.report import Block, Plot, Section, Table, plotting
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.plotting import GRAY, PALETTE

_MOST_CURVES = 200
_MOST_LABELS = 12
_MOST_SETTINGS = 12


def _shown(value: Any) -> str:
    return "none" if pd.isna(value) else f"{value:.3g}" if isinstance(value, float) else str(value)


def _name(row: "pd.Series[Any]", varied: list[str]) -> str:
    values = ", ".join(_shown(row[name]) for name in varied)
    return plotting.label(values) if len(varied) <= 2 else f"trial {int(row.trial)}"


def _against_setting(axes: Axes, ranking: pd.DataFrame, name: str, metric: str) -> None:
    values = ranking[name]
    is_number = pd.api.types.is_numeric_dtype(values) and values.dtype != bool
    if is_number and values.notna().all():
        plotting.scale_to_fit(axes, "x", values, span=12)
    else:
        values = values.astype(object).map(_shown).map(plotting.label)
    axes.vlines(values, ranking[f"{metric}_low"], ranking[f"{metric}_high"], PALETTE[0], alpha=0.4)
    axes.margins(x=0.05 if is_number else 0.2)
    axes.plot(values, ranking[metric], "o", color=PALETTE[0], markersize=4)
    axes.plot(values[:1], ranking[metric][:1], "o", color=PALETTE[1], markersize=6)
    plotting.scale_to_fit(axes, "y", ranking[metric], span=1000)
    axes.set(xlabel=name, ylabel=metric)


def _against_settings(ranking: pd.DataFrame, varied: list[str], metric: str) -> Figure:
    figure, grid = plotting.panels(len(varied), min(len(varied), 3), sharey=True)
    for axes, name in zip(grid, varied, strict=True):
        _against_setting(axes, ranking, name, metric)
    return figure


def _front(ranking: pd.DataFrame, varied: list[str], first: str, second: str) -> Figure:
    figure, (axes,) = plotting.panels(1, height=4.0)
    front = ranking[ranking.front].sort_values(second)
    axes.vlines(ranking[second], ranking[f"{first}_low"], ranking[f"{first}_high"], GRAY, alpha=0.4)
    axes.plot(ranking[second], ranking[first], "o", color=GRAY, markersize=4)
    axes.plot(front[second], front[first], "o-", color=PALETTE[0], markersize=5)
    for _, row in front[:: -(-len(front) // _MOST_LABELS)].iterrows():
        place: dict[str, Any] = {"xytext": (5, -10), "textcoords": "offset points", "fontsize": 7}
        axes.annotate(_name(row, varied), (row[second], row[first]), **place)
    plotting.scale_to_fit(axes, "x", ranking[second], span=1000)
    plotting.scale_to_fit(axes, "y", ranking[first], span=1000)
    axes.set(xlabel=second, ylabel=first)
    return figure


def _curves(curves: pd.DataFrame, learning: pd.DataFrame, varied: list[str], metric: str) -> Figure:
    figure, (axes,) = plotting.panels(1, height=4.0)
    means = curves.groupby(["trial", "step"])[metric].mean().dropna()
    for trial in means.index.unique("trial").difference(learning.trial)[:_MOST_CURVES]:
        axes.plot(means[trial].index, means[trial].array, color=GRAY, linewidth=0.6, alpha=0.5)
    for color, (_, steps) in zip(PALETTE, learning.groupby("trial", sort=False), strict=False):
        name = _name(steps.astype(object).iloc[0], varied)
        plotting.band(axes, steps, "step", metric, color, label=name)
    plotting.scale_to_fit(axes, "y", means, span=1000)
    axes.set(xlabel="step", ylabel=metric)
    plotting.legend(figure, axes, title=", ".join(varied) if len(varied) <= 2 else None)
    return figure


def _figures(curves: pd.DataFrame, tables: Tables, settings: dict[str, Any]) -> list[Block]:
    ranking, learning = tables["ranking"], tables["learning"]
    varied, first, second = list(settings["space"]), settings["metric"], settings["second_metric"]
    has_front = second and ranking.front.any()
    plots: list[Block] = [
        Plot(
            name,
            f"{metric} against each setting, with 95% intervals. The best trial is orange.",
            partial(_against_settings, ranking, varied[:_MOST_SETTINGS], metric),
        )
        for name, metric in {"metric": first, "second-metric": has_front and second}.items()
        if metric
    ]
    if has_front:
        caption = "The trade-off. No trial is better on both metrics than one on the blue front."
        plots.append(Plot("front", caption, partial(_front, ranking, varied, first, second)))
    caption = "Means over the seeds. The best trials are in color, with 95% intervals."
    return [*plots, Plot("curves", caption, partial(_curves, curves, learning, varied, first))]


def sections(
    trials: pd.DataFrame, curves: pd.DataFrame, tables: Tables, settings: dict[str, Any]
) -> list[Section]:
    ranking, failures = tables["ranking"], tables["failures"]
    counts = ", ".join(f"{n} {status}" for status, n in trials.status.value_counts().items())
    best = "highest" if settings["goal"] == "max" else "lowest"
    overview: list[Block] = [f"Trials of the task {settings['task']}: {counts or 'none'}."]
    parts = [Section("Ranking", overview)]
    if len(ranking):
        caption = (
            f"Finished trials, {best} mean {settings['metric']} first, with 95% intervals over the "
            "seeds. The winner's figure is optimistic, since it was chosen for it: confirm it on "
            "other seeds with best.yaml."
        )
        overview.append(Table(caption, ranking))
        if (folds := tables.get("cross_validation")) is not None:
            mean = folds[settings["metric"]].mean()
            overview.append(Table(f"Each fold at the others' best trial: mean {mean:.3f}.", folds))
        parts.append(Section("Figures", _figures(curves, tables, settings)))
    if len(failures):
        parts.append(
            Section("Failures", [Table("Going on with the sweep retries these.", failures)])
        )
    if settings["settings"]:
        shared = pd.DataFrame(settings["settings"].items(), columns=["setting", "value"])
        caption = "What all trials share, beside the task's defaults."
        parts.append(Section("Settings", [Table(caption, shared.astype(str))]))
    return parts
