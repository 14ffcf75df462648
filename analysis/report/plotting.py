"""The look that all figures share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, then Paul Tol's: both stay distinct to color-blind readers.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#44aa99"),
)
GRAY = "#999999"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names are users' text, and may hold dollar signs
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
}
_WIDTH = 10.0
_LONGEST_LABEL = 40


def label(name: object) -> str:
    """A name short enough for a legend. Its end is kept, since that is where names differ."""
    text = str(name)
    return text if len(text) <= _LONGEST_LABEL else f"…{text[1 - _LONGEST_LABEL :]}"


def panels(
    count: int, columns: int | None = None, height: float = 3.0, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `height` inches high."""
    columns = columns or count
    rows = -(-count // columns)
    figure = Figure((_WIDTH if columns > 1 else 6.0, height * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **shared).ravel().tolist()
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def band(axes: Axes, table: pd.DataFrame, x: str, y: str, color: str, **line: Any) -> None:
    """The mean `y` of a `summarize` table, with its interval shaded."""
    table = table.dropna(subset=y).sort_values(x)
    axes.plot(table[x], table[y], color=color, **{"linewidth": 1.5, "markersize": 4, **line})
    axes.fill_between(
        table[x], table[f"{y}_low"], table[f"{y}_high"], color=color, alpha=0.2, linewidth=0
    )


def bands(
    grid: Sequence[Axes], table: pd.DataFrame, by: str, x: str, ys: Mapping[str, str], **line: Any
) -> None:
    """A panel for each of `ys`, under its title, with a band for each of the first groups."""
    for color, (name, rows) in zip(PALETTE, table.groupby(by, sort=False), strict=False):
        for axes, (y, title) in zip(grid, ys.items(), strict=True):
            band(axes, rows, x, y, color, label=label(name), **line)
            axes.set(xlabel=x.replace("_", " "), ylabel=title)


def legend(figure: Figure, axes: Axes, title: str | None = None) -> None:
    """Of one panel's series, below all panels."""
    # matplotlib's own choice would skip a user's name that starts with an underscore.
    series = [*axes.lines, *axes.collections]
    named = [artist for artist in series if not str(artist.get_label()).startswith("_child")]
    labels = [str(artist.get_label()) for artist in named]
    inches = 0.6 + 0.075 * max(map(len, labels), default=0)
    columns = max(int(figure.get_figwidth() / inches), 1)
    figure.legend(named, labels, loc="outside lower center", ncols=columns, title=title)


def log_ticks(axes: Axes, values: Sequence[float]) -> None:
    """A logarithmic x axis, marked at the values that were tried."""
    axes.set_xscale("log")
    axes.set_xticks(values, [f"{value:g}" for value in values])
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def whole_numbers(axes: Axes) -> None:
    axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True))


def scale_to_fit(axes: Axes, which: str, values: "pd.Series[float]", span: float = 30) -> None:
    """Make an axis logarithmic if its positive values differ by more than the factor `span`."""
    positive = values[values > 0]
    if (values < 0).any() or not positive.max() > span * positive.min():
        return
    scale = axes.set_xscale if which == "x" else axes.set_yscale
    if (values == 0).any():
        scale("symlog", linthresh=10.0 ** math.floor(math.log10(positive.min())), linscale=0.5)
    else:
        scale("log")
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter("{x:g}")  # the default's labels are mathematics, which is turned off
    axis.set_minor_formatter(ticker.NullFormatter())
