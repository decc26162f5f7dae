import math
from fractions import Fraction

import networkx as nx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.data import Data

from cosgnn.augment.mvpool import best_rows
from cosgnn.nn.batch import from_pyg
from tests.augment.helpers import batch_of, dense_adjacency, network
from tests.graphs import graph_lists
from tests.nn.networks import logits_and_gradients

GRAPHS = [
    nx.gnm_random_graph(12, 24, seed=1),
    nx.empty_graph(1),
    nx.gnm_random_graph(9, 12, seed=2),
]


def dense_score(module, x, adjacency):
    degree = adjacency.sum(1)
    factor = torch.where(degree > 0, degree.rsqrt(), 0)
    normalised = factor[:, None] * adjacency * factor
    p, w = module.directions.T
    rank = seed = normalised @ x @ w + module.rank_bias
    for _ in range(10):
        rank = 0.9 * normalised @ rank + 0.1 * seed
    a, b = module.degree_map
    views = torch.stack([a * (degree + 1e-16).log() + b, x @ p / p.norm(), rank], 1).sigmoid()
    views = views / views.amax(0).clamp(min=1e-18)
    weights = (views @ module.attention[0] + module.attention_bias).sigmoid().softmax(1)
    return (weights * views).sum(1).sigmoid()


def pooled_alone(model, x, adjacency):
    """One graph, whose removed nodes are really taken out."""
    pooled = []
    for layer, module in zip(model.layers, model.scores, strict=True):
        graph = Data(x=adjacency, edge_index=adjacency.nonzero().T)
        x = layer(x, from_pyg(graph, torch.float64))
        score = dense_score(module, x[:, :8], adjacency)
        kept = score.topk(math.ceil(0.7 * len(x))).indices
        x, adjacency = x[kept] * score[kept, None], adjacency[kept][:, kept]
        pooled.append(x.amax(0) if model.readout == "max" else x.mean(0))
    return torch.cat(pooled)


@pytest.mark.parametrize(
    ("backbone", "readout"),
    [("gcn", "max"), ("gin", "mean"), ("sage", "mean"), ("gat", "mean"), ("cos-gcn", "max"),
     ("cos-gin", "mean"), ("cos-sage", "max"), ("cos-gat", "mean")],
)  # fmt: skip
def test_a_batch_equals_dense_pooling_of_each_graph_alone(backbone, readout):
    model = network(f"mvpool-{backbone}", readout=readout, pool_ratio=0.7).double().eval()
    batch, sizes = batch_of(GRAPHS), [len(graph) for graph in GRAPHS]
    columns = {"cos-gin": 16}.get(backbone, 10 if "cos" in backbone else 3)
    x = torch.randn(sum(sizes), columns, dtype=torch.float64)

    def as_input(rows):
        return rows.split([3, 7], dim=1) if columns == 10 else rows

    expected = torch.stack(
        [
            pooled_alone(model, as_input(rows), dense_adjacency([graph]))
            for rows, graph in zip(x.split(sizes), GRAPHS, strict=True)
        ]
    )
    actual = model.pool_layers(model.layers, as_input(x), batch)
    used = torch.nn.ModuleList([model.layers, model.scores])
    assert_close(logits_and_gradients(used, actual), logits_and_gradients(used, expected))


@given(graph_lists(max_nodes=30), st.integers(1, 10))
def test_kept_counts_are_exact_even_when_all_nodes_tie(graphs, tenths):
    batch, sizes = batch_of(graphs), [len(graph) for graph in graphs]
    counts = sizes
    for _ in range(2):
        present = best_rows(torch.full_like(batch.degree, 0.6), batch.segments, tenths / 10)
        batch = batch.induced(present)
        counts = [math.ceil(Fraction(tenths, 10) * count) for count in counts]
        assert [part.sum() for part in present.split(sizes)] == counts


@pytest.mark.parametrize("backbone", ["gcn", "sage", "gat"])
def test_removed_rows_do_not_disturb_batch_norm_in_single_precision(backbone):
    graph = nx.complement(nx.path_graph(40))
    layer = network(f"mvpool-{backbone}", norm=True).layers[1]
    x, present = torch.randn(40, 8), (torch.arange(40) % 4 > 0).float()
    edges = dense_adjacency([graph])
    whole = from_pyg(Data(x=x, edge_index=edges.nonzero().T))
    kept = present.bool()
    smaller = from_pyg(Data(x=x[kept], edge_index=edges[kept][:, kept].nonzero().T))
    actual = layer(x * present[:, None], whole.induced(present))[kept]
    assert_close(actual, layer(x[kept], smaller), rtol=0, atol=1e-3)
