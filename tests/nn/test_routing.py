"""Whole PyG models on the routed layers, and what routing must leave as it was."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch_geometric import nn as pyg

from cosgnn.data.splits import Split
from cosgnn.nn.batch import from_pyg
from cosgnn.nn.pyg import layers as pyg_layers
from cosgnn.training.engine import Engine
from cosgnn.training.scorers import ClassScorer
from cosgnn.training.spec import FitSpec, TrainConfig
from tests.graphs import toy_task
from tests.nn.pyg_oracle import CHANNELS, OUTPUTS, Net, batch_of, compare, kernel_calls, network_of

GCN = partial(pyg.GCNConv, CHANNELS, OUTPUTS)


class Coarsening(nn.Module):
    def __init__(self, num_features, num_classes):
        super().__init__()
        self.conv1, self.conv2 = pyg.GraphConv(num_features, 16), pyg.GraphConv(16, 16)
        self.pool, self.lin = pyg.TopKPooling(16, 0.8), nn.Linear(32, num_classes)

    def forward(self, data):
        data = data.to(self.lin.weight.device)
        x = self.conv1(data.x, data.edge_index)
        x, edge_index, _, batch, _, _ = self.pool(x / 10, data.edge_index, None, data.batch)
        x = functional.dropout(self.conv2(x, edge_index), 0.5, self.training)
        x = torch.cat([pyg.global_max_pool(x, batch), pyg.global_mean_pool(x, batch)], dim=1)
        return self.lin(x).log_softmax(-1)


class Chained(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        shared = pyg.GATConv(16, 4, heads=4)
        self.layers = pyg.Sequential(
            "x, edge_index, batch",
            [
                (pyg.GCNConv(in_channels, 16), "x, edge_index -> x"),
                nn.ReLU(inplace=True),
                (shared, "x, edge_index -> x"),
                nn.BatchNorm1d(16),
                (shared, "x, edge_index -> x"),
                (pyg.global_mean_pool, "x, batch -> x"),
                nn.Linear(16, out_channels),
            ],
        )

    def forward(self, x, edge_index, batch):
        return self.layers(x, edge_index, batch)


def graph_kernels(calls):
    return calls["neighbour_sum"] + calls["attend"]


@pytest.mark.parametrize("options", [{}, {"norm": "batch_norm", "jk": "cat"}, {"dropout": 0.3}])
@pytest.mark.parametrize("kind", [pyg.GCN, pyg.GIN, pyg.GraphSAGE, pyg.GAT])
def test_stock_models(kind, options):
    data = batch_of()
    network = network_of(Net, data, layer=partial(kind, CHANNELS, 16, 2, OUTPUTS, **options))
    in_training = 0 if kind is pyg.GAT and "dropout" in options else 2
    assert [*map(graph_kernels, compare(network, data))] == [in_training, 2]


@pytest.mark.parametrize(("kind", "routed"), [(Coarsening, 1), (Chained, 3)])
def test_models_in_other_styles(kind, routed):
    data = batch_of()
    assert [*map(graph_kernels, compare(network_of(kind, data), data))] == [routed] * 2


class Dropping(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.body = pyg.GCN(in_channels, 8, 2, out_channels, dropout=0.3, act="tanh")

    def forward(self, x, edge_index, edge_weight, batch):
        return pyg.global_add_pool(self.body(x, edge_index, edge_weight), batch)


def test_a_seeded_fit_follows_the_same_curves_without_routes(monkeypatch):
    split = Split(train=np.arange(25), validation={"validation": np.arange(25, 36)}, test={})
    spec = FitSpec(
        key="", network=f"{__name__}:Dropping", options={}, split=split, seed=0,
        config=TrainConfig(lr=0.01, batch_size=8, epochs=3, averaging=0.2),
    )  # fmt: skip

    def curves():
        with kernel_calls() as calls:
            return next(Engine(*toy_task(), ClassScorer(2)).run([spec])).curves, graph_kernels(
                calls
            )

    fused, calls = curves()
    monkeypatch.setattr(pyg_layers, "ROUTES", {})
    plain, plain_calls = curves()
    assert calls and not plain_calls
    assert_close(fused["validation_loss"], plain["validation_loss"], rtol=1e-4, atol=0)
    assert_close(fused["train_loss"], plain["train_loss"], rtol=1e-4, atol=0)


def run(call, layer=GCN):
    """A network around the layer, after one pass, and the kernels that this called."""
    data = batch_of()
    network = network_of(Net, data, layer=layer, call=call)
    with kernel_calls() as calls:
        network(from_pyg(data))
    return network, calls


def test_the_module_is_as_before_after_a_call_and_after_an_error():
    data = batch_of()
    network = network_of(Chained, data)
    before = [set(vars(layer)) for layer in network.modules()]
    network(from_pyg(data))
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"), kernel_calls():
        network(from_pyg(data)._replace(x=data.x[:, :2]))
    assert [set(vars(layer)) for layer in network.modules()] == before


def test_wrong_arguments_get_the_layers_own_message():
    with pytest.raises(TypeError, match=r"GCNConv.forward\(\) missing"):
        run(lambda conv, data: conv(data.x))


def test_an_error_inside_a_route_is_not_retried():
    tries = []

    def broken(x):
        tries.append(x)
        raise TypeError("broken")

    with pytest.raises(TypeError, match="broken"):
        run(None, partial(pyg.GINConv, broken))
    assert len(tries) == 1


def test_a_layers_own_forward_is_kept():
    def replaced():
        conv = GCN()
        conv.forward = lambda x, edge_index: conv.lin(x)
        return conv

    network, calls = run(None, replaced)
    assert not graph_kernels(calls) and "forward" in vars(network.module.layer)


def test_other_threads_and_other_layers_are_not_routed():
    def call(conv, data):
        with ThreadPoolExecutor(1) as pool:
            elsewhere = pool.submit(conv, data.x, data.edge_index).result()
        return elsewhere + GCN()(data.x, data.edge_index)

    assert not run(call)[1]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda conv: pickle.loads(pickle.dumps(conv))])
def test_a_copy_made_during_a_call_uses_its_own_weights(clone):
    copies = []

    def call(conv, data):
        copies.append(clone(conv))
        return conv(data.x, data.edge_index)

    network, data = run(call)[0], batch_of()
    expected = network.module.layer(data.x, data.edge_index)
    network.module.layer.reset_parameters()
    assert_close(copies[0](data.x, data.edge_index), expected)


def test_a_compiled_layer_is_not_compiled_again_for_each_call():
    graphs, data = [], batch_of()

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    def compiled():
        return torch.compile(pyg.SAGEConv(CHANNELS, OUTPUTS), backend=backend)

    network = network_of(Net, data, layer=compiled)
    network(from_pyg(data))
    graphs.clear()
    network(from_pyg(data))
    assert not graphs


def test_inference_mode():
    data = batch_of()
    network = network_of(Chained, data).eval()
    with torch.inference_mode():
        out = network(from_pyg(data))
    assert_close(out, network(from_pyg(data)), rtol=1e-4, atol=1e-4)
