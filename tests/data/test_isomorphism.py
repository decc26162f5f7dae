from dataclasses import replace

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cosgnn.data.duplicates import isomorphism
from cosgnn.data.duplicates.isomorphism import find_copies
from cosgnn.data.packing import pack_graphs
from tests.structure.oracle import pack
from tests.structure.strategies import seeds, small_graphs


def shuffled(network, seed):
    order = np.random.default_rng(seed).permutation(len(network)).tolist()
    copy = nx.empty_graph(len(network))
    copy.update(nx.relabel_nodes(network, dict(zip(network, order, strict=True))))
    return copy


def assert_originals(networks, expected):
    copies = find_copies(pack(networks))
    assert (copies.original.tolist(), copies.undecided) == (expected, 0)


def test_graphs_of_up_to_seven_nodes_are_distinct_and_find_their_copies():
    atlas = nx.graph_atlas_g()[1:]
    copies = [shuffled(network, seed) for seed, network in enumerate(atlas)]
    assert_originals(atlas + copies, [*range(len(atlas))] * 2)


def test_graphs_that_colour_refinement_cannot_tell_apart():
    rook = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
    shrikhande = nx.Graph(
        ((x, y), ((x + dx) % 4, (y + dy) % 4))
        for x, y in rook
        for dx, dy in ((0, 1), (1, 0), (1, 1))
    )
    rings = [
        nx.disjoint_union_all(map(nx.cycle_graph, lengths))
        for lengths in ([12], [6, 6], [3, 3, 6], [3, 4, 5], [4, 4, 4])
    ]
    networks = [rook, shrikhande, nx.disjoint_union(rook, shrikhande), nx.frucht_graph(), *rings]
    copies = [shuffled(network, seed) for seed in range(4) for network in networks]
    assert_originals(copies, [*range(len(networks))] * 4)


@given(st.lists(small_graphs(max_nodes=5), min_size=1, max_size=3), seeds)
def test_features_count_as_in_networkx(shapes, seed):
    random = np.random.default_rng(seed)
    networks = []
    for shape in shapes * 3:
        network = shape.to_directed()
        nx.set_node_attributes(network, {v: random.random() < 0.15 for v in network}, "label")
        nx.set_edge_attributes(network, {e: random.random() < 0.15 for e in network.edges}, "label")
        order = dict(enumerate(random.permutation(len(network)).tolist()))
        copy = nx.empty_graph(len(network), nx.DiGraph)
        copy.update(nx.relabel_nodes(network, order))
        networks += [network, copy]
    union = nx.disjoint_union_all(networks)
    edges = np.array(list(union.edges(data="label")), np.int64).reshape(-1, 3)
    graphs, _ = pack_graphs(
        list(map(len, networks)),
        edges[:, :2],
        node_labels=np.array([[union.nodes[v]["label"]] for v in range(len(union))]),
        edge_labels=edges[:, 2:],
    )
    same = {"node_match": dict.__eq__, "edge_match": dict.__eq__}
    expected = [[nx.is_isomorphic(a, b, **same) for b in networks].index(True) for a in networks]
    assert find_copies(graphs).original.tolist() == expected


def test_attributes_must_be_equal():
    attributes = np.array([[0.0], [-0.0], [1e-6]], np.float32)
    graphs = replace(pack([nx.empty_graph(1)] * 3), node_attributes=attributes)
    assert find_copies(graphs).original.tolist() == [0, 0, 2]


def test_twins_cost_little():
    assert_originals([nx.star_graph(30_000)] * 2, [0, 0])


def test_work_that_runs_out_is_reported_and_not_guessed(monkeypatch):
    monkeypatch.setattr(isomorphism, "BASE_STEPS", 10_000)
    two_rings = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    copies = find_copies(pack([nx.cycle_graph(6), two_rings]))
    assert (copies.original.tolist(), copies.undecided) == ([0, 1], 2)
