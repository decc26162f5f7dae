"""CoS-SAGE and CoS-GAT are PyG's layers on the dual graph, once the streams share weights."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import GATConv, SAGEConv

from tests.augment.helpers import batch_of, network
from tests.graphs import awkward_graphs


def sage(layer):
    weights = {
        "lin_r.weight": layer.own.weight[0].T,
        "lin_l.weight": layer.messages.weight[0].T,
    }
    return SAGEConv(8, 8, bias=False), weights


def gat(layer):
    weights = {
        "lin.weight": layer.linear.weight[0].T,
        "att_dst": layer.scores.weight[None, :4, :, 0],
        "att_src": layer.scores.weight[None, :4, :, 1],
    }
    return GATConv(8, 2, heads=4, bias=False), weights


@pytest.mark.parametrize(("method", "oracle"), [("cos-sage", sage), ("cos-gat", gat)])
def test_a_layer_is_pyg_on_the_dual_graph(method, oracle):
    batch, layer = batch_of(awkward_graphs()), network(method).double().layers[1]
    layer.activation.bias.data.zero_()
    for parameter in layer.parameters():
        first, second = parameter.data.chunk(2)
        second.copy_(first)
    n, edges = len(batch.x), batch.edges()[0]
    rungs = torch.stack([torch.arange(2 * n), torch.arange(2 * n).roll(n)])
    dual = torch.cat([edges, edges + n, rungs], dim=1)
    stacked = torch.randn(2 * n, 8, dtype=torch.float64, requires_grad=True)

    conv, weights = oracle(layer)
    expected = torch.func.functional_call(conv, weights, (stacked, dual)).relu()
    actual = torch.cat(layer(torch.cat(stacked.chunk(2), 1), batch).chunk(2, 1))
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(y.square().sum(), stacked) for y in (actual, expected)))
