"""Figures of a language of the signalling game."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emcomm.analysis.report import plotting
from emcomm.analysis.signal.language import Language

ATTRIBUTES_DRAWN, VALUES_DRAWN, POSITIONS_DRAWN = 6, 12, 12


def _grid(axes: Axes, shades: pd.DataFrame, texts: pd.DataFrame) -> None:
    """Cells shaded on a fixed scale from 0 to 1."""
    shades = shades.iloc[:VALUES_DRAWN, :POSITIONS_DRAWN]
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), shade in np.ndenumerate(shades.to_numpy()):
        color = "white" if shade > 0.6 else "black"
        axes.text(column, row, str(texts.iat[row, column]), ha="center", va="center", color=color)
    axes.set_xticks(range(shades.shape[1]), shades.columns)
    axes.set_yticks(range(len(shades)), [plotting.label(name, 16) for name in shades.index])
    axes.set(xlabel="position in the message", frame_on=False)


def symbols_by_value(language: Language) -> Figure:
    names = list(language.attributes)[:ATTRIBUTES_DRAWN]
    values = min(VALUES_DRAWN, language.attributes[names].nunique().max())
    figure, grid = plotting.panels(len(names), min(2, len(names)), height=0.9 + 0.25 * values)
    for axes, name in zip(grid, names, strict=True):
        commonest, share = language.by_value(name)
        _grid(axes, share, commonest)
        axes.set(title=plotting.label(name), ylabel="value")
    return figure


def information(positions: pd.DataFrame) -> Figure:
    told, bits = (
        positions.pivot_table(column, "attribute", "position", sort=False, dropna=False)
        for column in ("share_told", "bits")
    )
    figure, (axes,) = plotting.panels(1, height=0.8 + 0.3 * min(len(told), VALUES_DRAWN))
    _grid(axes, told.fillna(0), bits.map("{:.1f}".format))
    return figure


def lengths_by_frequency(by_rank: pd.DataFrame, colors: dict[str, str]) -> Figure:
    figure, grid = plotting.panels(1)
    titles = {"symbols": "message length (symbols)"}
    plotting.bands(grid, by_rank, "condition", "rank", titles, colors, marker="o")
    plotting.scale_to_fit(grid[0], "x", by_rank["rank"], span=10)
    grid[0].set(xlabel="rank of the object's frequency (1 is the commonest)", ylim=(0, None))
    plotting.legend(figure, *grid)
    return figure


def length_counts(rows: pd.DataFrame, colors: dict[str, str]) -> Figure:
    figure, (axes,) = plotting.panels(1, height=2.4)
    lengths = range(1, rows.symbols.max() + 1)
    for condition, color in colors.items():
        shares = rows.symbols[rows.condition == condition].value_counts(normalize=True)
        if len(shares):
            shares = shares.reindex(lengths, fill_value=0)
            axes.plot(shares, "o-", color=color, label=plotting.label(condition))
    axes.set(xlabel="message length (symbols)", ylabel="share of objects", ylim=(-0.03, 1.03))
    plotting.whole_numbers(axes)
    plotting.legend(figure, axes)
    return figure
