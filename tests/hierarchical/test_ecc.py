"""ECC against PyG's NNConv, and its pyramid against dense algebra."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from torch.testing import assert_close
from torch_geometric.nn import NNConv

from bench.methods.shipped.hierarchical import MAX_KRON_NODES, kron_obstacle
from cosgnn.nn.hierarchical import ecc
from cosgnn.nn.hierarchical.edge_filter import Edges, summed_messages
from cosgnn.nn.hierarchical.preparation import kron
from cosgnn.nn.hierarchical.preparation.pyramid import Pyramid
from tests.graphs import awkward_graphs, graph_lists, pack
from tests.hierarchical.models import build, prepared_batch, with_gradients, with_random_attributes

GRAPHS = awkward_graphs()
PACKED = with_random_attributes(GRAPHS)


def layer_inputs(edge_channels):
    torch.manual_seed(0)
    batch = prepared_batch(PACKED)
    receiver, sender = batch.edges()[0]
    features = torch.randn(len(sender), edge_channels).double()
    edges = Edges(torch.tensor(PACKED.edge_ptr), receiver, sender, features)
    return ecc.ECCLayer(3, 5, edge_channels).double(), torch.nn.Parameter(batch.x), edges


@pytest.mark.parametrize("gpu_form", [False, True])
def test_a_layer_equals_pyg(gpu_form, monkeypatch):
    if gpu_form:
        monkeypatch.setattr(ecc, "filtered_sums", summed_messages)
    layer, x, edges = layer_inputs(2)
    layer.x = x  # Its gradient is compared too.
    matrices = layer.matrices.weight.view(-1, 15)
    conv = NNConv(3, 5, torch.nn.Identity(), "mean", root_weight=False, bias=False)
    filters = layer.filter(edges.features).relu() @ matrices[:-1] + matrices[-1]
    expected = conv(x, torch.stack([edges.sender, edges.receiver]), filters) + layer.own(x)
    assert_close(with_gradients(layer, layer(x, edges)), with_gradients(layer, expected))


def test_without_edge_features_a_layer_averages_under_one_matrix():
    layer, x, edges = layer_inputs(0)
    a = torch.tensor(nx.to_numpy_array(nx.disjoint_union_all(GRAPHS)))
    mean = a @ x / a.sum(dim=1, keepdim=True).clamp(min=1)
    assert_close(layer(x, edges), x @ layer.own.weight[0] + mean @ layer.matrices.weight[0])


def schur_weights(weights, kept):
    laplacian = np.diag(weights.sum(axis=1)) - weights
    gone = np.setdiff1d(np.arange(len(weights)), kept)
    across = laplacian[np.ix_(gone, kept)]
    inner = np.linalg.solve(laplacian[np.ix_(gone, gone)], across)
    reduced = across.T @ inner - laplacian[np.ix_(kept, kept)]
    return reduced - np.diag(reduced.diagonal())


@given(graphs=graph_lists(max_nodes=14))
def test_each_level_is_the_schur_complement_of_the_one_below(graphs):
    batch = prepared_batch(with_random_attributes(graphs), Pyramid())
    weights = nx.to_numpy_array(nx.disjoint_union_all(graphs))
    depth, heir = (batch.tables[name][:, 0].numpy() for name in ("depth", "heir"))
    for level in range(2):
        rows = np.flatnonzero(depth >= level)
        kept = np.flatnonzero(depth[rows] > level)
        x = batch.x[rows]
        pooled = x.clone()
        for place in np.flatnonzero(depth[rows] == level):
            target = np.searchsorted(rows, rows[place] + heir[rows[place]])
            assert target in kept and nx.has_path(nx.Graph(weights), place, target)
            pooled[target] = pooled[target].maximum(x[place])
        assert_close(ecc.pool_into_heirs(x, batch, level), pooled[kept])

        expected, weights = schur_weights(weights, kept), np.zeros((len(kept), len(kept)))
        edges = ecc.reduced_edges(batch, level)
        weights[edges.receiver, edges.sender] = (edges.features / (1 - edges.features))[:, 0]
        np.testing.assert_allclose(weights, expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("size", [7, 30, 150])
def test_the_top_eigenvector_picks_the_nodes_and_the_strongest_edges_stay(size):
    graph = nx.connected_watts_strogatz_graph(size, 4, 0.5, seed=1)
    rng = np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: rng.uniform(0.5, 1) for edge in graph.edges}, "weight")
    kept, _, reduced = kron.reduce_graph(nx.to_scipy_sparse_array(graph))
    vector = np.linalg.eigh(nx.laplacian_matrix(graph).toarray())[1][:, -1]
    assert kept.tolist() == np.flatnonzero(vector * vector[abs(vector).argmax()] >= 0).tolist()
    full = schur_weights(nx.to_numpy_array(graph), kept)
    strong = full >= np.sort(full, axis=1)[:, -kron.STRONGEST :][:, :1]
    np.testing.assert_allclose(reduced.toarray(), full * (strong | strong.T), atol=1e-12)


def test_edge_labels_reach_the_filter_and_an_unseen_one_does_no_harm():
    def bonds(*labels):
        return with_random_attributes([nx.path_graph(4)], edge_labels=np.array(labels)[:, None])

    model, batch = build("ecc", bonds(1, 2, 2))
    assert model.encoder.out_channels == 2
    changed = [model(prepared_batch(bonds(1, label, 2), Pyramid())) for label in (1, 9)]
    assert all(each.isfinite().all() and not torch.allclose(each, model(batch)) for each in changed)


def test_training_graphs_without_edges_leave_the_filter_constant():
    no_labels = np.zeros((0, 1), np.int64)
    model, _ = build("ecc", with_random_attributes([nx.empty_graph(3)], edge_labels=no_labels))
    later = with_random_attributes([nx.path_graph(2)], edge_labels=np.array([[4]]))
    assert model(prepared_batch(later, Pyramid())).isfinite().all()


def test_a_graph_too_large_to_reduce_is_refused_up_front():
    def obstacle(nodes):
        return kron_obstacle(SimpleNamespace(graphs=pack([nx.empty_graph(nodes)])))

    assert obstacle(MAX_KRON_NODES) is None
    assert "5 GB" in obstacle(MAX_KRON_NODES + 1)
