import networkx as nx
import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import GINConv

from cosgnn import ops
from cosgnn.data.loading import load_dataset
from cosgnn.nn.batch import from_pyg
from cosgnn.nn.blocks import Linear
from cosgnn.nn.models.cos_gcn import CoSGCNLayer
from cosgnn.nn.models.gin import GINLayer
from tests.graphs import awkward_graphs, pack_with_attributes, to_pyg
from tests.nn.networks import PATHS, logits_and_gradients, network, pyg_logits


def assert_equals_pyg(method, data, readout):
    model = network(method, data.x.shape[1], readout=readout).double()
    expected = logits_and_gradients(model, pyg_logits(method, model, data))
    assert all(tensor.abs().max() > 0 for tensor in expected)
    assert_close(logits_and_gradients(model, model(data)), expected)


@pytest.mark.parametrize("readout", ops.READOUTS)
@pytest.mark.parametrize("method", PATHS)
def test_outputs_and_gradients_equal_pyg(method, readout):
    data = to_pyg(pack_with_attributes(awkward_graphs()), dtype=torch.float64)
    assert_equals_pyg(method, data, readout)


@pytest.mark.parametrize("method", PATHS)
def test_gradients_equal_pyg_on_real_molecules(real_data, method):
    graphs = load_dataset("MUTAG", real_data).graphs
    data = to_pyg(graphs, np.eye(7)[graphs.node_labels[:, 0]], torch.float64)
    assert_equals_pyg(method, data, "max")


def test_cos_gcn_layer_with_tied_weights_is_gcn_on_the_dual_graph():
    graphs = awkward_graphs()
    batch = from_pyg(to_pyg(pack_with_attributes(graphs)), torch.float64)
    adjacency = torch.tensor(nx.to_numpy_array(nx.disjoint_union_all(graphs)))
    n, identity = len(adjacency), torch.eye(len(adjacency))
    dual = torch.cat([torch.cat([adjacency, identity], 1), torch.cat([identity, adjacency], 1)])
    factor = (dual.sum(1) + 1).rsqrt()
    propagate = factor[:, None] * (dual + torch.eye(2 * n)) * factor

    torch.manual_seed(0)
    layer = CoSGCNLayer(Linear(4, 5, streams=2), 5).double()
    layer.linear.weight.data[1] = layer.linear.weight.data[0]
    stacked = torch.randn(2 * n, 4, dtype=torch.float64, requires_grad=True)
    expected = (propagate @ stacked @ layer.linear.weight[0]).relu()
    actual = torch.cat(layer(torch.cat(stacked.chunk(2), 1), batch).chunk(2, 1))
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(y.square().sum(), stacked) for y in (actual, expected)))


def test_learned_epsilon_equals_pyg():
    data = to_pyg(pack_with_attributes(awkward_graphs()), dtype=torch.float64)
    batch = from_pyg(data, torch.float64)
    torch.manual_seed(0)
    layer = GINLayer(3, 4, train_eps=True).double()
    layer.eps.data.fill_(0.25)

    def mlp(x):
        return layer.second_norm(layer.second(layer.first_norm(layer.first(x), batch)), batch)

    conv = GINConv(mlp, eps=0.25, train_eps=True).double()
    actual, expected = layer(data.x, batch), conv(data.x, data.edge_index)
    assert_close(actual, expected)
    assert_close(
        torch.autograd.grad(actual.sum(), layer.eps), torch.autograd.grad(expected.sum(), conv.eps)
    )
