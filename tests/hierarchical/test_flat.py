"""DGCNN, DCNN and PATCHY-SAN against PyG, dense algebra and NetworkX."""

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import conv1d, max_pool1d
from torch.testing import assert_close
from torch_geometric.nn import SortAggregation

from cosgnn import ops
from cosgnn.data.prepared import Prepared
from cosgnn.nn.hierarchical.dgcnn import sort_pool
from cosgnn.nn.hierarchical.preparation import ranking
from cosgnn.nn.hierarchical.preparation.fields import ReceptiveFields
from tests.graphs import awkward_graphs, graph_lists, pack
from tests.hierarchical.models import build, dense, split, with_gradients, with_random_attributes

GRAPHS = awkward_graphs()
PACKED = with_random_attributes(GRAPHS)


def convolve(x, layer, stride=1):
    """Torch's own convolution of [G, channels, length], with a `Convolution`'s weights."""
    weight = layer.weight[0].T.unflatten(1, (x.shape[1], -1))
    return conv1d(x, weight, layer.bias, stride).relu()


@pytest.mark.parametrize(("quantile", "kept"), [(0.6, 10), (0.8, 15), (1.0, 91)])
def test_dgcnn_equals_pyg_sort_pooling_under_torch_convolutions(quantile, kept):
    graphs = [nx.gnm_random_graph(len(g), len(g) - 1, seed=0) for g in GRAPHS]
    model, batch = build("dgcnn", with_random_attributes(graphs), size_quantile=quantile)
    assert model.kept == kept
    loops = torch.block_diag(*map(dense, graphs)) + torch.eye(len(batch.x))
    outputs = [batch.x]
    for layer in model.layers:
        outputs.append((loops @ layer(outputs[-1]) / loops.sum(dim=1, keepdim=True)).tanh())
    x = torch.cat(outputs[1:], dim=1)
    x = convolve(SortAggregation(kept)(x, batch.segments.graph)[:, None], model.first, x.shape[1])
    expected = model.classifier(convolve(max_pool1d(x, 2), model.second).mT.flatten(1))
    assert_close(with_gradients(model, model(batch)), with_gradients(model, expected))


def test_sort_pooling_breaks_ties_by_the_channel_before():
    x = torch.tensor([[1.0, 5], [2, 5], [9, 4], [3, 7]])
    segments = ops.Segments(torch.tensor([0, 3, 4]), torch.tensor([0, 0, 0, 1]), torch.ones(4))
    assert sort_pool(x, segments, 2).tolist() == [[[2, 5], [1, 5]], [[3, 7], [0, 0]]]


def test_dcnn_equals_powers_of_the_transition_matrix():
    model, batch = build("dcnn", PACKED)
    assert model.weight.shape == (4, 3)
    means = [
        torch.stack([((a / (a.sum(dim=0) + 1)).matrix_power(h) @ x).mean(dim=0) for h in range(4)])
        for x, a in zip(split(batch.x, GRAPHS), map(dense, GRAPHS), strict=True)
    ]
    assert_close(model.embed(batch), (model.weight * torch.stack(means)).tanh().flatten(1))


def plain_fields(graphs, packed, size):
    order, fields = ranking.ranked(packed)[0], []
    for first, graph in zip(packed.node_ptr, graphs, strict=False):
        nodes = (order[first : first + len(graph)] - first).tolist()
        degrees = [graph.degree[node] for node in nodes]
        assert sorted(nodes) == sorted(graph) and degrees == sorted(degrees, reverse=True)
        for root in nodes:
            distance = nx.single_source_shortest_path_length(graph, root)
            near = sorted(filter(distance.__contains__, nodes), key=distance.get)
            fields.append(([node + 1 for node in near] + [0] * size)[:size])
    return fields


@given(graphs=graph_lists(max_nodes=20), size=st.integers(1, 12))
def test_a_field_is_the_nearest_nodes_by_distance_then_rank(graphs, size):
    graphs = [*graphs, nx.barabasi_albert_graph(30, 2, seed=size)]
    packed = pack(graphs)
    fields = ReceptiveFields(size)(Prepared(packed)).node_tables["fields"]
    assert fields.tolist() == plain_fields(graphs, packed, size)


def test_patchy_san_convolves_the_fields_of_the_best_nodes():
    model, batch = build("patchy-san", PACKED, field_size=4)
    length = round(np.mean([len(graph) for graph in GRAPHS]))
    fields = split(torch.tensor(plain_fields(GRAPHS, PACKED, 4)), GRAPHS)
    patches = batch.x.new_zeros((len(GRAPHS), length, 4, 3))
    for g, x in enumerate(split(batch.x, GRAPHS)):
        patches[g, : len(x)] = torch.cat([0 * x[:1], x])[fields[g][:length]]
    assert_close(model.patches(batch), patches)
    x = convolve(patches.flatten(1)[:, None], model.first, stride=12)
    assert_close(model.embed(batch), convolve(x, model.second).mT.flatten(1))


def test_a_graph_that_exhausts_its_steps_leaves_the_next_ones_ranking_alone(monkeypatch):
    monkeypatch.setattr(ranking, "STEPS_PER_ITEM", 50)
    tree = nx.balanced_tree(2, 2)
    order = ranking.ranked(pack([nx.path_graph(400), tree]))[0]
    assert sorted(order[:400]) == list(range(400))
    assert (order[400:] - 400).tolist() == ranking.ranked(pack([tree]))[0].tolist()
