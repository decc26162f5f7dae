import networkx as nx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

import cosgnn
from cosgnn.errors import InputError
from cosgnn.training.model.building import check_network
from tests.graphs import awkward_graphs, graph_lists, pack_with_attributes, to_pyg, toy_task
from tests.nn.networks import PATHS, network


def batch_of(graphs):
    return to_pyg(pack_with_attributes(graphs), dtype=torch.float64)


@pytest.mark.parametrize("method", PATHS)
@settings(max_examples=10)
@given(graphs=graph_lists(), random=st.randoms(use_true_random=False))
def test_node_order_changes_nothing(method, graphs, random):
    shuffled = [
        nx.relabel_nodes(g, dict(enumerate(random.sample(list(g), len(g))))) for g in graphs
    ]
    model = network(method).double()
    assert_close(model(batch_of(shuffled)), model(batch_of(graphs)))


@pytest.mark.parametrize("method", PATHS)
def test_batch_mates_change_nothing_in_evaluation(method):
    model = network(method, dropout=0.5, **{} if "gin" in method else {"norm": True}).double()
    data = batch_of(awkward_graphs())
    model(data)
    model.eval()
    assert_close(torch.cat([model(graph) for graph in data.to_data_list()]), model(data))


@pytest.mark.parametrize(
    ("method", "separates"), [("cos-gin", True), ("cos-gcn", True), ("gin", False)]
)
def test_rook_against_shrikhande(method, separates):
    def torus(steps):
        edges = [
            (4 * a + b, 4 * ((a + da) % 4) + (b + db) % 4)
            for a in range(4)
            for b in range(4)
            for da, db in steps
        ]
        return nx.Graph(edges)

    rook, shrikhande = torus([(0, 1), (0, 2), (1, 0), (2, 0)]), torus([(0, 1), (1, 0), (1, 1)])
    assert nx.is_strongly_regular(rook) and nx.is_strongly_regular(shrikhande)
    logits = network(method, width=32).double().eval()(batch_of([rook, shrikhande]))
    gap = (logits[0] - logits[1]).abs().max()
    assert gap > 1e-4 if separates else gap < 1e-12


def test_untidy_edges_give_the_clean_result():
    x, model = torch.arange(12.0).view(4, 3), network("gcn")
    clean = Data(x=x, edge_index=torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]))
    untidy = Data(x=x, edge_index=torch.tensor([[2, 0, 0, 3], [1, 1, 1, 3]]))
    assert_close(model(untidy), model(clean))


@pytest.mark.parametrize("model_class", [cosgnn.CoSGIN, cosgnn.CoSGCN])
def test_cos_models_learn_in_a_plain_pyg_loop(model_class):
    packed, labels = toy_task()
    graphs = [
        cosgnn.AddStructure()(Data(x=graph.x, edge_index=graph.edge_index, y=int(label)))
        for graph, label in zip(
            to_pyg(packed, packed.node_labels).to_data_list(), labels, strict=True
        )
    ]
    everything = Batch.from_data_list(graphs)
    torch.manual_seed(0)
    model = model_class(1, 16, 2)
    model.fit_scalers(everything)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(15):
        for batch in DataLoader(graphs, batch_size=12, shuffle=True):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(batch), batch.y).backward()
            optimiser.step()
    assert (model.eval()(everything).argmax(1) == everything.y).float().mean() > 0.9


@pytest.mark.parametrize(
    ("method", "data", "message"),
    [
        ("cos-gin", Data(x=torch.ones(2, 3)), "AddStructure"),
        ("gin", Data(num_nodes=2), "no node features"),
        ("gin", Data(x=torch.ones(2, 3), edge_index=torch.tensor([[0], [2]])), "outside 0 to 1"),
        ("gin", Data(x=torch.ones(2, 5)), "built for 3"),
    ],
)
def test_unusable_input_is_explained(method, data, message):
    with pytest.raises(InputError, match=message):
        network(method)(data)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("gin", {"norm": True}, "no option 'norm'"),
        ("gcn", {"norm": "yes"}, "norm must be"),
        ("gat", {"heads": 3}, "must divide"),
        ("cos-gin", {"readout": "median"}, "mean, max, sum"),
        ("cos-gcn", {"hidden_channels": 0}, "at least 1"),
        ("sage", {"dropout": 1}, "below 1"),
    ],
)
def test_bad_options_are_explained(method, options, message):
    with pytest.raises(InputError, match=message):
        check_network(PATHS[method], options)
