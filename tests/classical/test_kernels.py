"""Kernel values, against GraKeL and against their definitions."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment

from cosgnn.classical.kernels.graphlet import Graphlet
from cosgnn.classical.kernels.histograms import count_colours
from cosgnn.classical.kernels.propagation import Propagation, label_bins
from cosgnn.classical.kernels.wl import WL, WLOptimalAssignment
from cosgnn.workspace import Workspace
from tests.classical.samples import labelled, mixed_graphs, raw_kernel
from tests.graphs import graph_lists, pack, pack_with_attributes

KERNELS = [WL(), WLOptimalAssignment(), Propagation(), Graphlet()]


@pytest.fixture(scope="module")
def grakel():
    return pytest.importorskip("grakel")


def for_grakel(graphs):
    return [[nx.to_numpy_array(g, sorted(g)), dict(g.nodes(data="label"))] for g in graphs]


def dot_products(counters):
    return [[sum(n * b[key] for key, n in a.items()) for b in counters] for a in counters]


def test_wl_on_a_path_and_on_graphs_that_it_cannot_tell_apart():
    assert raw_kernel(WL(depth=1), pack([nx.path_graph(3)])) == 14
    triangles = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    assert_array_equal(raw_kernel(WL(depth=5), pack([nx.cycle_graph(6), triangles])), 6 * 36)


@pytest.mark.parametrize("depth", [1, 4])
def test_wl_equals_grakel(grakel, depth):
    graphs = mixed_graphs()
    ours = raw_kernel(WL(depth=depth), labelled(graphs))
    theirs = grakel.WeisfeilerLehman(n_iter=depth).fit_transform(for_grakel(graphs))
    assert_array_equal(ours, theirs)


def test_optimal_assignment_equals_grakel(grakel):
    graphs = mixed_graphs()
    ours = raw_kernel(WLOptimalAssignment(), labelled(graphs))
    theirs = grakel.WeisfeilerLehmanOptimalAssignment(n_iter=3).fit_transform(for_grakel(graphs))
    assert_array_equal(ours, theirs)


@given(graph_lists(), st.integers(0, 9))
def test_optimal_assignment_is_the_best_matching_of_nodes(graphs, seed):
    ours = raw_kernel(WLOptimalAssignment(depth=2), labelled(graphs, seed, values=(0, 1)))
    colours = []
    for graph in graphs:
        later = nx.weisfeiler_lehman_subgraph_hashes(graph, node_attr="label", iterations=2)
        colours.append(np.array([[graph.nodes[v]["label"], *later[v]] for v in graph]))
    for i, j in np.ndindex(ours.shape):
        agreement = (colours[i][:, None] == colours[j]).sum(axis=2)
        assert ours[i, j] == agreement[linear_sum_assignment(agreement, maximize=True)].sum()


def test_wl_reads_edge_labels_only_if_asked():
    graphs = pack([nx.path_graph(2)] * 2, edge_labels=np.array([[1], [2]]))
    assert raw_kernel(WL(depth=1), graphs).tolist() == [[8, 8], [8, 8]]
    assert raw_kernel(WL(depth=1, edge_labels=True), graphs).tolist() == [[8, 4], [4, 8]]


def test_propagation_equals_grakel_given_its_random_bins(grakel):
    graphs = mixed_graphs()
    packed, reference = labelled(graphs), grakel.Propagation(t_max=4, w=0.1, random_state=0)
    theirs = reference.fit_transform(for_grakel(graphs))
    index = [reference._enum_labels[label] for label in packed.node_labels[:, 0]]
    weights, offsets = np.transpose(reference._u)[index] / 0.1, np.array(reference._b) / 0.1
    counts = count_colours(packed, label_bins(packed, weights, offsets)).counts
    assert_array_equal((counts @ counts.T).toarray(), theirs)


def test_propagation_without_steps_counts_equal_labels_or_degrees():
    graphs, kernel = mixed_graphs(), Propagation(depth=0, bin_width=1e-6)
    packed = labelled(graphs)
    labels = [Counter(label for _, label in graph.nodes(data="label")) for graph in graphs]
    assert_array_equal(raw_kernel(kernel, packed), dot_products(labels))
    degrees = [Counter(degree for _, degree in graph.degree) for graph in graphs]
    assert_array_equal(raw_kernel(kernel, pack(graphs)), dot_products(degrees))


def test_two_labels_share_a_bin_as_often_as_cauchy_projections_would():
    count, width = 600, 2.0
    graphs = pack([nx.empty_graph(1)] * count, node_labels=np.arange(count)[:, None])
    shared = raw_kernel(Propagation(depth=0, bin_width=width), graphs).mean()
    weights = np.random.default_rng(0).standard_cauchy((2, 50_000))
    expected = np.maximum(1 - np.abs(weights[0] - weights[1]) / width, 0).mean()
    assert shared == pytest.approx(expected, rel=0.25)


def test_propagation_reads_attributes_on_the_scale_of_the_training_graphs():
    graphs, train = pack_with_attributes(mixed_graphs()), np.arange(9)
    values = raw_kernel(Propagation(), graphs, train)
    rescaled = replace(graphs, node_attributes=graphs.node_attributes * np.float32([1, 64, 0.25]))
    assert_array_equal(raw_kernel(Propagation(), rescaled, train), values)

    moved = graphs.node_attributes.copy()
    moved[graphs.node_ptr[9] :] += 1000
    changed = raw_kernel(Propagation(), replace(graphs, node_attributes=moved), train)
    assert_array_equal(changed[:9, :9], values[:9, :9])
    assert changed[9:, :9].sum() < values[9:, :9].sum()


def test_graphlets_of_a_clique_and_a_star():
    graphs = pack([nx.complete_graph(4), nx.star_graph(3), nx.path_graph(2)])
    assert_array_equal(raw_kernel(Graphlet(), graphs), np.diag([4**2, 3**2, 0]))


@given(graph_lists(), st.integers(0, 9), st.booleans())
def test_graphlets_equal_a_census_of_all_triples(graphs, seed, node_labels):
    ours = raw_kernel(Graphlet(node_labels=node_labels), labelled(graphs, seed))
    censuses = [
        Counter(
            tuple(sorted((d, node_labels * graph.nodes[v]["label"]) for v, d in triple.degree))
            for triple in map(graph.subgraph, combinations(graph, 3))
            if nx.is_connected(triple)
        )
        for graph in graphs
    ]
    assert_array_equal(ours, dot_products(censuses))


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
def test_a_value_depends_on_its_two_graphs_alone(kernel):
    graphs = mixed_graphs()
    packed = labelled(graphs)
    whole = raw_kernel(kernel, packed)
    train, every = np.arange(2, 9), np.arange(len(graphs))
    own = np.sqrt(np.maximum(whole.diagonal(), 1), dtype=float)
    for many_fits in (True, False):
        workspace = Workspace(packed, many_fits=many_fits)
        rows = kernel.fit_features(workspace, train).rows(workspace, every)
        assert_allclose(rows, (whole / np.outer(own, own))[:, train], rtol=1e-6)
    for pair in ([7, 3], [2, 12]):
        labels = [packed.node_labels[packed.node_ptr[g] : packed.node_ptr[g + 1]] for g in pair]
        alone = pack([graphs[g] for g in pair], node_labels=np.concatenate(labels))
        assert_array_equal(raw_kernel(kernel, alone), whole[np.ix_(pair, pair)])


def test_matrices_are_shared_within_a_budget_and_histograms_are_cached(monkeypatch):
    graphs = labelled(mixed_graphs(), seed=5)
    workspace = Workspace(graphs)
    first = WL().fit_features(workspace, np.arange(5))._matrix
    assert WL(cost=1, normalize=False).fit_features(workspace, np.arange(5, 9))._matrix is first
    monkeypatch.setattr("cosgnn.workspace.SHARED_BYTES", 0)
    assert WL(depth=1).fit_features(workspace, np.arange(5))._matrix is not first

    monkeypatch.setattr(WL, "histograms", None)
    again = WL().fit_features(workspace, np.arange(5))._matrix
    assert again is not first
    assert_array_equal(again, first)
