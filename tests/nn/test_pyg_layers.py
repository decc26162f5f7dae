"""The routed layers against PyG's own, for each option and for each reason not to route."""

from functools import partial, wraps

import networkx as nx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch_geometric import nn as pyg
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.utils import dropout_edge

from cosgnn.nn.pyg import layers as pyg_layers
from tests.graphs import graph_lists
from tests.nn.pyg_oracle import CHANNELS, OUTPUTS, Net, batch_of, compare, network_of

GCN, SAGE, GRAPH, GAT = (
    partial(kind, CHANNELS, OUTPUTS)
    for kind in (pyg.GCNConv, pyg.SAGEConv, pyg.GraphConv, pyg.GATConv)
)


def gin(**options):
    return pyg.GINConv(nn.Sequential(nn.Tanh(), nn.Linear(CHANNELS, OUTPUTS)), **options)


class Doubled(pyg.GCNConv):
    def message(self, x_j, edge_weight):
        return 2 * super().message(x_j, edge_weight)


CONVS = {"gcn": GCN, "gin": gin, "sage": SAGE, "graph": GRAPH, "gat": GAT}
ROUTED = CONVS | {
    "gcn without bias": partial(GCN, bias=False),
    "gcn without loops": partial(GCN, add_self_loops=False),
    "gcn unnormalised": partial(GCN, normalize=False),
    "gcn lazy": partial(pyg.GCNConv, -1, OUTPUTS),
    "gin eps": partial(gin, eps=0.3),
    "gin trained eps": partial(gin, train_eps=True),
    "sage sum": partial(SAGE, aggr="sum"),
    "sage normalised": partial(SAGE, normalize=True),
    "sage without root": partial(SAGE, root_weight=False, bias=False),
    "sage projected": partial(SAGE, project=True),
    "graph mean": partial(GRAPH, aggr="mean", bias=False),
    "gat heads": partial(pyg.GATConv, CHANNELS, OUTPUTS // 2, heads=2),
    "gat averaged heads": partial(GAT, heads=3, concat=False),
    "gat residual": partial(GAT, residual=True),
    "gat without bias": partial(GAT, bias=False),
    "gat given no edge features": partial(GAT, edge_dim=2),
}
NOT_ROUTED = {
    "subclass": partial(Doubled, CHANNELS, OUTPUTS),
    "gcn improved": partial(GCN, improved=True),
    "gcn cached": partial(GCN, cached=True),
    "gcn mean": partial(GCN, aggr="mean"),
    "gcn decomposed": partial(GCN, decomposed_layers=2),
    "gin max": partial(gin, aggr="max"),
    "sage max": partial(SAGE, aggr="max"),
    "sage several": partial(SAGE, aggr=["mean", "sum"]),
    "graph max": partial(GRAPH, aggr="max"),
    "gat slope": partial(GAT, negative_slope=0.1),
    "gat without loops": partial(GAT, add_self_loops=False),
    "gat reversed": partial(GAT, flow="target_to_source"),
    "gat mean": partial(GAT, aggr="mean"),
    "gat bipartite": partial(pyg.GATConv, (CHANNELS, CHANNELS), OUTPUTS),
}


def routes(layer, call=None, data=None):
    """Whether a graph kernel ran in training and in prediction, once the results are equal."""
    data = data or batch_of()
    calls = compare(network_of(Net, data, layer=layer, call=call), data)
    return [bool(count["neighbour_sum"] + count["attend"]) for count in calls]


@pytest.mark.parametrize("name", ROUTED)
def test_routed_options(name):
    assert all(routes(ROUTED[name]))


@pytest.mark.parametrize("name", CONVS)
def test_each_set_of_kernels(name, device):
    graphs = [nx.lollipop_graph(3, 2), nx.empty_graph(2)]
    assert all(routes(CONVS[name], data=batch_of(graphs, device)))


@pytest.mark.parametrize("nodes", [1, 3])
@pytest.mark.parametrize("name", ROUTED)
def test_a_batch_without_edges(name, nodes):
    assert all(routes(ROUTED[name], data=batch_of([nx.empty_graph(nodes)])))


@given(graph_lists(), st.sampled_from(list(ROUTED)))
def test_any_graphs(graphs, name):
    assert all(routes(ROUTED[name], data=batch_of(graphs)))


@pytest.mark.parametrize("name", NOT_ROUTED)
def test_other_options_stay_with_pyg(name):
    assert not any(routes(NOT_ROUTED[name]))


@pytest.mark.parametrize("method", ["forward", "propagate", "message", "update"])
def test_a_patched_class_stays_with_pyg(method, monkeypatch):
    conv = GCN()
    original = getattr(pyg.GCNConv, method)
    doubled = wraps(original)(lambda *args, **kwargs: 2 * original(*args, **kwargs))
    monkeypatch.setattr(pyg.GCNConv, method, doubled)
    assert not any(routes(lambda: conv))


def test_dropout_on_attention_is_routed_only_in_prediction():
    assert routes(partial(GAT, dropout=0.5)) == [False, True]


def dropped_edges(conv, data):
    return conv(data.x, dropout_edge(data.edge_index)[0])


def edges_changed_in_place(conv, data):
    data.edge_index[1, :4] = 0
    return conv(data.x, data.edge_index)


def edges_changed_through_numpy(conv, data):
    data.edge_index.numpy()[1, :4] = 0
    return conv(data.x, data.edge_index)


def one_more_node(conv, data):
    return conv(torch.cat([data.x, data.x[:1]]), data.edge_index)[:-1]


def double_precision(conv, data):
    return conv.double()(data.x.double(), data.edge_index).float()


def autocast(conv, data):
    with torch.autocast("cpu"):
        return conv(data.x, data.edge_index).float()


def hooked_messages(conv, data):
    with conv.register_message_forward_hook(lambda conv, inputs, out: 2 * out):
        return conv(data.x, data.edge_index)


def hooked_aggregation(conv, data):
    with conv.aggr_module.register_forward_hook(lambda module, inputs, out: 2 * out):
        return conv(data.x, data.edge_index)


def global_hook(conv, data):
    with nn.modules.module.register_module_forward_hook(lambda module, inputs, out: 2 * out):
        return conv(data.x, data.edge_index)


def own_update(conv, data):
    conv.update = torch.tanh
    return conv(data.x, data.edge_index)


def own_propagate(conv, data):
    conv.propagate = lambda *args, **kwargs: 2 * type(conv).propagate(conv, *args, **kwargs)
    return conv(data.x, data.edge_index)


def explained(conv, data):
    set_masks(conv, torch.linspace(-1, 1, data.num_edges), data.edge_index)
    return conv(data.x, data.edge_index)


def checkpointed(conv, data):
    return checkpoint(conv, data.x, data.edge_index, use_reentrant=False)


def mapped(conv, data):
    return torch.vmap(lambda x: conv(x, data.edge_index))(torch.stack([data.x, -data.x]))[1]


def forward_mode(conv, data):
    with torch.autograd.forward_ad.dual_level():
        x = torch.autograd.forward_ad.make_dual(data.x, data.x.cos())
        return torch.autograd.forward_ad.unpack_dual(conv(x, data.edge_index)).tangent


@pytest.mark.filterwarnings("ignore:There is a performance drop", "ignore:.*torch.jit.script")
@pytest.mark.parametrize("name", CONVS)
@pytest.mark.parametrize(
    "call",
    [
        dropped_edges, edges_changed_in_place, one_more_node, double_precision, autocast,
        hooked_messages, hooked_aggregation, global_hook, own_update, own_propagate, explained,
        checkpointed, mapped, forward_mode, edges_changed_through_numpy,
    ],
)  # fmt: skip
def test_other_calls_stay_with_pyg(name, call):
    assert not any(routes(CONVS[name], call))


@pytest.mark.parametrize(
    ("layer", "arguments"),
    [
        (GCN, lambda data: {"edge_weight": 2 * data.edge_weight}),
        (GCN, lambda data: {"edge_weight": data.edge_weight.mul_(2)}),
        (GCN, lambda data: {"edge_weight": (w := data.edge_weight, w.data.mul_(2))[0]}),
        (GRAPH, lambda data: {"edge_weight": data.x[data.edge_index[0], 0]}),
        (GRAPH, lambda data: {"edge_weight": data.edge_weight.requires_grad_()}),
        (partial(GAT, edge_dim=CHANNELS), lambda data: {"edge_attr": data.x[data.edge_index[0]]}),
        *((conv, lambda data: {"size": (len(data.x),) * 2}) for conv in (gin, SAGE, GAT)),
        *((conv, lambda data: {"x": (data.x, None)}) for conv in (gin, SAGE, GRAPH, GAT)),
    ],
)
def test_other_arguments_stay_with_pyg(layer, arguments):
    def call(conv, data):
        return conv(**{"x": data.x, "edge_index": data.edge_index} | arguments(data))

    assert not any(routes(layer, call))


def test_a_stack_of_feature_matrices_stays_with_pyg():
    assert not any(routes(GCN, lambda conv, data: conv(data.x[None], data.edge_index)[0]))


def test_attention_weights_come_from_pyg():
    def call(conv, data):
        out, (_, attention) = conv(data.x, data.edge_index, return_attention_weights=True)
        return out * attention.max()

    assert not any(routes(GAT, call))


@pytest.mark.parametrize("layer", [GCN, GRAPH])
def test_the_batchs_own_unit_weights_are_routed(layer):
    assert all(routes(layer, lambda conv, data: conv(data.x, data.edge_index, data.edge_weight)))


def test_senders_may_differ_from_receivers():
    assert all(routes(SAGE, lambda conv, data: conv((data.x, data.x.sin()), data.edge_index)))


@pytest.mark.parametrize("name", ROUTED)
def test_an_output_may_be_changed_in_place(name):
    assert all(routes(ROUTED[name], lambda conv, data: conv(data.x, data.edge_index).relu_()))


@pytest.mark.parametrize("name", [name for name in ROUTED if "lazy" not in name])
def test_a_gradient_can_be_differentiated_again(name):
    def penalised(conv, data):
        out = conv(data.x, data.edge_index)
        inputs = [data.x, *conv.parameters()]
        slopes = torch.autograd.grad(
            out.tanh().sum(), inputs, create_graph=True, materialize_grads=True
        )
        return out + sum(slope.square().mean() for slope in slopes)

    data = batch_of([nx.lollipop_graph(4, 3), nx.empty_graph(2)])
    assert all(routes(ROUTED[name], penalised, data))


@pytest.mark.parametrize("name", CONVS)
def test_a_backward_pass_can_be_vectorised(name):
    def call(conv, data):
        out = conv(data.x, data.edge_index)
        directions = torch.stack([out, out.cos()]).detach()
        (slopes,) = torch.autograd.grad(
            out, data.x, directions, retain_graph=True, is_grads_batched=True
        )
        return out + slopes.mean((0, 2))[:, None]

    assert all(routes(CONVS[name], call))


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("kind", [nn.Linear, pyg.Linear])
@pytest.mark.parametrize(
    ("call", "products"),
    [
        (lambda layer, data: layer(data.x)[:, :OUTPUTS], 1),
        (lambda layer, data: layer(data.x.T.contiguous().T).sum(1, True).expand(-1, OUTPUTS), 1),
        (lambda layer, data: layer(data.x[None])[0, :, :OUTPUTS], 0),
    ],
)
def test_linear_layers(kind, bias, call, products):
    data = batch_of()
    network = network_of(Net, data, layer=partial(kind, CHANNELS, 32, bias), call=call)
    assert [count["linear"] for count in compare(network, data)] == [products] * 2


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("p", [0.0, 0.2, 0.9, 1.0])
def test_dropout_draws_torchs_masks(p, transposed, inplace):
    def call(dropout, data):
        x = data.x.repeat(1, 2)[:, :OUTPUTS].contiguous()
        x = x.T.contiguous().T if transposed else x
        return dropout(x) + x

    data = batch_of()
    compare(network_of(Net, data, layer=partial(nn.Dropout, p, inplace), call=call), data)


def test_dropout_stays_with_a_torch_that_draws_other_masks(monkeypatch):
    def other_mask(like, keep, generator=None):
        return torch.empty_like(like).uniform_(generator=generator).lt_(keep)

    monkeypatch.setattr(pyg_layers, "_mask", other_mask)
    monkeypatch.setattr(pyg_layers, "_masks_agree", pyg_layers._masks_agree.__wrapped__)
    test_dropout_draws_torchs_masks(0.2, transposed=False, inplace=False)
