"""The networks that read edges, against PyG's layers and dense algebra."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.transforms import AddRandomWalkPE
from torch_geometric.utils import degree

from bench.methods import METHODS
from cosgnn.data.packing import pack_graphs
from cosgnn.data.prepared import Prepared
from cosgnn.errors import InputError
from cosgnn.nn.edges import gps
from cosgnn.structure.compute import compute_structure
from cosgnn.training.device.store import DeviceStore
from cosgnn.training.model.building import check_network, find_network
from cosgnn.training.model.inference import _in_double
from experiments.edges.peers import PeerBlocks
from tests.graphs import awkward_graphs, graph_lists, pack_with_attributes, to_pyg
from tests.nn.networks import _mlp, logits_and_gradients
from tests.training.fits import GRAPHS, engine, outcome, run, spec

WIDTH = 8
SHARED = {"hidden_channels": WIDTH, "num_layers": 3, "readout": "sum", "dropout": 0.0}
OGB = {"residual": False, "last_relu": False, "head": "linear"}
PLUS = {"feed_forward": True, "walk_steps": 5}
FORMS = [
    ("gine", OGB | {"inner_ratio": 2, "train_eps": True}),
    ("gine", PLUS),
    ("gine-vn", OGB),
    ("gine-vn", {"readout": "mean"}),
    ("cos-gine", PLUS | {"scaling": "raw"}),
    ("gcne", OGB),
    ("gatedgcn", PLUS),
    ("gatedgcn", {"residual": False}),
    ("pna", {"readout": "max"}),
    ("gps", {"walk_steps": 5}),
    ("dmpnn", {}),
]


def with_edge_features(graphs):
    """They follow the degrees, so that twins remain, and differ between an edge's directions."""
    degrees = np.diff(graphs.edge_ptr)
    source, target = np.repeat(degrees, degrees), degrees[graphs.neighbours]
    values = np.stack([np.sin(source + 2.0 * target), np.cos(source * 1.0)], axis=1)
    return replace(graphs, edge_attributes=values.astype(np.float32))


def chorded_ring():
    """All of its nodes are twins, and two kinds of edge join that one class to itself."""
    ring = np.array([(i, (i + step) % 6) for step in (1, 3) for i in range(6)])
    features = np.float32([[1, 0]] * 6 + [[0, 2]] * 6)
    nodes = np.ones((6, 3), np.float32)
    return pack_graphs([6], ring, node_attributes=nodes, edge_attributes=features)[0]


def as_pyg(graphs, steps):
    data = to_pyg(graphs, dtype=torch.float64)
    if graphs.edge_attributes.shape[1]:
        data.edge_attr = torch.tensor(graphs.edge_attributes).double()
    if steps:
        data.random_walk_pe = AddRandomWalkPE(steps)(data).random_walk_pe.double()
    return data


def build(method, graphs, options):
    torch.manual_seed(0)
    sizes = {"out_channels": 3, "edge_in_channels": graphs.edge_attributes.shape[1]}
    model = find_network(METHODS[method].network)(3, **sizes, **SHARED | options).double()
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model


def stored_batch(model, graphs, options, device="cpu"):
    """Merged and padded, as in a sweep."""
    data = model.preparation(options)(Prepared(graphs, compute_structure(graphs)))
    store = DeviceStore(data, torch.device(device), merge=True)
    return store.exact_batch(np.arange(graphs.num_graphs + 1), padding=7).graphs


def oracle_logits(method, ours, data, options):
    if method == "dmpnn":
        return dense_dmpnn(ours, data)
    degrees = degree(data.edge_index[0], data.num_nodes, torch.long).bincount()
    theirs = PeerBlocks(method, 3, data.num_edge_features, 3, degrees, SHARED | options).double()
    if method == "pna":
        ours.fit_scalers(data)
    weights, known = dict(translate(method, ours)), dict(theirs.named_parameters())
    # Ours has no bias where a norm, or another bias, would follow.
    assert all(name.endswith("bias") for name in known.keys() - weights.keys())
    zeros = {name: torch.zeros_like(value) for name, value in known.items()}
    assert weights.keys() <= known.keys()
    return torch.func.functional_call(theirs, zeros | weights, (data,))


def dense_dmpnn(ours, data):
    source, target = data.edge_index
    feeds = ((source[:, None] == target) & (target[:, None] != source)).double()
    start = data.x[source] @ ours.node_input.weight[0]
    if ours.edge_input:
        start = start + data.edge_attr @ ours.edge_input.weight[0]
    h = start.relu()
    for _ in range(2):
        h = (start + feeds @ h @ ours.hidden.weight[0]).relu()
    received = (torch.arange(data.num_nodes)[:, None] == target).double() @ h
    x = (torch.cat([data.x, received], 1) @ ours.output.weight[0] + ours.output.bias).relu()
    x = (torch.arange(data.num_graphs)[:, None] == data.batch).double() @ x / 100
    hidden, last = ours.classifier
    return last((x @ hidden.weight[0] + hidden.bias).relu())


