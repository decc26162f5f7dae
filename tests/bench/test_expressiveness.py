from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import bench
from bench.measures import pairs
from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions

CONNECTED = [graph for graph in nx.graph_atlas_g() if len(graph) == 6 and nx.is_connected(graph)]


def wl_alike(graphs):
    hashes = [nx.weisfeiler_lehman_graph_hash(graph, iterations=6) for graph in graphs]
    return sum(a == b for a, b in combinations(hashes, 2))


@pytest.mark.filterwarnings("ignore:The hashes produced")
def test_networks_tell_apart_what_their_theory_says_and_no_copies(tmp_path):
    order = [3, 0, 5, 1, 4, 2]
    copies = [
        nx.from_numpy_array(nx.to_numpy_array(g, order), edge_attr=None) for g in CONNECTED[:9]
    ]
    graphs = CONNECTED + copies
    result = bench.sweep(
        measure="expressiveness", methods="gin,cos-gin,rgin", datasets={"six": graphs}, repeats=3,
        space={"readout": "sum", "num_layers": 4, "hidden_channels": 32}, out=tmp_path,
    )  # fmt: skip
    alike = result.results.query("metric == 'pairs_not_told_apart'").set_index("method").value
    assert alike.to_dict() == {"1-WL": wl_alike(graphs), "gin": wl_alike(graphs), "cos-gin": 9}
    assert wl_alike(graphs) > 9
    assert result.report.leaderboard().set_index("Method").loc["rgin", "six (7,260 pairs)"] == "n/a"


@pytest.mark.parametrize("which", ["all", "consecutive", "classes"])
def test_close_pairs_are_counted_as_by_comparing_each(which):
    dataset = load_dataset("demo-motifs")
    rng = np.random.default_rng(0)
    points = rng.integers(2, size=(150, 2)) + 0.01 * rng.integers(2, size=(150, 2))
    listed = {
        "all": combinations(range(150), 2),
        "consecutive": zip(range(0, 150, 2), range(1, 150, 2), strict=True),
        "classes": (p for p in combinations(range(150), 2) if np.ptp(dataset.labels[list(p)])),
    }[which]
    close = [np.abs(points[a] - points[b]).max() <= 0.1 for a, b in listed]
    assert pairs.count_alike(points, 0.1, dataset, which) == sum(close) > 0
    assert pairs.count_pairs(dataset, which) == len(close)


def test_renumbered_graphs_are_isomorphic_but_not_equal():
    graphs = load_dataset(CONNECTED, options=DataOptions(unlabelled=True)).graphs
    shuffled = pairs.renumbered(graphs, seed=0)
    near = np.repeat(np.arange(shuffled.num_nodes), np.diff(shuffled.edge_ptr))
    union = nx.Graph(zip(near.tolist(), shuffled.neighbours.tolist(), strict=True))
    for index, graph in enumerate(CONNECTED):
        assert nx.is_isomorphic(graph, union.subgraph(range(6 * index, 6 * index + 6)))
    assert shuffled.neighbours.tolist() != graphs.neighbours.tolist()
