import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from cosgnn.augment.nested import RootSubgraphs
from cosgnn.augment.preparation import balls, rooted
from cosgnn.data.dataset import Dataset
from cosgnn.data.prepared import Prepared
from cosgnn.training.device import passes
from tests.augment.helpers import edge_lists, network, prepared_batch, spec
from tests.graphs import graph_lists, pack
from tests.training.fits import engine, outcome, run


@given(graph_lists(max_nodes=12), st.integers(1, 3))
def test_subgraphs_and_marks_equal_networkx(graphs, hops):
    subgraphs, marks = [], []
    for graph in graphs:
        for root in graph:
            ball = nx.ego_graph(graph, root, hops)
            distance = nx.shortest_path_length(ball, root)
            resistance = nx.resistance_distance(ball, root) if len(ball) > 1 else {root: 0}
            for v in sorted(ball):
                nearer = sum(distance[u] < distance[v] for u in ball[v])
                marks.append((distance[v], nearer > 1, resistance[v]))
            subgraphs.append(nx.convert_node_labels_to_integers(ball, ordering="sorted"))
    data = RootSubgraphs(hops)(Prepared(pack(graphs)))
    assert edge_lists(data.graphs) == edge_lists(pack(subgraphs))
    np.testing.assert_allclose(data.node_tables["marks"], marks, atol=1e-6)


@pytest.mark.parametrize("method", ["nested-gcn", "nested-gin"])
def test_one_hop_tells_a_hexagon_from_two_triangles(method):
    graphs = [nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))]
    logits = network(method, hops=1).eval().embed(prepared_batch(graphs, RootSubgraphs(1)))
    assert (logits[0] - logits[1]).abs().max() > 1e-2


@pytest.mark.parametrize("readout", ["mean", "sum"])
def test_the_readout_is_over_the_subgraphs_means(readout):
    graph = nx.lollipop_graph(4, 3)
    batch = prepared_batch([graph], RootSubgraphs(1))
    x = torch.randn(len(batch.x), 5)
    means = torch.stack([part.mean(0) for part in x.split([1 + d for _, d in graph.degree])])
    actual = network("nested-gcn", readout=readout).read_out(x, batch)
    assert_close(actual[0], getattr(means, readout)(0))


def test_large_batches_run_eagerly_in_parts(gpu, monkeypatch):
    fit_spec = spec("nested-gcn", epochs=1, options={"dropout": 0.0})
    whole = run(fit_spec, engine(gpu))
    monkeypatch.setattr(passes, "PART_BYTES", 100_000)
    parts = run(fit_spec, engine(gpu))
    assert whole.recorded and not parts.recorded
    assert_close(outcome(parts), outcome(whole), rtol=0, atol=1e-4)


def test_hubs_are_refused_up_front_with_what_they_would_need():
    def unsupported_reason(graph):
        graphs = pack([graph])
        return rooted.unsupported_reason(
            Dataset(name="", graphs=graphs, labels=np.zeros(1), classes=("a",))
        )

    assert unsupported_reason(nx.star_graph(500)) is None
    assert "36 million nodes and need 8 GB" in unsupported_reason(nx.star_graph(6000))


def test_a_second_build_comes_from_the_cache(monkeypatch):
    graphs = pack([nx.wheel_graph(33)])
    first = rooted.rooted_subgraphs(graphs, 1)
    monkeypatch.delattr(balls, "extract")
    np.testing.assert_equal(rooted.rooted_subgraphs(graphs, 1), first)
