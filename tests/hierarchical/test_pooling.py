"""MuchGCN against its equations written out for one graph, and DiffPool against PyG's operators."""

from itertools import product

import networkx as nx
import pytest
import torch
from hypothesis import given
from torch.nn.functional import normalize, one_hot
from torch.testing import assert_close
from torch_geometric.nn import DenseGCNConv, DenseSAGEConv, dense_diff_pool

from cosgnn.errors import InputError
from cosgnn.nn.hierarchical import levels
from cosgnn.nn.hierarchical.diffpool import SAGEStep
from cosgnn.nn.hierarchical.levels import InputLevel
from cosgnn.nn.hierarchical.muchgcn import MuchGCN
from tests.graphs import awkward_graphs, graph_lists
from tests.hierarchical.models import (
    build,
    dense,
    norm_relu,
    prepared_batch,
    split,
    with_gradients,
    with_random_attributes,
)

GRAPHS = [graph for graph in awkward_graphs() if len(graph) < 20]
PACKED = with_random_attributes(GRAPHS)


def filtered(layer, xs, a):
    """The outputs of all filters, for channels `xs` joined by a[i, c]."""
    outputs = []
    for i, x in enumerate(xs):
        stack = [x]
        for linear, norm in zip(layer.linears, layer.within_norms, strict=True):
            h = stack[-1]
            stack.append(normalize(norm_relu((h + a[i, i] @ h) @ linear.weight[0], norm)))
        across = {c: x for c in range(len(xs)) if c != i}
        for linear, norm in zip(layer.linears, layer.across_norms, strict=False):
            for c, h in across.items():
                across[c] = normalize(norm_relu((h + a[i, c] @ xs[c]) @ linear.weight[0], norm))
            stack += across.values()
        for theta, bias in zip(layer.theta[i], layer.bias[i], strict=True):
            total = sum(weight * h for weight, h in zip(theta, stack, strict=True)) + bias
            hidden = (total @ layer.hidden.weight[0] + layer.hidden.bias).relu()
            outputs.append(hidden @ layer.output.weight[0] + layer.output_bias)
    return outputs