def translate(method, ours):
    """Our parameters under the peer's names."""
    yield "inputs.0.weight", ours.node_input.weight[0].T
    if isinstance(ours.classifier, torch.nn.Linear):
        yield from ours.classifier.named_parameters("classifier")
    else:
        yield from _mlp("classifier", ours.classifier[:2])
        yield from ours.classifier[2].named_parameters("classifier.4")
    if ours.walk_input:
        yield "walks.weight", ours.walk_input.weight[0].T
    if method == "gatedgcn":
        yield "edges.weight", ours.edge_input.weight[0].T
    if method == "cos-gine":
        yield "inputs.1.weight", ours.statistics_input.weight[0].T
        yield from _mlp("learned_mlp", ours.learned_mlp)
        yield from _mlp("statistics_mlp", ours.statistics_mlp)
    if method == "gine-vn":
        yield "start", ours.virtual_start
    for depth, own in enumerate(ours.virtual_layers):
        parts = {"0": own.first, "1": own.first_norm, "3": own.second, "4": own.second_norm}
        yield from named(f"virtual.{depth}", parts)
    for stream in range(ours.streams):
        for depth, block in enumerate(ours.layers):
            name, which = f"streams.{stream}.{depth}", (stream, ours.streams)
            yield from translate_block(method, name, block, which)


def translate_block(method, name, block, which):
    conv, ffn = block.conv, block.feed_forward
    if method == "gps":
        parts = {"norm1.module": block.conv_norm, "norm2.module": block.attention_norm}
        parts |= {"mlp.0": ffn.first, "mlp.3": ffn.second, "norm3.module": ffn.norm}
        yield from named(name := f"{name}.conv", parts | {"attn.out_proj": block.attention.out})
        yield f"{name}.attn.in_proj_weight", block.attention.into.weight[0].T
    else:
        parts = {"norm": block.norm, "edge_norm": getattr(conv, "edge_norm", None)}
        if ffn:
            parts |= {"feed_forward.0": ffn.first, "feed_forward.2": ffn.second}
            parts |= {"middle_norm": block.middle_norm, "last_norm": ffn.norm}
        yield from named(name, parts, which)
    name = f"{name}.conv"
    if method == "gatedgcn":
        yield from named(name, {letter: getattr(conv, letter) for letter in "abcde"})
        yield f"{name}.d.bias", conv.bias
    elif method == "gcne":
        yield from named(name, {"linear": conv.linear, "edge": conv.edge})
        yield from {f"{name}.linear.bias": conv.bias, f"{name}.root": conv.root}.items()
    elif method == "pna":
        identity = torch.eye(WIDTH, dtype=torch.float64)
        ends = [conv.near.weight[0], conv.far.weight[0], *[identity] * bool(conv.edge)]
        yield f"{name}.pre_nns.0.0.weight", torch.cat(ends).T
        yield (
            f"{name}.post_nns.0.0.weight",
            torch.cat([m.weight[0] for m in (conv.own, *conv.scaled)]).T,
        )
        yield f"{name}.lin.weight", identity
        yield from named(name, {"edge_encoder": conv.edge})
    else:
        yield from named(name, {"nn.0": conv.first, "nn.1": conv.norm, "nn.3": conv.second}, which)
        if conv.edge:
            yield f"{name}.lin.weight", conv.edge.weight[0].chunk(which[1], 1)[which[0]].T
        if conv.eps is not None:
            yield f"{name}.eps", conv.eps


def named(prefix, modules, which=(0, 1)):
    stream, streams = which
    for name, module in modules.items():
        if hasattr(module, "affine"):
            scale, shift = module.affine.chunk(streams, 1)[stream]
            yield from {f"{prefix}.{name}.weight": scale, f"{prefix}.{name}.bias": shift}.items()
        elif module:
            yield f"{prefix}.{name}.weight", module.weight[stream].T
            if hasattr(module, "bias"):
                yield f"{prefix}.{name}.bias", module.bias.chunk(streams)[stream]


def assert_equals_oracle(method, options, graphs):
    model, data = build(method, graphs, options), as_pyg(graphs, options.get("walk_steps"))
    expected = logits_and_gradients(model, oracle_logits(method, model, data, options))
    # PNAConv keeps delta in single precision, and so do the stored encodings and statistics.
    assert_close(logits_and_gradients(model, model(data)), expected, rtol=1e-5, atol=1e-5)
    batch = _in_double(stored_batch(model, graphs, options))
    assert_close(logits_and_gradients(model, model(batch)[:-1]), expected, rtol=1e-4, atol=1e-4)
    return batch


