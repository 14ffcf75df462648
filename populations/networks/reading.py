"""Seats the agents that a network file names, and adds up its edges."""

import functools
import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from emcomm.experiment.arrays import Arrays, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import read_bytes
from emcomm.populations.networks import edge_lists, graph_files
from emcomm.populations.networks.listing import Listing
from emcomm.populations.topologies import Edges

_NUMBERED = re.compile(r"(n?(\d{1,30}))(?:[.,]0+)?")  # igraph writes n0, and pandas can write 0.0
_LONGEST_NAME = 200


class UserNetwork(NamedTuple):
    names: list[str]
    """Of the agent in each seat."""
    edges: Edges

    def inputs(self) -> Arrays:
        """As a run stores it. Names that only repeat the seats' numbers are left out."""
        arrays = {f"edges.{name}": column for name, column in self.edges._asdict().items()}
        if self.names != [str(seat) for seat in range(len(self.names))]:
            arrays["edges.names"] = np.array(self.names)
        return arrays


def _seat(nodes: Collection[str]) -> tuple[dict[str, int], list[str]]:
    """Each node's seat, and each seat's name. The order of a file's rows makes no difference."""
    matches = {node: match for node in sorted(nodes) if (match := _NUMBERED.fullmatch(node))}
    if len(matches) < len(nodes):
        names = sorted(nodes)
        return {name: seat for seat, name in enumerate(names)}, names
    spelling = {int(match[2]): match[1] for match in matches.values()}
    seat_of = {number: seat for seat, number in enumerate(sorted(spelling))}
    seats = {node: seat_of[int(match[2])] for node, match in matches.items()}
    return seats, [spelling[number] for number in seat_of]


def _ends(listing: Listing) -> tuple[Ints, Ints, list[str]]:
    """The seats at both ends of each edge, and the seats' names."""
    ends = [list(map(str, listing.columns[end])) for end in ("source", "target")]
    seats, names = _seat({*ends[0], *ends[1], *listing.labels})
    for node, label in listing.labels.items():
        names[seats[node]] = label
    if len(longest := max(names, key=len)) > _LONGEST_NAME:
        limit = f"{_LONGEST_NAME} characters"
        raise EmcommError(f"{listing.path}: the name {longest[:40]!r} is longer than {limit}")
    source, target = (np.array([seats[node] for node in column], np.int64) for column in ends)
    return source, target, names


def _network(listing: Listing, directed: bool, weights: str | None) -> UserNetwork:
    if not listing.lines:
        raise EmcommError(f"{listing.path} lists no edges")
    source, target, names = _ends(listing)
    column = listing.weight_column(weights)
    weight = listing.weights(column) if column is not None else np.ones(len(source))
    weight /= weight.max() or 1
    one_way, is_stated = listing.one_way()
    two_way = ~one_way & (source != target) & (not directed)

    def totals(chosen: np.ndarray | slice) -> sparse.csr_array:
        ends = source[chosen], target[chosen]
        return sparse.csr_array((weight[chosen], ends), shape=(len(names), len(names)))

    listed, shared = totals(slice(None)), totals(two_way)
    if (shared != shared.T).nnz == 0:  # the file lists every edge from both its ends
        graph = listed
    elif column is None or is_stated or listing.has_times:  # each row is a contact
        graph = listed + shared.T
    else:  # a weighted edge that is listed from both ends is still one edge
        there, back = shared[source, target], shared[target, source]
        if len(clashes := np.flatnonzero((there != back) & (there > 0) & (back > 0))):
            edge = clashes[-1]
            raise listing.fault(
                edge,
                f"the edge {names[source[edge]]}-{names[target[edge]]} has another weight in the "
                "other direction; for one-way edges set society.directed=true",
            )
        graph = listed.maximum(shared.T)
    graph.eliminate_zeros()
    graph.sort_indices()
    kept = graph.tocoo()
    if len(isolated := np.setdiff1d(np.arange(len(names)), [kept.row, kept.col])):
        raise EmcommError(
            f"{listing.path}: agent {names[isolated[0]]} is isolated: no edge above weight 0 "
            f"reaches it. Remove or connect such agents ({len(isolated)} of {len(names)})"
        )
    ends = kept.row.astype(np.int64), kept.col.astype(np.int64)
    return UserNetwork(names, Edges(*ends, kept.data / kept.data.max()))


@functools.lru_cache(maxsize=1)
def _read(path: Path, content: bytes, directed: bool, weights: str | None) -> UserNetwork:
    is_graph_file = path.suffix.lower() in graph_files.FORMATS
    read = graph_files.read_graph_file if is_graph_file else edge_lists.read_edge_list
    return _network(read(path), directed, weights)


def read_network(path: Path, directed: bool = False, weights: str | None = None) -> UserNetwork:
    """`directed` and `weights` are the settings of those names.

    A file is wanted for its population and again for its edges, so the last one is remembered.
    """
    return _read(path, hashlib.sha256(read_bytes(path)).digest(), directed, weights)
