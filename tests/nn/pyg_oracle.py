"""Runs a plain PyG module through `PyGAdapter`, and a copy of it through PyG alone."""

import copy
from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest import mock

import torch
from torch import nn
from torch.testing import assert_close
from torch_geometric.nn import global_add_pool

from cosgnn import ops
from cosgnn.nn.batch import from_pyg
from cosgnn.nn.pyg import layers as pyg_layers
from cosgnn.nn.pyg.adapter import as_network
from tests.graphs import awkward_graphs, pack_with_attributes, to_pyg

CHANNELS, OUTPUTS = 3, 4


class Net(nn.Module):
    """One layer, which `call` applies to the batch, and a readout that weighs each node anew."""

    def __init__(self, in_channels, out_channels, layer, call=None):
        super().__init__()
        self.layer = layer()
        self.call = call or (lambda layer, data: layer(data.x, data.edge_index))

    def forward(self, data, edge_weight):
        x = self.call(self.layer, data)
        weight = torch.arange(x.numel(), device=x.device).cos().view_as(x)
        return global_add_pool(x * weight, data.batch)


def batch_of(graphs=None, device="cpu"):
    data = to_pyg(pack_with_attributes(graphs or awkward_graphs()))
    data.x = torch.randn(data.x.shape, generator=torch.manual_seed(0))
    return data.to(device)


def network_of(kind, data, **options):
    """Biases start at zero, which would hide their absence, so every weight is drawn afresh."""
    torch.manual_seed(0)
    network = as_network(kind)(CHANNELS, OUTPUTS, **options)
    network.fit_scalers(from_pyg(data))
    for parameter in network.parameters():
        nn.init.normal_(parameter, std=0.5)
    return network.to(data.x.device)


@contextmanager
def kernel_calls():
    """Counts the operations that are called, with every route open to inputs of any size."""
    calls = Counter()

    def counted(name, function):
        return lambda *args, **kwargs: calls.update([name]) or function(*args, **kwargs)

    with ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        undo.enter_context(mock.patch.object(pyg_layers, "MIN_PRODUCT", 0))
        undo.enter_context(mock.patch.object(pyg_layers, "MIN_MASK", 0))
        for name in ("neighbour_sum", "attend", "linear"):
            undo.enter_context(mock.patch.object(ops, name, counted(name, getattr(ops, name))))
        yield calls


def compare(network, data):
    """Assert equal results in training and in prediction; return each mode's forward calls."""
    oracle, calls = copy.deepcopy(network.module), {}

    def fused(x):
        with kernel_calls() as calls[network.training]:
            return network(from_pyg(data)._replace(x=x))

    def plain(x):
        own = data.clone().update({"x": x, "edge_weight": x.new_ones(data.num_edges)})
        names = network.inputs.items()
        return oracle(
            **{name: own if meaning == "data" else own[meaning] for name, meaning in names}
        )

    for training in (True, False):
        network.train(training)
        oracle.train(training)
        ours, theirs = _results(fused, network.module, data), _results(plain, oracle, data)
        assert_close(ours, theirs, rtol=1e-4, atol=1e-4 * _scale(theirs["gradients"]))
    return calls[True], calls[False]


def _results(run, module, data):
    torch.manual_seed(1)
    x = data.x.clone().requires_grad_()
    out = run(x)
    weight = torch.arange(1, out.numel() + 1, device=out.device).sin().view_as(out)
    gradients = torch.autograd.grad(out, [x, *module.parameters()], weight, materialize_grads=True)
    state = {"state": module.state_dict(), "next random number": torch.rand(1)}
    return {"output": out, "gradients": gradients} | state


def _scale(gradients):
    """Sums that cancel, such as a bias's gradient before a norm, err by their terms' rounding."""
    return max(1.0, *(float(gradient.abs().max()) / 100 for gradient in gradients))
