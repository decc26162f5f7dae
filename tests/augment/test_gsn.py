from math import comb

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosgnn.augment.gsn import AddCounts
from cosgnn.augment.preparation import substructures
from cosgnn.augment.preparation.substructures import count_cliques, count_cycles
from cosgnn.data.prepared import Prepared
from cosgnn.errors import InputError
from tests.graphs import graph_lists, pack

dense_graphs = st.integers(0, 99).map(lambda seed: nx.gnp_random_graph(8, 0.65, seed=seed))


def tally(patterns, nodes, largest):
    counts = np.zeros((nodes, largest - 2), np.int64)
    for members in patterns:
        if 3 <= len(members) <= largest:
            counts[members, len(members) - 3] += 1
    return counts


@given(graph_lists(max_nodes=10), dense_graphs, st.integers(3, 8))
def test_counts_equal_networkx(graphs, dense, size):
    graphs = [dense, *graphs]
    packed, union = pack(graphs), nx.disjoint_union_all(graphs)
    for counts, patterns in [
        (count_cliques(packed, size), nx.enumerate_all_cliques(union)),
        (count_cycles(packed, size, induced=False), nx.simple_cycles(union, size)),
        (count_cycles(packed, size, induced=True), nx.chordless_cycles(union, size)),
    ]:
        np.testing.assert_equal(counts, tally(patterns, len(union), size))


def test_a_node_of_a_complete_graph_lies_in_binomially_many_cliques():
    counts = count_cliques(pack([nx.complete_graph(12)]), 6)
    assert counts.tolist() == 12 * [[comb(11, size - 1) for size in range(3, 7)]]


def test_counts_follow_the_usual_inputs_as_labels():
    graphs = AddCounts(5, 4)(Prepared(pack([nx.complete_graph(4), nx.cycle_graph(5)]))).graphs
    # Degree, triangles, 4-cliques, induced 4-cycles and 5-cycles.
    assert graphs.node_labels.tolist() == 4 * [[3, 3, 1, 0, 0]] + 5 * [[2, 0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("counts", "remedy"), [(AddCounts(12, 3, False), "max_cycle"), (AddCounts(3, 15), "max_clique")]
)
def test_an_explosion_is_refused(monkeypatch, counts, remedy):
    monkeypatch.setattr(substructures, "FEWEST_STEPS", 10_000)
    monkeypatch.setattr(substructures, "STEPS_PER_EDGE", 100)
    with pytest.raises(InputError, match=f"Graph 1 .* 40 nodes.* Lower {remedy}"):
        counts(Prepared(pack([nx.path_graph(3), nx.complete_graph(40)])))
