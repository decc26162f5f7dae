import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from torch.testing import assert_close
from torch_geometric.nn import GCNConv

from cosgnn.augment.dummy import AddDummy
from cosgnn.data.prepared import Prepared
from cosgnn.structure.compute import compute_structure
from tests.augment.helpers import edge_lists, network, prepared_batch, spec
from tests.graphs import awkward_graphs, graph_lists, pack, pack_with_attributes
from tests.training.fits import engine


def with_hub(graph, weight=1.0):
    joined = graph.copy()
    joined.add_edges_from(((v, len(graph)) for v in graph), weight=weight)
    return joined


@given(graph_lists())
def test_one_node_joins_all_and_leaves_their_statistics_alone(graphs):
    packed = pack(graphs)
    structure = compute_structure(packed)
    data = AddDummy()(Prepared(packed, structure))
    expected = pack([with_hub(graph) for graph in graphs])
    assert edge_lists(data.graphs) == edge_lists(expected)
    np.testing.assert_equal(data.graphs.node_ptr, expected.node_ptr)

    real = data.node_tables["virtual"][:, 0] == 0
    np.testing.assert_equal(np.flatnonzero(~real), expected.node_ptr[1:] - 1)
    np.testing.assert_equal(data.structure.node[real], structure.node)
    np.testing.assert_equal(data.structure.graph, structure.graph)
    np.testing.assert_equal(data.graphs.node_labels[real, 0], np.diff(packed.edge_ptr))


def test_scalers_and_vocabulary_are_those_without_it():
    on = engine(graphs=pack_with_attributes(4 * awkward_graphs()))
    plain, dummy = (on.trainer(spec(method)).model for method in ("cos-gcn", "dummy-cos-gcn"))
    assert_close(dummy.encoder.state_dict(), plain.encoder.state_dict())
    assert_close(dummy.network.node_scaler.state_dict(), plain.network.node_scaler.state_dict())


@pytest.mark.parametrize("merge", [False, True])
def test_its_edges_are_weighted_as_in_pyg(merge):
    graphs = awkward_graphs()
    model, prepare = network("dummy-gcn", num_layers=1, readout="sum"), AddDummy(0.1)
    layer, conv = model.layers[0], GCNConv(4, 8)
    conv.lin.weight.data, conv.bias.data = layer.linear.weight[0].T, layer.activation.bias
    expected = []
    for graph in graphs:
        x = torch.block_diag(
            torch.tensor(pack_with_attributes([graph]).node_attributes), torch.eye(1)
        )
        matrix = torch.tensor(nx.to_numpy_array(with_hub(graph, 0.1), dtype=np.float32))
        expected.append(conv(x, matrix.nonzero().T, matrix[matrix > 0]).relu().sum(0))
    assert_close(model.embed(prepared_batch(graphs, prepare, merge)), torch.stack(expected))