def plain_muchgcn(model, x, adjacency):
    xs, a = [x @ model.projection.weight[0]], {(0, 0): adjacency}
    readouts, entropy = [], x.new_zeros(())
    for depth, embedder in enumerate(model.embedders):
        zs = filtered(embedder, xs, a)
        readouts.append(sum(z.amax(dim=0) for z in zs))
        if depth + 1 < len(model.embedders):
            ss = [logits.softmax(dim=1) for logits in filtered(model.assigners[depth], xs, a)]
            entropy = entropy + torch.special.entr(torch.cat(ss)).sum(dim=1).mean()
            xs = [s.T @ z for s, z in zip(ss, zs, strict=True)]
            a = {
                (j, k): ss[j].T @ a[j // model.expansion, k // model.expansion] @ ss[k]
                for j, k in product(range(len(ss)), repeat=2)
            }
    return model.classifier(torch.cat(readouts)[None])[0], model.entropy_weight * entropy


def pyg_stack(stack, x, adjacency):
    outputs = []
    for step, norm in zip(stack.steps, stack.norms, strict=True):
        if isinstance(step, SAGEStep):
            conv, inputs = DenseSAGEConv(1, 1), (x, adjacency)
            weights = {
                "lin_rel.weight": step.neighbours.weight[0].T,
                "lin_root.weight": step.own.weight[0].T,
                "lin_root.bias": step.bias,
            }
        else:
            conv, inputs = DenseGCNConv(1, 1), (x, adjacency + torch.eye(len(x)), None, False)
            weights = {"lin.weight": step.linear.weight[0].T, "bias": step.bias}
        x = norm_relu(normalize(torch.func.functional_call(conv, weights, inputs)[0]), norm)
        outputs.append(x)
    return stack.output(torch.cat(outputs, dim=1))


def pyg_diffpool(model, x, adjacency):
    readouts, penalty = [], 0
    for depth, embedder in enumerate(model.embedders):
        z = pyg_stack(embedder, x, adjacency)
        readouts.append(z.amax(dim=0))
        if depth + 1 < len(model.embedders):
            logits = pyg_stack(model.assigners[depth], x, adjacency)
            (x,), (adjacency,), link, entropy = dense_diff_pool(z, adjacency, logits)
            penalty = penalty + model.link_weight * link + model.entropy_weight * entropy
    return model.classifier(torch.cat(readouts)[None])[0], penalty


DEEP = {"num_layers": 3, "assign_ratio": 0.4, "steps": 2}


@pytest.mark.parametrize(
    ("name", "options", "oracle"),
    [
        ("muchgcn-m", {}, plain_muchgcn),
        ("muchgcn-h", DEEP, plain_muchgcn),
        ("muchgcn-mh", {"assign_ratio": 0.3}, plain_muchgcn),
        ("muchgcn-mh", DEEP | {"expansion": 2}, plain_muchgcn),
        ("diffpool", DEEP, pyg_diffpool),
        ("diffpool-gcn", DEEP, pyg_diffpool),
    ],
)
def test_logits_loss_and_gradients_equal_the_dense_form(name, options, oracle, monkeypatch):
    model, batch = build(name, PACKED, **options)
    pairs = zip(split(batch.x, GRAPHS), map(dense, GRAPHS), strict=True)
    logits, penalties = map(torch.stack, zip(*(oracle(model, *p) for p in pairs), strict=True))
    expected = with_gradients(model, logits.sin().sum() + penalties.mean())
    for call_cost in (0, 10**9):  # A product for each graph, or one for all of them padded.
        monkeypatch.setattr(levels, "CALL_COST", call_cost)
        assert_close(model(batch), logits)
        loss = model.loss(batch, lambda values: values.sin().sum())
        assert_close(with_gradients(model, loss), expected, rtol=1e-6, atol=1e-6)


@given(graphs=graph_lists())
def test_pooling_keeps_the_edge_mass_between_any_two_channels(graphs):
    level = InputLevel(prepared_batch(with_random_attributes(graphs)))
    mass = torch.tensor([2.0 * graph.number_of_edges() for graph in graphs]).double()
    generator = torch.Generator().manual_seed(0)
    for shape in [(1, 2, sum(map(len, graphs)), 4), (len(graphs), 6, 4, 3)]:
        assignment = torch.randn(shape, generator=generator).double().softmax(dim=3)
        a = (level := level.coarsen(assignment, assignment)[1]).adjacency
        assert_close(a.sum(dim=(2, 4)), mass[:, None, None].expand(-1, shape[1], shape[1]))
        assert_close(a, a.permute(0, 3, 4, 1, 2))


def test_a_hard_assignment_counts_the_edges_between_clusters():
    level = InputLevel(prepared_batch(with_random_attributes([nx.barbell_graph(4, 0)])))
    assignment = one_hot(torch.arange(8) // 4).double()[None, None]
    pooled = level.coarsen(assignment, assignment)[1]
    assert pooled.adjacency.view(2, 2).tolist() == [[12, 1], [1, 12]]


def test_a_saturated_assignment_has_no_entropy():
    model, batch = build("muchgcn-h", PACKED)
    model.assigners[0].output_bias.data[0] = 1e4
    loss, gradients = with_gradients(model, model.loss(batch, lambda logits: 0 * logits.sum()))
    assert loss == 0
    assert all(gradient.isfinite().all() for gradient in gradients)


def test_sizes_follow_the_paper():
    graphs = with_random_attributes([nx.path_graph(80), nx.path_graph(3)])
    model, _ = build("muchgcn-mh", graphs, num_layers=3, assign_ratio=0.25)
    shapes = [tuple(layer.theta.shape) for layer in model.embedders]
    assert shapes == [(1, 4, 4), (4, 4, 13), (16, 4, 49)]
    assert model.clusters == [20, 5]
    capped, _ = build("diffpool", graphs, num_layers=4, assign_ratio=0.25, max_clusters=12)
    assert capped.clusters == [12, 3, 2]


@pytest.mark.parametrize(
    "options",
    [
        {"assign_ratio": 0},
        {"assign_ratio": "half"},
        {"entropy_weight": -1},
        {"max_clusters": 2.5},
        {"steps": 0},
        {"num_layers": 5},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        MuchGCN(3, **options)


def test_sizes_that_cannot_fit_are_refused_before_training():
    graphs = with_random_attributes([nx.empty_graph(6000)])
    with pytest.raises(MemoryError, match=r"6,000 clusters would need about \d+ GB"):
        build("muchgcn-mh", graphs, assign_ratio=1, max_clusters=0)


def test_a_network_without_its_sizes_says_how_to_get_them():
    with pytest.raises(InputError, match="adapt"):
        MuchGCN(3)(prepared_batch(PACKED))
