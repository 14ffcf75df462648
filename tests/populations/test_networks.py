"""Users' networks, as the field's tools write them."""

import json

import networkx as nx
import numpy as np
import pytest

from emcomm.engine.settings import resolve
from emcomm.experiment.errors import EmcommError
from emcomm.populations.networks.reading import read_network

WRITERS = {
    "pandas.csv": lambda g, p: nx.to_pandas_edgelist(g).to_csv(p),
    "pandas.tsv": lambda g, p: nx.to_pandas_edgelist(g).to_csv(p, sep="\t", index=False),
    "matrix.csv": lambda g, p: nx.to_pandas_adjacency(g).to_csv(p),
    "dicts.edgelist": nx.write_edgelist,
    "dicts.csv": lambda g, p: nx.write_edgelist(g, p, delimiter=","),
    "weighted.txt": nx.write_weighted_edgelist,
    "g.graphml": nx.write_graphml,
    "g.gml": nx.write_gml,
    "g.gexf": nx.write_gexf,
    "g.net": nx.write_pajek,
    "g.json": lambda g, p: p.write_text(json.dumps(nx.node_link_data(g, edges="links"))),
}


def matrix(network):
    size, (source, target, weight) = len(network.names), network.edges
    weights = np.zeros((size, size))
    weights[source, target] = weight
    return weights / weight.min()


def read(tmp_path, text, **options):
    (tmp_path / "e.csv").write_text(text)
    return read_network(tmp_path / "e.csv", **options)


@pytest.mark.parametrize("file", WRITERS)
@pytest.mark.parametrize("graph", [nx.karate_club_graph(), nx.les_miserables_graph()], ids=len)
def test_what_networkx_and_pandas_write_is_read_as_the_same_graph(tmp_path, graph, file):
    WRITERS[file](graph, tmp_path / file)
    network = read_network(tmp_path / file)
    assert network.names == [str(node) for node in sorted(graph)]
    np.testing.assert_allclose(matrix(network), nx.to_numpy_array(graph, sorted(graph)))


@pytest.mark.parametrize("file", ["g.graphml", "g.gml", "g.gexf", "g.net", "g.json", "matrix.csv"])
def test_one_way_edges_stay_so(tmp_path, file):
    WRITERS[file](nx.DiGraph([(2, 0), (0, 1), (1, 2)]), tmp_path / file)
    assert matrix(read_network(tmp_path / file)).tolist() == CYCLE


CYCLE = [[0, 1, 0], [0, 0, 1], [1, 0, 0]]
PATH = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
HEAVY = [[0, 3, 0], [3, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("Source,Target,Type,Id\n0,1,Directed,0\n1,2,Directed,1\n2,0,Directed,2", "0 1 2", CYCLE),
        ("# Directed, from a to b\n# FromNodeId\tToNodeId\n3 9\n9 10\n10 3", "3 9 10", CYCLE),
        ("% asym unweighted\n% 3 3 3\n1 2\n2 3\n3 1\n", "1 2 3", CYCLE),
        ("% sym positive\n1 2 1 1082040961\n2 1 2 1082040999\n2\t3 1 1082041000", "1 2 3", HEAVY),
        ("source,target,value\n0,1,3\n1,2,1", "0 1 2", HEAVY),
        ("from,to,count,relation\nann,bo,3,kin\nbo,cy,1,work", "ann bo cy", HEAVY),
        ("source,target,date\n0,1,2020\n1,0,2021\n0,1,2022\n1,2,2020", "0 1 2", HEAVY),
        ("source,target,weight\n0,1,3\n1,0,3\n1,2,1", "0 1 2", HEAVY),
        ("0 1 {'weight': np.float64(3.0)}\n1 2 {}", "0 1 2", HEAVY),
        ("Contacts from May to June\n\nnode1;node2\n1.0;0\n1;2\n", "0 1 2", PATH),
        ("source,target\n#a,#b\n# a note\n#b,#c", "#a #b #c", PATH),
        ("bo cy\nann bo\n", "ann bo cy", PATH),
        ("0,1\n1,0\n1,1\n", "0 1", [[0, 1], [1, 1]]),
        ("0,1\n1,1\n", "0 1", [[0, 1], [1, 1]]),
    ],
)
def test_edge_lists(tmp_path, text, names, expected):
    network = read(tmp_path, text)
    assert network.names == names.split()
    np.testing.assert_allclose(matrix(network), expected)


def test_the_two_sides_of_a_bipartite_network_are_different_agents(tmp_path):
    network = read(tmp_path, "% bip unweighted\n1 1\n2 1\n")
    assert network.names == ["left 1", "left 2", "right 1"]


@pytest.mark.parametrize(
    ("text", "column"),
    [("source,target,km\n0,1,3\n1,2,1", "km"), ("0 1 3000000000\n1 2 1000000000", "3")],
)
def test_a_column_of_unknown_meaning_gets_a_question(tmp_path, text, column):
    with pytest.raises(EmcommError, match=f"weights\\? If so, set society.weights={column}\\."):
        read(tmp_path, text)
    np.testing.assert_allclose(matrix(read(tmp_path, text, weights=column)), HEAVY)
    np.testing.assert_allclose(matrix(read(tmp_path, text, weights="equal")), PATH)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,weight\n0,1,1\n1,2,-2", ", line 3: the weight -2 is negative"),
        ("source,target,weight\n0,1,1\n1,2,0", ": agent 2 is isolated"),
        ("source,target,weight\n0,1,1\n1,0,2", ", line 3: .*another weight"),
        ("source,target,weight\n0,1,1\n1,2,", ", line 3: weight '' is not a number"),
        ("source,target\n0,1\n1,", ", line 3: an edge needs an agent at each end"),
        ("source,target\n0,1\n#DIV/0!,1", ", line 3: an edge needs an agent at each end"),
        ("source,target\nAnn,Bo\nBO,Cy", ", line 2: are 'Bo' and 'BO' one agent"),
        ("0,1\n1,2,3", ", line 2: expected 2 cells"),
        ("lender,borrower\nann,bo", ", line 1: is 'lender borrower' an edge or a header"),
        ("source,target\n", " lists no edges"),
    ],
)
def test_bad_edge_lists_name_file_line_and_cause(tmp_path, text, message):
    with pytest.raises(EmcommError, match=f"e.csv{message}"):
        read(tmp_path, text)


def test_a_network_gives_the_population_and_the_agents_names(tmp_path, simulate):
    (path := tmp_path / "e.csv").write_text("source,target\nbo,ann\nbo,cy\n")
    society = {"edges": path, "directed": True, "lifespan": 2}
    assert resolve({"preset": "paper1", "society": society})[0].population == 3
    with pytest.raises(EmcommError, match="has 3 agents, but the population is 6"):
        simulate(society=society)
    run = simulate(society=society, population=3, rounds=10)
    agents = run.table("agents")
    assert agents.name.tolist() == [["ann", "bo", "cy"][seat] for seat in agents.seat]
    assert run.table("edges")[["source", "target"]].to_numpy().tolist() == [[1, 0], [1, 2]]
