"""Reads a user's social network."""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

import numpy as np

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import Row, read_bytes, read_rows
from emcomm.populations.topologies import Edges

_AGENT = r"n?(\d{1,12})(?:[.,]0+)?"  # igraph writes n0, and pandas can write 0.0
_BAD_VALUES = (SyntaxError, ValueError, TypeError, LookupError, RecursionError)
_COLUMNS = {"source": ["from", "speaker"], "target": ["to", "listener"], "weight": ["weights"]}


def _graphml_rows(path: Path) -> Iterator[tuple[Row, bool]]:
    """networkx reads the graph; a first pass finds each edge's line and refuses entities."""
    import networkx as nx

    data, parser = read_bytes(path), expat.ParserCreate(namespace_separator=" ")
    lines: dict[frozenset[str | None], int] = {}

    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(" ")[2] == "edge":
            lines[frozenset(map(attributes.get, ("source", "target")))] = parser.CurrentLineNumber

    def refuse(*_: object) -> None:
        raise Row(path, parser.CurrentLineNumber, {}).fault("XML entities are not supported")

    parser.StartElementHandler, parser.EntityDeclHandler = note, refuse
    try:
        parser.Parse(data, True)
        with warnings.catch_warnings(action="ignore"):
            graph = nx.read_graphml(io.BytesIO(data))
    except (expat.ExpatError, nx.NetworkXError, *_BAD_VALUES) as error:
        raise EmcommError(f"{path}: not valid GraphML: {error}") from None
    for source, target, given in graph.edges(data=True):
        attributes = {k.lower(): str(v) for k, v in (graph.graph["edge_default"] | given).items()}
        cells = {"source": source, "target": target, "weight": attributes.get("weight", "1")}
        yield Row(path, lines.get(frozenset((source, target)), 1), cells), graph.is_directed()


def _agent(row: Row, column: str, population: int) -> int:
    match = re.fullmatch(_AGENT, row.cells[column])
    if not match or int(match[1]) >= population:
        name = row.cells[column][:40]
        raise row.fault(f"unknown agent {name!r}; the agents are numbered 0 to {population - 1}")
    return int(match[1])


def read_edges(path: Path, population: int, directed: bool) -> Edges:
    if path.suffix.lower() in (".graphml", ".xml"):
        rows = _graphml_rows(path)
    else:
        table = read_rows(path, _COLUMNS, optional=["weight"], first_cell=_AGENT)
        rows = ((row, directed) for row in table)
    weights: dict[tuple[int, int], float] = {}
    last_line = 1
    for row, one_way in rows:
        source, target = (_agent(row, column, population) for column in ("source", "target"))
        weight = row.number("weight") if "weight" in row.cells else 1.0
        if weight < 0:
            raise row.fault(f"the weight {weight:g} is negative")
        if source == target:
            raise row.fault(f"agent {source} cannot talk to itself")
        for ends in [(source, target), (target, source)][: 1 if one_way else 2]:
            if weights.setdefault(ends, weight) != weight:
                hint = "" if one_way else "; for one-way edges set society.directed=true"
                raise row.fault(f"the edge {source}-{target} already has another weight{hint}")
        last_line = max(last_line, row.line)
    kept = np.array(sorted((*ends, weight) for ends, weight in weights.items() if weight)).reshape(
        -1, 3
    )
    source_of, target_of = kept[:, :2].T.astype(np.int64)
    if len(isolated := np.setdiff1d(np.arange(population), source_of)):
        raise EmcommError(
            f"{path}, line {last_line}: ends with agent {isolated[0]} isolated: it has nobody to "
            f"speak to ({len(isolated)} of {population} agents have none)"
        )
    return Edges(source_of, target_of, kept[:, 2] / kept[:, 2].max())
