"""Networks in the formats that networkx reads for us."""

import io
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.parsers import expat

import networkx as nx

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import read_bytes, read_text
from emcomm.populations.networks.listing import Listing

# What networkx's parsers raise, besides their own errors, when a file is not as they expect.
_BAD_VALUES = (SyntaxError, ValueError, TypeError, LookupError, AttributeError, NameError)
_FAULTS = (expat.ExpatError, nx.NetworkXException, StopIteration, RecursionError, *_BAD_VALUES)


def _xml(path: Path) -> io.BytesIO:
    """The file, once it is known to have no entities, which can expand endlessly."""

    def refuse(*_: object) -> None:
        line = parser.CurrentLineNumber
        raise EmcommError(f"{path}, line {line}: XML entities are not supported")

    data, parser = read_bytes(path), expat.ParserCreate()
    parser.EntityDeclHandler = refuse
    parser.Parse(data, True)
    return io.BytesIO(data)


def _gml(path: Path) -> Any:
    """Its ids only count the nodes; networkx writes each node's own key as the label."""
    graph = nx.parse_gml(read_text(path), label=None)
    return nx.relabel_nodes(graph, _labels(graph))


def _node_link(path: Path) -> Any:
    data = json.loads(read_text(path))
    return nx.node_link_graph(data, edges="links" if "links" in data else "edges")


FORMATS: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".graphml": ("GraphML", lambda path: nx.read_graphml(_xml(path))),
    ".xml": ("GraphML", lambda path: nx.read_graphml(_xml(path))),
    ".gexf": ("GEXF", lambda path: nx.read_gexf(_xml(path))),
    ".gml": ("GML", _gml),
    ".net": ("Pajek", lambda path: nx.parse_pajek(read_text(path))),
    ".adjlist": ("adjacency list", lambda path: nx.parse_adjlist(_filled_lines(path))),
    ".json": ("node-link JSON", _node_link),
}


def _filled_lines(path: Path) -> list[str]:
    return [line for line in read_text(path).split("\n") if line.strip()]


def _labels(graph: Any) -> dict[Any, str]:
    """Each node's name or label if all have their own, and otherwise its id."""
    for attribute in ("name", "label"):
        labels = {node: str(given) for node, given in graph.nodes(data=attribute, default="")}
        if len(set(labels.values()) - {""}) == len(graph):
            return labels
    return {node: str(node) for node in graph}


def read_graph_file(path: Path) -> Listing:
    kind, read = FORMATS[path.suffix.lower()]
    try:
        with warnings.catch_warnings(action="ignore"):
            graph = read(path)
    except _FAULTS as error:
        raise EmcommError(f"{path}: not valid {kind}: {str(error)[:200]}") from None
    labels = {str(node): label for node, label in _labels(graph).items()}
    listing = Listing(path, graph.is_directed(), labels)
    defaults = graph.graph.get("edge_default")
    for source, target, given in graph.edges(data=True):
        attributes = defaults | given if isinstance(defaults, dict) else given
        cells = {str(name).lower(): str(value) for name, value in attributes.items()}
        listing.add(None, cells | {"source": str(source), "target": str(target)})
    return listing
