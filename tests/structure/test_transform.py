import networkx as nx
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, Data, HeteroData

import cosgnn
from cosgnn.errors import InputError
from tests.structure.oracle import networkx_statistics


def as_data(network):
    return Data(edge_index=torch.tensor(list(network.edges)).T, num_nodes=len(network))


def test_untidy_edges_get_the_statistics_of_the_simple_graph():
    network = nx.karate_club_graph()
    network.add_node(34)
    data = as_data(network)
    data.edge_index = torch.cat([data.edge_index, torch.tensor([[0, 0, 5], [1, 1, 5]])], dim=1)
    result = cosgnn.AddStructure()(data)
    node, graph = networkx_statistics(network)
    assert_close(result.node_stats, torch.tensor(node).float())
    assert_close(result.graph_stats, torch.tensor(graph[None]).float())
    assert result.edge_index is data.edge_index
    assert "node_stats" not in data


def test_transforming_and_batching_commute():
    transform = cosgnn.AddStructure()
    graphs = [as_data(nx.wheel_graph(size)) for size in (4, 9, 6)]
    before = Batch.from_data_list([transform(graph) for graph in graphs])
    after = transform(Batch.from_data_list(graphs))
    assert before.graph_stats.shape == (3, 6)
    assert torch.equal(before.node_stats, after.node_stats)
    assert torch.equal(before.graph_stats, after.graph_stats)


def test_graph_without_edges_and_without_cliques():
    result = cosgnn.AddStructure(cliques=False)(Data(x=torch.ones(2, 3)))
    assert (result.node_stats.tolist(), result.graph_stats.tolist()) == ([[0] * 5] * 2, [[0] * 5])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Data(edge_index=torch.tensor([[0], [2]]), num_nodes=2), "nodes 0 to 2, but"),
        (Data(edge_index=torch.tensor([[0], [-1]]), num_nodes=2), "nodes -1 to 0, but"),
        (Data(edge_index=torch.zeros(3, 2).long(), num_nodes=2), r"must be \[2, edges\]"),
        (Data(adj_t=torch.eye(2).to_sparse(), num_nodes=2), "before ToSparseTensor"),
        (HeteroData(), "homogeneous"),
    ],
)
def test_bad_graphs_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        cosgnn.AddStructure()(data)
