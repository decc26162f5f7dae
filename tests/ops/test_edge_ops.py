import networkx as nx
import numpy as np
import pytest
import torch

from cosgnn import ops
from cosgnn.data.prepared import Prepared
from cosgnn.training.device.store import DeviceStore
from tests.graphs import pack
from tests.ops.compare import assert_same_function, randn

GRAPHS = [nx.star_graph(4), nx.empty_graph(2), nx.gnp_random_graph(20, 0.2, seed=1)]


@pytest.fixture
def batch(device):
    """With twins, and with padding after the last node and edge."""
    store = DeviceStore(Prepared(pack(GRAPHS), edge_rows=True), device, merge=True)
    batch = store.exact_batch(np.array([2, 0, 1]), padding=5).graphs
    assert batch.edge_rows.multiplicity.max() == 4
    return batch


def on_host(edges):
    return ops.EdgeRows(*(part.cpu() for part in edges))


@pytest.mark.parametrize(("channels", "relu"), [(1, False), (67, True)])
def test_gathering_and_summing_equal_indexing(device, batch, channels, relu):
    edges, host, rows = batch.edge_rows, on_host(batch.edge_rows), len(batch.x)
    receives = (torch.arange(rows)[:, None] == host.near) * host.multiplicity.double()

    def ours(near, far, own):
        own = ops.reverse(own, edges)
        return ops.edge_sum(ops.gather(edges, near=near, far=far, own=own, relu=relu), edges)

    def oracle(near, far, own):
        total = near[host.near] + far[host.far] + own[host.reverse]
        return receives @ (total.relu() if relu else total)

    sizes = rows, rows, len(host.near)
    inputs = [randn(size, channels, seed=seed) for seed, size in enumerate(sizes)]
    assert_same_function(ours, oracle, *inputs, device=device)


def test_statistics_equal_those_of_repeated_messages(device, batch):
    host = on_host(batch.edge_rows)
    repeats = host.multiplicity.long()

    def oracle(values):
        messages, owner, rows = (
            values.repeat_interleave(repeats, 0),
            host.near.repeat_interleave(repeats),
            [],
        )
        for row in range(len(batch.x)):
            own = messages[owner == row] if (owner == row).any() else 0 * messages[:1]
            deviation = (own.var(0, correction=0) + 1e-5).sqrt()
            rows.append(torch.cat([own.mean(0), own.amin(0), own.amax(0), deviation]))
        return torch.stack(rows)

    def ours(values):
        return ops.edge_statistics(values, batch.edge_rows, batch.degree)

    # Rounded, so that extremes tie.
    assert_same_function(ours, oracle, randn(len(host.near), 67).round(), device=device)
