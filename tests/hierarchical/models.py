"""Small networks and batches for this family's tests."""

from pkgutil import resolve_name

import networkx as nx
import numpy as np
import torch

from bench.methods.shipped.hierarchical import METHODS
from cosgnn.data.prepared import Prepared
from cosgnn.training.device.store import DeviceStore
from tests.graphs import pack

PATHS = {method.name: method.network for method in METHODS}


def prepared_batch(graphs, preparation=None, *, merge=False):
    """All of `graphs` in double precision, with their attributes as `x`."""
    data = preparation(Prepared(graphs)) if preparation else Prepared(graphs)
    store = DeviceStore(data, torch.device("cpu"), merge=merge)
    batch = store.exact_batch(np.arange(graphs.num_graphs)).graphs
    tables = {k: t.double() if t.is_floating_point() else t for k, t in batch.tables.items()}
    return batch._replace(x=batch.x.double(), degree=batch.degree.double(), tables=tables)


def build(name, graphs, **options):
    """An adapted network whose weights and norms are all away from their start, and its batch."""
    torch.manual_seed(0)
    kind = resolve_name(PATHS[name])
    batch = prepared_batch(graphs, kind.preparation(options))
    sizes = {} if name == "dcnn" else {"hidden_channels": 6, "dropout": 0.0}
    model = kind(batch.x.shape[1], **sizes | options)
    model.adapt(batch)
    model.double()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
        model(batch)
    return model.eval(), batch


def with_random_attributes(graphs, **features):
    x = np.random.default_rng(0).standard_normal((sum(map(len, graphs)), 3), np.float32)
    return pack(graphs, node_attributes=x, **features)


def dense(graph):
    return torch.tensor(nx.to_numpy_array(graph, nodelist=sorted(graph)))


def split(x, graphs):
    return x.split([len(graph) for graph in graphs])


def norm_relu(x, norm):
    """A `NormRelu` in evaluation mode."""
    return torch.nn.functional.batch_norm(x, *norm.running[:2], *norm.affine).relu()


def with_gradients(model, value):
    weights = torch.linspace(1, 2, value.numel(), dtype=value.dtype).view(value.shape)
    parameters = list(model.parameters())
    return value, torch.autograd.grad((value * weights).sum(), parameters, materialize_grads=True)
