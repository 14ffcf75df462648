"""The figures of a disentanglement experiment."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.report import Block, Plot, Section, Table, plotting
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.plotting import GRAY, PALETTE
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.runs import Run

_NAMES = {
    "none": "no penalty",
    "lsigma": "L_Σ",
    "lsigma-off-diagonal": "L_Σ without the diagonal",
    "l1": "L1",
    "decov": "DeCov",
}
_TITLES = {"mse": "mean squared error", "tdv": "TdV", "ud90": "UD90", "cvr": "CVR"}
_MOST_MATRICES = 8


def _named(table: pd.DataFrame) -> pd.DataFrame:
    weights = table.penalty_weight.map(lambda weight: f", λ = {weight:.3g}" if weight else "")
    return table.assign(name=table.penalty.map(_NAMES) + weights)


def trade_off(summary: pd.DataFrame, measures: Sequence[str], pca: pd.DataFrame | None) -> Figure:
    """The error against each measure. A penalty's curve starts from no penalty, and λ grows."""
    figure, grid = plotting.panels(len(measures), height=3.8, sharey=True)
    summary = summary[summary.ud90 > 0]  # a code that has died has no place on these axes
    is_plain = summary.penalty == "none"
    for axes, measure in zip(grid, measures, strict=True):
        penalties = summary[~is_plain].groupby("penalty", sort=False)
        for color, (penalty, rows) in zip(PALETTE, penalties, strict=False):
            rows = pd.concat([summary[is_plain], rows.sort_values("penalty_weight")])
            axes.plot(rows[measure], rows.mse, "o-", color=color, ms=4, label=_NAMES[penalty])
            axes.hlines(rows.mse, rows[f"{measure}_low"], rows[f"{measure}_high"], color, alpha=0.3)
        plain = summary[is_plain]
        axes.plot(plain[measure], plain.mse, "s", color="black", ms=5, label=_NAMES["none"])
        if pca is not None:
            axes.plot(pca[measure], pca.mse, ".-", color=GRAY, ms=3, label="PCA, by components")
        plotting.scale_to_fit(axes, "y", summary.mse)
        axes.set_xlabel(_TITLES[measure])
    grid[0].set_ylabel(_TITLES["mse"])
    plotting.legend(figure, grid[0])
    return figure


def _training(run: Run) -> Figure:
    shown = {name: _TITLES[name] for name in ("mse", "tdv", "ud90")}
    curves = summarize(_named(run.table("metrics")), ["name", "step"], list(shown))
    figure, grid = plotting.panels(len(shown))
    plotting.bands(grid, curves, "name", "step", shown)
    plotting.scale_to_fit(grid[0], "y", curves.mse)
    plotting.legend(figure, grid[0])
    return figure


def _spectrum(units: pd.DataFrame) -> Figure:
    figure, grid = plotting.panels(1)
    shares = summarize(units, ["name", "rank"], ["share"])
    plotting.bands(grid, shares, "name", "rank", {"share": "share of the variance"}, marker=".")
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


def sections(run: Run, tables: Tables) -> list[Section]:
    units, is_xor = _named(run.table("units")), run.settings["experiment"] == "xor"
    measured_on = "the four cases" if is_xor else "test examples"
    results: list[Block] = [
        Table(
            f"Means on {measured_on}, with 95% intervals over the seeds. TdV is the share of the "
            f"variance in the top {run.settings['factors']} units, UD90 the units that hold 90% "
            "of it, CVR the covariances over the variances, and MAPC the mean absolute "
            "correlation between live units.",
            tables["summary"],
        )
    ]
    if "pca" in tables:
        draw = partial(trade_off, tables["summary"], ["ud90"], tables["pca"])
        results.append(Plot("error-by-ud90", "Error against UD90, beside PCA.", draw))
    code: list[Block] = [
        Plot("variances", "The units, by falling variance.", partial(_spectrum, units)),
        Plot(
            "covariances",
            "Covariances in the first seed's code, over the largest variance.",
            partial(_covariances, units),
        ),
    ]
    curves = Plot("training", "On the validation examples.", partial(_training, run))
    return [
        Section("Results", results),
        Section("The code", [*code, _gates(run)] if is_xor else code),
        Section("Training", [curves]),
    ]
