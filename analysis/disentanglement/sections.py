"""The figures of a disentanglement experiment."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.report import Block, Command, Plot, Section, Table, plotting, provenance
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.glossary import describe
from emcomm.analysis.report.plotting import GRAY
from emcomm.analysis.report.sentences import estimate
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.runs import Run
from emcomm.experiment.wording import counted

_NAMES = {
    "none": "no penalty",
    "lsigma": "L_Σ",
    "lsigma-off-diagonal": "L_Σ without the diagonal",
    "l1": "L1",
    "decov": "DeCov",
}
_PENALTY_COLORS = {"none": "black"} | plotting.colors(list(_NAMES)[1:])
_CURVES = ["mse", "tdv", "ud90"]
_MOST_MATRICES = 8


def _named(table: pd.DataFrame) -> pd.DataFrame:
    weights = table.penalty_weight.map(lambda weight: f", λ = {weight:.3g}" if weight else "")
    return table.assign(name=table.penalty.map(_NAMES) + weights)


def _colors(summary: pd.DataFrame) -> dict[str, str]:
    names = _named(summary)["name"]
    return plotting.colors(names[summary.penalty != "none"]) | {_NAMES["none"]: "black"}


def trade_off(
    summary: pd.DataFrame,
    measures: Sequence[str],
    pca: pd.DataFrame | None,
    colors: Mapping[str, str] | None = None,
) -> Figure:
    """The error against each measure. A penalty's curve starts from no penalty, and λ grows.

    Each penalty has one color, unless `colors` gives one for each of its weights.
    """
    figure, grid = plotting.panels(len(measures), height=3.6, sharey=True)
    summary = _named(summary[summary.ud90 > 0])  # a code that has died has no place on these axes
    plain, penalised = (
        summary[(summary.penalty == "none") == is_plain] for is_plain in (True, False)
    )
    for axes, measure in zip(grid, measures, strict=True):
        for penalty, rows in penalised.groupby("penalty", sort=False):
            path = pd.concat([plain, rows.sort_values("penalty_weight")])
            axes.plot(path[measure], path.mse, color=GRAY if colors else _PENALTY_COLORS[penalty])
        for name, rows in summary.groupby("name" if colors else "penalty", sort=False):
            color = (colors or _PENALTY_COLORS).get(name, GRAY)
            axes.plot(
                rows[measure], rows.mse, "o", color=color, ms=4.5, label=_NAMES.get(name, name)
            )
            axes.hlines(rows.mse, rows[f"{measure}_low"], rows[f"{measure}_high"], color, alpha=0.3)
        if pca is not None:
            axes.plot(pca[measure], pca.mse, ".:", color=GRAY, ms=3, label="PCA, by components")
        plotting.scale_to_fit(axes, "y", summary.mse)
        axes.set(xlabel=describe(measure).title, ylabel=describe("mse").name)
    plotting.legend(figure, grid[0])
    return figure


def _training(run: Run, colors: Mapping[str, str]) -> Figure:
    curves = summarize(_named(run.table("metrics")), ["name", "step"], _CURVES)
    figure, grid = plotting.panels(len(_CURVES))
    plotting.bands(grid, curves, "name", "step", {m: describe(m).name for m in _CURVES}, colors)
    plotting.scale_to_fit(grid[0], "y", curves.mse)
    plotting.legend(figure, grid[0])
    return figure


def _spectrum(units: pd.DataFrame, colors: Mapping[str, str]) -> Figure:
    figure, grid = plotting.panels(1)
    shares = summarize(units, ["name", "rank"], ["share"])
    titles = {"share": "share of the variance"}
    plotting.bands(grid, shares, "name", "rank", titles, colors, marker=".")
    plotting.whole_numbers(grid[0])
    plotting.legend(figure, grid[0])
    return figure


def _covariances(units: pd.DataFrame) -> Figure:
    first = list(units[units.seed == units.seed.min()].groupby("name", sort=False))
    count = min(len(first), _MOST_MATRICES)
    figure, grid = plotting.panels(count, min(count, 4), height=3.4 if count < 4 else 2.6)
    for axes, (name, rows) in zip(grid, first[-count:], strict=True):
        top = rows[: len(rows.correlations.iloc[0])]
        deviations = np.sqrt(top.variance.to_numpy() / top.variance.max())
        matrix = np.stack(list(top.correlations)) * np.outer(deviations, deviations)
        image = axes.imshow(np.nan_to_num(matrix), "RdBu_r", vmin=-1, vmax=1)
        axes.set(title=name, xticks=[], yticks=[])
    figure.colorbar(image, ax=grid, shrink=0.7)
    return figure


def _gates(run: Run) -> Table:
    cases = pd.DataFrame({"inputs": ["0 0", "0 1", "1 0", "1 1"], "xor": [0, 1, 1, 0]})
    caption = "The hidden units of the penalty's first seed. Live ones read as logic gates."
    return Table(caption, cases.join(run.table("codes")))


def against_no_penalty(summary: pd.DataFrame) -> str:
    """The last penalty's results, beside those without one."""
    rows = _named(summary).to_dict("records")
    chosen = [row for row in rows[:1] if row["penalty"] == "none" and len(rows) > 1] + rows[-1:]
    return " ".join(
        f"With {row['name']}, 90% of the code's variance lies in {estimate(row, 'ud90')} units, "
        f"and the mean squared error is {estimate(row, 'mse')}."
        for row in chosen
    )


def in_short(run: Run, tables: Tables, *more: str) -> Section:
    settings = run.settings
    subject = (
        Path(settings["data"]).name if settings["data"] else f"the {settings['experiment']} task"
    )
    return opening(
        f"Networks with a code of {counted(settings['units'], 'unit')} were trained on {subject} "
        f"for {counted(settings['steps'], 'step')}, with {counted(settings['seeds'], 'seed')} for "
        "each penalty on the code.",
        against_no_penalty(tables["summary"]),
        *more,
    )


def sections(run: Run, tables: Tables, commands: Sequence[Command]) -> list[Section]:
    """Those after the opening. `commands` repeat the run."""
    units, is_xor = _named(run.table("units")), run.settings["experiment"] == "xor"
    summary, colors = tables["summary"], _colors(tables["summary"])
    rows = summary.drop(columns=["penalty", "penalty_weight"])
    rows.insert(0, "penalty", _named(summary)["name"])
    caption = (
        f"Means on {'the four cases' if is_xor else 'test examples'}, with 95% intervals over the "
        f"seeds. The top units are the {run.settings['factors']} with the most variance."
    )
    results: list[Block] = [Table(caption, rows, colors)]
    if "pca" in tables:
        draw = partial(trade_off, summary, ["ud90"], tables["pca"], colors)
        caption = "The error against the units in use, beside principal component analysis (PCA)."
        results.append(Plot("error-by-ud90", caption, draw, ["mse", "ud90"]))
    code: list[Block] = [
        Plot("variances", "The units, by falling variance.", partial(_spectrum, units, colors)),
        Plot(
            "covariances",
            "Covariances in the first seed's code, over the largest variance.",
            partial(_covariances, units),
        ),
    ]
    curves = Plot(
        "training", "On the validation examples.", partial(_training, run, colors), _CURVES
    )
    return [
        Section("Results", results),
        Section("The code", [*code, _gates(run)] if is_xor else code),
        Section("Training", [curves]),
        provenance.run_settings(run, commands),
    ]
