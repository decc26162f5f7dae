from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cosgnn.data.packing import pack_graphs
from cosgnn.structure import compute, neighbourhoods
from cosgnn.structure.compute import compute_structure
from tests.structure.oracle import assert_matches_networkx, networkx_statistics, pack
from tests.structure.strategies import any_graphs


def check(networks):
    graphs = pack(networks)
    assert_matches_networkx(graphs, compute_structure(graphs), range(len(networks)))


def hub_over(network):
    network = nx.convert_node_labels_to_integers(network)
    network.add_edges_from([(len(network), node) for node in network])
    return network


@settings(max_examples=60)
@given(st.lists(any_graphs, min_size=1, max_size=3))
def test_generated_graphs_match_networkx(networks):
    check(networks)


def test_all_graphs_of_up_to_six_nodes_match_networkx():
    check(nx.graph_atlas_g()[1:209])


def test_the_oracle_has_the_local_efficiency_of_networkx():
    network = nx.karate_club_graph()
    assert networkx_statistics(network)[1][5] == pytest.approx(nx.local_efficiency(network))


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda: nx.path_graph(513), id="one source past a batch"),
        pytest.param(
            lambda: nx.gnm_random_graph(1200, 640, seed=0), id="components across batches"
        ),
        pytest.param(lambda: hub_over(nx.grid_2d_graph(23, 23)), id="large neighbourhood"),
        pytest.param(lambda: nx.barbell_graph(20, 0), id="bridge but no leaf"),
        pytest.param(lambda: nx.windmill_graph(3, 4), id="cut node but no bridge"),
    ],
)
def test_boundary_cases_match_networkx(build):
    check([build()])


def test_large_overlapping_cliques_match_networkx():
    """More than 64 candidates, so that sets span several words."""
    network = nx.complete_graph(140)
    pairs = np.random.default_rng(0).integers(0, 140, (9, 2))
    network.remove_edges_from([*pairs.tolist(), (0, 1), (1, 2), (2, 3)])
    size, count = np.zeros((2, 140))
    for clique in nx.find_cliques(network):
        size[clique] = np.maximum(size[clique], len(clique))
        count[clique] += 1
    assert_array_equal(compute_structure(pack([network])).node[:, 2:4].T, [size, count])


def test_large_dense_graph_matches_matrix_algebra():
    """More than 512 nodes, so that a row of the bit matrix spans several wide words."""
    upper = np.triu(np.random.default_rng(0).random((600, 600)) < 0.2, 1)
    matrix = (upper | upper.T).astype(float)
    common, degree = matrix @ matrix * (1 - np.eye(600)), matrix.sum(1)
    triangles, squares = (common * matrix).sum(1) / 2, (common * (common - 1)).sum(1) / 2
    possible = (degree - 1) * (matrix @ (degree - 1)) - 2 * triangles - squares
    node = compute_structure(pack_graphs([600], np.argwhere(upper))[0], cliques=False).node
    assert_allclose(node[:, [1, 4]].T, [triangles, squares / possible], rtol=1e-12)


def test_hub_and_complete_graph_match_closed_forms():
    n, k = 50_000, 1000
    star = np.column_stack([np.zeros(n - 1, np.int64), np.arange(1, n)])
    complete = np.column_stack(np.triu_indices(k, 1)) + n
    structure = compute_structure(pack_graphs([n, k], np.concatenate([star, complete]))[0])
    assert structure.node[[0, 1, n]].tolist() == [
        [n - 1, 0, 2, n - 1, 1, 0, 0],
        [1, 0, 2, 1, 1, 0, 0],
        [k - 1, (k - 1) * (k - 2) / 2, k, 1, k - 1, 1, 1],
    ]
    expected = [[0, 2, 1, 0, (n + 2) / (2 * n), 0], [k * (k - 1) * (k - 2) / 6, k, 0, 1, 1, 1]]
    assert_allclose(structure.graph, expected, rtol=1e-12)


def test_values_depend_on_neither_threads_nor_other_graphs(monkeypatch):
    networks = [nx.powerlaw_cluster_graph(size, 3, 0.5, seed=0) for size in (30, 9000, 5, 700, 40)]
    alone = [compute_structure(pack([network]), threads=1) for network in networks]
    monkeypatch.setattr(compute, "_JOB_SIZE", 100)
    monkeypatch.setattr(neighbourhoods, "_EDGES_AT_ONCE", 50)
    together = compute_structure(pack(networks), threads=3)
    assert_array_equal(together.node, np.concatenate([part.node for part in alone]))
    assert_array_equal(together.graph, np.concatenate([part.graph for part in alone]))


def test_graphs_without_nodes_and_sets_without_graphs():
    structure = compute_structure(pack([nx.Graph(), nx.path_graph(2), nx.Graph()]))
    assert structure.graph.tolist() == [[0] * 6, [0, 2, 1, 0, 1, 0], [0] * 6]
    assert compute_structure(pack([nx.Graph()])).graph.tolist() == [[0] * 6]
    assert compute_structure(pack([])).graph.shape == (0, 6)


def test_leaving_cliques_out_keeps_the_other_columns():
    graphs = pack([nx.karate_club_graph()])
    full, partial = compute_structure(graphs), compute_structure(graphs, cliques=False)
    assert_array_equal(partial.node, np.delete(full.node, [2, 3], axis=1))
    assert_array_equal(partial.graph, np.delete(full.graph, 1, axis=1))
    assert set(full.node_names) - set(partial.node_names) == {"clique_size", "clique_count"}


def test_read_only_arrays_compile_nothing_new():
    graphs = pack([nx.karate_club_graph()])
    expected = compute_structure(graphs)
    frozen = {name: array.copy() for name, array in graphs.arrays.items()}
    for array in frozen.values():
        array.flags.writeable = False
    assert_array_equal(compute_structure(replace(graphs, **frozen)).node, expected.node)
    assert len(neighbourhoods._keep_later.signatures) == 1
