"""Networks and batches for the tests of the add-ons."""

import networkx as nx
import numpy as np
import torch

from bench.methods import METHODS
from cosgnn.data.prepared import Prepared
from cosgnn.nn.batch import from_pyg
from cosgnn.structure.compute import compute_structure
from cosgnn.training.device.store import DeviceStore
from cosgnn.training.model.building import find_network
from tests.graphs import pack_with_attributes, to_pyg
from tests.training import fits


def network(method, **options):
    """For three input columns and two classes, with no parameter left at 0 or 1."""
    torch.manual_seed(0)
    model = find_network(METHODS[method].network)(3, 8, 2, **{"dropout": 0.0, **options})
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model


def spec(method, **settings):
    return fits.spec(METHODS[method].network, **settings)


def batch_of(graphs):
    """In double precision."""
    return from_pyg(to_pyg(pack_with_attributes(graphs), dtype=torch.float64), torch.float64)


def prepared_batch(graphs, prepare, merge=False):
    packed = pack_with_attributes(graphs)
    data = prepare(Prepared(packed, compute_structure(packed)))
    store = DeviceStore(data, torch.device("cpu"), merge=merge)
    return store.exact_batch(np.arange(len(graphs))).graphs


def dense_adjacency(graphs):
    return torch.tensor(nx.to_numpy_array(nx.disjoint_union_all(graphs)))


def edge_lists(packed):
    """Each node's neighbours, as stored."""
    return [part.tolist() for part in np.split(packed.neighbours, packed.edge_ptr[1:-1])]
