"""Draws a run's social network, colored by dialect."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from emcomm.analysis.population.dialects import spread
from emcomm.analysis.population.folders import RunFolder
from emcomm.analysis.population.history import History
from emcomm.analysis.report import plotting
from emcomm.experiment.arrays import Floats

MOST_DRAWN = 200
_MOST_LINES = 600
Drawing = tuple[Any, dict[int, Floats]]


def _network(source: RunFolder) -> Drawing:
    """The run's graph; of a large one, the part nearest to seat 0."""
    ends = source.columns("edges", ["source", "target"], run=source.first_run).values()
    graph = nx.Graph(zip(*(column.tolist() for column in ends), strict=True))
    if len(graph) > MOST_DRAWN:
        graph = graph.subgraph(islice(nx.bfs_tree(graph, 0), MOST_DRAWN))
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


def _draw(axes: Axes, history: History) -> None:
    source = history.source
    graph, places = _network(source) if source.folder.has("edges") else _circles(source)
    lines = [(places[one], places[other]) for one, other in graph.edges]
    axes.add_collection(LineCollection(lines, color="#c8c8c8", linewidth=0.5, zorder=1))
    palette = np.array([*plotting.PALETTE, plotting.GRAY])
    colors = palette[history.dialect[0, list(places)].clip(max=len(palette) - 1)]
    x, y = np.array(list(places.values())).T
    axes.scatter(x, y, min(80, 4000 / len(x)), colors, edgecolors="white", linewidths=0.5, zorder=2)
    count, size = history.dialect[0].max() + 1, source.shape.population
    drawn = f"{len(x)} of {size:,}" if len(x) < size else size
    dialects = f"{count} dialect{'s' * int(count > 1)}"
    axes.set(title=f"{plotting.label(source.name)}\n{drawn} agents, {dialects}", aspect="equal")
    axes.set_axis_off()


def networks(histories: Sequence[History]) -> Figure:
    figure, grid = plotting.panels(len(histories), height=4.2 if len(histories) < 3 else 3.4)
    for axes, history in zip(grid, histories, strict=True):
        _draw(axes, history)
    return figure
