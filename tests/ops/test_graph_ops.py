import networkx as nx
import pytest
import torch
from hypothesis import given, settings
from torch.nn.functional import leaky_relu

from cosgnn import ops
from tests.graphs import awkward_graphs, graph_lists
from tests.ops.compare import assert_same_function, randn


def weighted(graphs, device):
    """A symmetric pattern with unequal weights in the two directions: dense and as ours."""
    pattern = torch.tensor(nx.to_numpy_array(nx.disjoint_union_all(graphs)))
    dense = (pattern * (randn(*pattern.shape).abs() + 0.5)).float().double()
    row, column = dense.nonzero().T
    stop = pattern.sum(1).cumsum(0).long()
    parts = (stop - pattern.sum(1).long(), stop, (column - row).int())
    weights = (dense[row, column].float(), dense[column, row].float())
    return dense, ops.Adjacency(*(part.to(device) for part in (*parts, *weights)))


@pytest.mark.parametrize(
    ("channels", "scaled", "self_loops", "cross_streams"),
    [
        (1, False, False, False),
        (70, True, True, False),
        (10, True, True, True),
        (6, False, False, True),
    ],
)
def test_neighbour_sum_equals_dense_product(device, channels, scaled, self_loops, cross_streams):
    dense, adjacency = weighted([*awkward_graphs(), nx.complete_bipartite_graph(3, 20)], device)
    rows = len(dense)
    before, after = (randn(rows, seed=s) if scaled else torch.ones(rows) for s in (2, 3))
    factors = {"before": before.to(device), "after": after.to(device)} if scaled else {}

    def oracle(x):
        x = before[:, None] * x
        total = dense @ x + self_loops * x + cross_streams * x.roll(channels // 2, 1)
        return after[:, None] * total

    def ours(x):
        loops = {"self_loops": self_loops, "cross_streams": cross_streams}
        return ops.neighbour_sum(x, adjacency, **factors, **loops)

    assert_same_function(ours, oracle, randn(rows, channels), device=device)


@settings(max_examples=10)
@given(graphs=graph_lists())
def test_neighbour_sum_on_any_graphs(device, graphs):
    dense, adjacency = weighted(graphs, device)
    x = randn(len(dense), 3)
    assert_same_function(lambda x: ops.neighbour_sum(x, adjacency), dense.mm, x, device=device)


@pytest.mark.parametrize(("spread", "cross_streams"), [(1, False), (100, False), (1, True)])
def test_attention_equals_dense_softmax(device, spread, cross_streams):
    dense, adjacency = weighted([nx.star_graph(18), nx.empty_graph(1), nx.cycle_graph(3)], device)
    log_count = (dense + torch.eye(len(dense))).log()[:, :, None]

    def oracle(x, scores):
        logits = leaky_relu(scores[:, None, :, 0] + scores[None, :, :, 1], 0.2) + log_count
        values = x.expand(len(x), *x.shape)
        if cross_streams:
            across = leaky_relu(scores[:, :, 0] + scores[:, :, 1].flip(1), 0.2)
            logits = torch.cat([logits, across[:, None]], dim=1)
            values = torch.cat([values, x.flip(1)[:, None]], dim=1)
        return torch.einsum("ijh,ijhc->ihc", logits.softmax(dim=1), values)

    def ours(x, scores):
        return ops.attend(x, scores, adjacency, cross_streams=cross_streams)

    inputs = randn(len(dense), 2, 3), spread * randn(len(dense), 2, 2, seed=2)
    assert_same_function(ours, oracle, *inputs, device=device)


def test_spreading_equals_indexing(device):
    graph, weight = torch.tensor([0, 0, 2, 2, 2, 3]), torch.tensor([1.0, 0, 2, 1, 1, 0])
    segments = ops.Segments(*(t.to(device) for t in (torch.tensor([0, 2, 2, 5]), graph, weight)))

    def oracle(x):
        return weight[:, None] * x[graph.clamp(max=2)]

    assert_same_function(lambda x: ops.spread(x, segments), oracle, randn(3, 2), device=device)


@pytest.mark.parametrize("readout", ops.READOUTS)
@pytest.mark.parametrize("largest", [75, 700])
def test_pooling_equals_pooling_of_repeated_rows(device, readout, largest):
    sizes, padding = torch.tensor([3, 0, 1, largest, 0]), 5
    graph = torch.repeat_interleave(torch.cat([sizes, torch.tensor([padding])]))
    weight = (torch.arange(len(graph)) % 3 + 1) * (graph < len(sizes))
    ptr = torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])
    segments = ops.Segments(ptr.to(device), graph.to(device), weight.float().to(device))
    reduce = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}[readout]

    def oracle(x):
        nodes, owner = x.repeat_interleave(weight, 0), graph.repeat_interleave(weight)
        empty = x.new_zeros(x.shape[1])
        return torch.stack(
            [reduce(nodes[owner == g], 0) if n else empty for g, n in enumerate(sizes)]
        )

    # Rounded, so that maxima tie, and shifted, so that some are negative.
    x = randn(len(graph), 67).round() - 1
    assert_same_function(lambda x: ops.pool(x, segments, readout), oracle, x, device=device)


def test_strided_inputs_count_as_their_values(device):
    dense, adjacency = weighted(awkward_graphs(), device)
    table = randn(len(dense), 3, seed=2)
    before, _, after = table.to(device).T
    assert_same_function(
        lambda x: ops.bias_relu(
            ops.neighbour_sum(x.T, adjacency, before=before, after=after), x[:, 0]
        ),
        lambda x: (table[:, 2:] * (dense @ (table[:, :1] * x.T)) + x[:, 0]).relu(),
        randn(5, len(dense)),
        device=device,
    )