@pytest.mark.filterwarnings("ignore:Initializing zero-element")
@pytest.mark.parametrize("has_features", [True, False])
@pytest.mark.parametrize(("method", "options"), FORMS)
def test_outputs_and_gradients_equal_the_oracles(method, options, has_features):
    graphs = pack_with_attributes(awkward_graphs())
    if has_features:
        graphs = with_edge_features(graphs).followed_by(chorded_ring())
    batch = assert_equals_oracle(method, options, graphs)
    assert len(batch.x) < graphs.num_nodes / 2


@settings(max_examples=15)
@given(graphs=graph_lists(), seed=st.integers(0, 99))
def test_merged_edges_with_any_labels_equal_dense_algebra(graphs, seed):
    graphs = pack_with_attributes([*graphs, nx.cycle_graph(4)])
    marks = np.random.default_rng(seed).random((len(graphs.neighbours), 1)) < 0.15
    assert_equals_oracle("dmpnn", {}, replace(graphs, edge_attributes=np.float32(marks)))


def test_attention_does_not_depend_on_how_graphs_are_grouped(monkeypatch):
    monkeypatch.setattr(gps, "MAX_WASTED_PAIRS", 0)
    batch = assert_equals_oracle("gps", {}, pack_with_attributes(awkward_graphs()))
    assert len(gps._group_by_size(batch).rows) > 2


@pytest.mark.parametrize("device", ["triton", "plain"], indirect=True)
@pytest.mark.parametrize("method", ["gine", "gatedgcn", "pna", "dmpnn"])
def test_the_cuda_kernels_equal_the_oracles_in_whole_models(device, method):
    graphs = pack_with_attributes([nx.star_graph(5), nx.lollipop_graph(3, 2), nx.empty_graph(2)])
    graphs = with_edge_features(graphs).followed_by(chorded_ring())
    model = build(method, graphs, {})
    expected = logits_and_gradients(model, oracle_logits(method, model, as_pyg(graphs, 0), {}))
    batch = stored_batch(model.to(device, torch.float32), graphs, {}, device)
    for got, wanted in zip(logits_and_gradients(model, model(batch)[:-1]), expected, strict=True):
        assert_close(got.double(), wanted, rtol=0, atol=2e-3 * wanted.abs().max().item() + 1e-4)


@pytest.mark.parametrize("node_dropout", [0.0, 0.3])
@pytest.mark.parametrize("method", ["gine-vn", "cos-gine", "gcne", "gatedgcn", "pna", "dmpnn"])
def test_replayed_steps_equal_eager_ones(method, node_dropout, monkeypatch):
    fit = spec(METHODS[method].network, options={"node_dropout": node_dropout})
    on = engine(graphs=with_edge_features(GRAPHS))
    replayed = run(fit, on)
    assert replayed.recorded
    (store,) = on._stores.values()
    assert (store.value.spare_row == GRAPHS.num_nodes) == bool(node_dropout)
    monkeypatch.setattr(
        "cosgnn.training.device.streams.record", lambda step, _: step() or "refused"
    )
    eager = run(fit, engine(graphs=with_edge_features(GRAPHS)))
    assert not eager.recorded and outcome(eager) == outcome(replayed)


def test_one_way_and_repeated_edges_give_the_clean_result():
    model, x = build("gine", chorded_ring(), {}), torch.arange(9.0).view(3, 3)
    a, b, c = torch.tensor([[1.0, 2], [3, -1], [9, 9]])
    clean = Data(x, torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), torch.stack([a, a, b, b]))
    untidy = Data(x, torch.tensor([[2, 2, 0, 0], [2, 1, 1, 1]]), torch.stack([c, b, a, c]))
    assert_close(model(untidy), model(clean))


@pytest.mark.parametrize(
    ("options", "fields", "message"),
    [
        ({}, {}, "has 0 columns, and edge_in_channels is 2"),
        ({}, {"edge_attr": torch.ones(3, 2)}, "3 rows for 1 edges"),
        ({"walk_steps": 4}, {"edge_attr": torch.ones(1, 2)}, "AddRandomWalkPE"),
    ],
)
def test_unusable_input_is_explained(options, fields, message):
    with pytest.raises(InputError, match=message):
        build("gine", chorded_ring(), options)(
            Data(torch.ones(2, 3), torch.tensor([[0], [1]]), **fields)
        )


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("gps", {"heads": 3}, "must divide"),
        ("gps", {"residual": False}, "cannot be turned off"),
        ("gine-vn", {"virtual_node": "yes"}, "true or false"),
        ("cos-gine", {"heads": 2}, "Choose from: .*walk_steps.*inner_ratio.*scaling"),
    ],
)
def test_bad_options_are_explained(method, options, message):
    with pytest.raises(InputError, match=message):
        check_network(METHODS[method].network, options)
