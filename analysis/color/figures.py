"""Color maps on the Munsell grid, and the efficiency planes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from emcomm.analysis.report import plotting
from emcomm.analysis.report.frames import Tables
from emcomm.experiment.arrays import Floats
from emcomm.populations.lexicons import Words
from emcomm.tasks.color.chips import COLUMNS, GRID, ROWS
from emcomm.tasks.color.terminal import term_colors

PLACES = [(column + 0.5 if column else 0, row) for row, column in GRID]
"""Each chip's upper left corner. The neutral column stands apart."""
_CHIP_AT = {place: chip for chip, place in enumerate(PLACES)}
_KINDS = {
    "agent": ("agents", plotting.PALETTE[0]),
    "human": ("human languages", plotting.PALETTE[1]),
    "optimum": ("CIELAB optimum", "black"),
    "kmeans": ("k-means", plotting.PALETTE[2]),
    "random": ("random", plotting.GRAY),
}
TITLES = {
    "kl_loss": "KL loss (bits)",
    "wellformedness": "well-formedness",
    "surprisal": "expected surprisal (bits)",
}
Titled = tuple[str, Words] | None


def _draw_map(axes: Axes, words: Words, srgb: Floats) -> None:
    squares = np.array(PLACES)[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]
    colors = term_colors(words, srgb)
    axes.add_collection(PolyCollection(list(squares), color=colors, linewidth=0.3))
    borders = [
        [(x + across, y + down), (x + 1, y + 1)]
        for chip, (x, y) in enumerate(PLACES)
        for across, down in ((1, 0), (0, 1))
        if words[_CHIP_AT.get((x + across, y + down), chip)] != words[chip]
    ]
    axes.add_collection(LineCollection(borders, color="white", lw=0.8, capstyle="projecting"))
    axes.set(xlim=(0, COLUMNS + 0.5), ylim=(len(ROWS), 0), aspect="equal")


def color_maps(maps: Sequence[Titled], srgb: Floats) -> Figure:
    """Two to a row, each word in the mean color of its chips. None leaves a gap."""
    figure, grid = plotting.panels(len(maps), min(len(maps), 2), height=1.5)
    for axes, titled in zip(grid, maps, strict=True):
        axes.set(xticks=[], yticks=[])
        axes.set_axis_off()
        if titled:
            axes.set_title(titled[0], loc="left")
            _draw_map(axes, titled[1], srgb)
    return figure


def consensus_maps(consensus: pd.DataFrame, srgb: Floats) -> Figure:
    """People on the left and agents on the right, where there are both."""
    nouns = {"human": "human language", "agent": "agent language"}
    titled = {
        (row.terms, row.kind): (
            f"{row.terms} terms: {row.n} {nouns[row.kind]}{'s' * (row.n > 1)}",
            row.map,
        )
        for row in consensus.itertuples()
    }
    kinds = [kind for kind in nouns if (consensus.kind == kind).any()]
    counts = sorted(consensus.terms.unique())
    return color_maps([titled.get((terms, kind)) for terms in counts for kind in kinds], srgb)


def _languages(tables: Tables) -> Mapping[str, pd.DataFrame]:
    names = {"human": "humans", "agent": "languages"}
    return {kind: tables[name] for kind, name in names.items() if name in tables}


def _scatter(axes: Axes, kind: str, x: pd.Series, y: pd.Series, **style: str) -> None:
    size, alpha = (14, 0.7) if len(x) < 300 else (6, 0.3)
    axes.scatter(x.astype(float), y, size, _KINDS[kind][1], alpha=alpha, lw=0, **style)  # type: ignore[arg-type]


def efficiency_planes(tables: Tables, measures: Sequence[str]) -> Figure:
    figure, grid = plotting.panels(len(measures), height=3.6)
    means = tables["efficiency"]
    for axes, measure in zip(grid, measures, strict=True):
        for kind, (name, color) in _KINDS.items():
            if len(rows := means[means.kind == kind]):
                plotting.band(axes, rows, "terms", measure, color, label=name)
        for kind, languages in _languages(tables).items():
            _scatter(axes, kind, languages.terms, languages[measure])
        axes.set(xlabel="terms", ylabel=TITLES[measure])
        plotting.whole_numbers(axes)
    plotting.legend(figure, grid[0])
    return figure


def bottleneck_plane(tables: Tables) -> Figure:
    figure, (plane, distances) = plotting.panels(2, height=3.8)
    bound, languages = tables["bound"], _languages(tables)
    widest = max(0.5, *(table.complexity.max() for table in languages.values())) * 1.15
    highest = float(np.interp(widest, bound.complexity, bound.accuracy)) + 0.1
    plane.plot(bound.complexity, bound.accuracy, color="black", lw=1, label="bound")
    plane.fill_between(bound.complexity, bound.accuracy, highest, color="#eeeeee", lw=0)
    for kind, table in languages.items():
        _scatter(plane, kind, table.complexity, table.accuracy, label=_KINDS[kind][0])
        _scatter(distances, kind, table.epsilon, table.gnid)
    plane.set(xlim=(0, widest), ylim=(0, highest))
    plane.set(xlabel="complexity (bits)", ylabel="accuracy (bits)")
    distances.set(xlim=(0, None), ylim=(0, None))
    distances.set(xlabel="inefficiency ε (bits)", ylabel="gNID to the optimal encoder")
    plotting.legend(figure, plane)
    return figure
