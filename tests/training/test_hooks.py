"""What a network may add to the loop: preparation, its own loss, noise, and batches in parts."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.testing import assert_close

from cosgnn.data.prepared import Prepared
from cosgnn.nn.models.gcn import GCN
from cosgnn.training.device import passes
from cosgnn.training.device.store import DeviceStore
from tests.graphs import to_pyg
from tests.training.fits import GRAPHS, engine, outcome, run, spec


class Noisy(GCN):
    capturable = merges_twins = False

    def embed(self, batch):
        return super().embed(batch._replace(x=batch.x + torch.randn_like(batch.x)))


class Heavy(GCN):
    capturable = False
    largest = 0

    def graph_bytes(self, rows):
        return rows * passes.PART_BYTES // 25

    def embed(self, batch):
        Heavy.largest = max(Heavy.largest, len(batch.x))
        return super().embed(batch)


@dataclass(frozen=True)
class AddDegrees:
    def __call__(self, data):
        return replace(data, node_tables={"degree": np.diff(data.graphs.edge_ptr)[:, None]})


class Penalised(GCN):
    @classmethod
    def preparation(cls, options):
        return AddDegrees()

    def loss(self, batch, criterion):
        mismatch = (batch.tables["degree"][:, 0] - batch.degree).abs().sum()
        return super().loss(batch, criterion) + 5 + mismatch


def test_torch_noise_belongs_to_its_fit(gpu):
    specs = [spec(f"{__name__}:Noisy", key=str(seed), seed=seed) for seed in range(3)]
    before = torch.get_rng_state()
    together = {result.key: outcome(result) for result in engine(gpu).run(specs)}
    assert together == {each.key: outcome(run(each, engine(gpu))) for each in specs}
    assert torch.equal(before, torch.get_rng_state())


def test_a_batch_in_parts_trains_like_the_whole():
    options = {"dropout": 0.0, "readout": "mean"}
    parts = outcome(run(spec(f"{__name__}:Heavy", options=options)))
    assert 11 < Heavy.largest <= 25
    assert_close(parts, outcome(run(spec("gcn", options=options))), rtol=0, atol=1e-5)


def test_a_network_gets_its_tables_and_sets_its_loss():
    own, plain = (run(spec(m)).curves["train_loss"] for m in (f"{__name__}:Penalised", "gcn"))
    assert_close(own, [loss + 5 for loss in plain], rtol=0, atol=1e-5)


def test_edges_in_pyg_form():
    tables = {"far": GRAPHS.neighbours.astype(np.int64)[:, None]}
    store = DeviceStore(Prepared(GRAPHS, edge_tables=tables), torch.device("cpu"), merge=True)
    batch = store.exact_batch(np.array([4, 1])).graphs
    edge_index, edge = batch.edges()
    graphs = to_pyg(GRAPHS)
    assert_close(edge_index, type(graphs).from_data_list([graphs[4], graphs[1]]).edge_index)
    nodes = np.r_[slice(*GRAPHS.node_ptr[4:6]), slice(*GRAPHS.node_ptr[1:3])]
    assert batch.tables["far"][edge, 0].tolist() == nodes[edge_index[1]].tolist()
