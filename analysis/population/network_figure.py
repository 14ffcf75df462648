"""Draws a run's social network, colored by dialect."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from emcomm.analysis.population.dialects import spread
from emcomm.analysis.population.folders import RunFolder
from emcomm.analysis.population.history import History
from emcomm.analysis.report import plotting
from emcomm.experiment.arrays import Floats
from emcomm.experiment.wording import counted

MOST_DRAWN = 200
DIALECT_COLORS = (
    *("#8dd3c7", "#fdb462", "#bebada", "#fb8072", "#b3de69", "#fccde5", "#80b1d3", "#ffed6f"),
    *("#bc80bd", "#c7a76c", "#5fbf8f", "#e58fb0", "#d9f0c3", "#9fa8ff", "#d6c8b8", "#5fd0e8"),
)
"""Light, to carry a number, and unlike the conditions' colors."""
_OTHER_DIALECTS = "#dddddd"
_MOST_NUMBERED = 64
_MOST_LINES = 600
Drawing = tuple[Any, dict[int, Floats]]


def _network(source: RunFolder) -> Drawing:
    """The run's graph; of a large one, the part nearest to seat 0."""
    ends = source.columns("edges", ["source", "target"], run=source.first_run).values()
    graph = nx.Graph(zip(*(column.tolist() for column in ends), strict=True))
    if len(graph) > MOST_DRAWN:
        graph = graph.subgraph(islice(nx.bfs_tree(graph, 0), MOST_DRAWN))
    if source.shape.topology == "lattice":
        columns = math.ceil(math.sqrt(source.shape.population))
        return graph, {
            seat: np.array([seat % columns, -(seat // columns)], float) for seat in graph
        }
    if not nx.is_connected(graph):
        return graph, nx.spring_layout(graph, seed=0)
    return graph, nx.kamada_kawai_layout(graph)


def _circles(source: RunFolder) -> Drawing:
    """A circle for each community, joined by the latest of the games that were sampled."""
    seats = spread(source.shape.population, MOST_DRAWN)
    graph, places = nx.empty_graph(seats.tolist()), dict[int, Floats]()
    communities = np.unique(source.community[seats])
    radius = 0.7 * np.sin(np.pi / max(len(communities), 2))
    for community, center in nx.circular_layout(communities).items():
        members = seats[source.community[seats] == community].tolist()
        places |= nx.circular_layout(members, radius, center)
    if source.folder.has("interactions"):
        games = source.columns("interactions", ["speaker", "listener"], run=source.first_run)
        pairs = np.column_stack(list(games.values())) % source.shape.population
        graph.add_edges_from(pairs[np.isin(pairs, seats).all(1)][-_MOST_LINES:].tolist())
    return graph, places


def _draw(axes: Axes, history: History, inches: float) -> None:
    source = history.source
    graph, places = _network(source) if source.folder.has("edges") else _circles(source)
    lines = [(places[one], places[other]) for one, other in graph.edges]
    axes.add_collection(LineCollection(lines, color="#c8c8c8", linewidth=0.5, zorder=1))
    palette = np.array([*DIALECT_COLORS, _OTHER_DIALECTS])
    colors = palette[history.dialect[0, list(places)].clip(max=len(palette) - 1)]
    x, y = np.array(list(places.values())).T
    # A dot is about as wide as the usual gap to the next one, in points.
    gaps = np.sort(np.hypot(x[:, None] - x, y[:, None] - y))[:, min(1, len(x) - 1)]
    width = np.clip(np.median(gaps) / max(np.ptp(x), np.ptp(y), 1e-9) * inches * 72, 4, 17)
    axes.scatter(
        x, y, width**2, colors, edgecolors=plotting.DARK, linewidths=0.3, zorder=2, clip_on=False
    )
    if len(x) <= _MOST_NUMBERED and width >= 10:
        for seat, (across, up) in places.items():
            axes.text(
                across, up, str(seat), size=7.5, ha="center", va="center_baseline", in_layout=False
            )
    size = source.shape.population
    drawn = f"{len(x)} of {size:,}" if len(x) < size else size
    dialects = counted(history.dialect[0].max() + 1, "dialect")
    axes.set(title=f"{plotting.label(source.name)}\n{drawn} agents, {dialects}", aspect="equal")
    axes.margins(0.1)
    axes.set_axis_off()


def networks(histories: Sequence[History]) -> Figure:
    figure, grid = plotting.panels(len(histories), height=4.2 if len(histories) < 3 else 3.6)
    for axes, history in zip(grid, histories, strict=True):
        _draw(axes, history, inches=3.0 if len(histories) < 3 else 2.6)
    count = max(history.dialect[0].max() + 1 for history in histories)
    named = {str(number): color for number, color in enumerate(DIALECT_COLORS[:count])}
    if count > len(DIALECT_COLORS):
        named["others"] = _OTHER_DIALECTS
    patches = [Patch(facecolor=color, edgecolor=plotting.DARK, lw=0.3) for color in named.values()]
    plotting.place_legend(figure, patches, list(named), "dialect")
    return figure
