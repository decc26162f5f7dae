"""The kernels that cut a batch from the data set and code its features, against NumPy."""

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cosgnn.data.prepared import Prepared
from cosgnn.nn.encoder import FeatureEncoder
from cosgnn.training.device.store import DeviceStore
from tests.graphs import awkward_graphs, pack_with_attributes

GRAPHS = pack_with_attributes(awkward_graphs())
SPARE = GRAPHS.num_graphs


@settings(max_examples=12)
@given(ids=st.lists(st.integers(0, SPARE), min_size=1, max_size=9), padding=st.integers(1, 200))
def test_a_batch_holds_its_graphs_nodes_and_then_padding(device, ids, padding):
    batch = DeviceStore(Prepared(GRAPHS), device, merge=False).exact_batch(np.array(ids), padding)
    ptr = np.append(GRAPHS.node_ptr, GRAPHS.num_nodes)
    nodes = np.concatenate([np.arange(ptr[g], ptr[g + 1]) for g in ids])
    sizes, (x, adjacency, segments, degree, *_) = np.diff(ptr)[ids], batch.graphs
    expected = [
        (x[:, 0], GRAPHS.node_attributes[nodes, 0]),
        (adjacency.start, GRAPHS.edge_ptr[nodes]),
        (adjacency.stop, GRAPHS.edge_ptr[nodes + 1]),
        (degree, np.diff(GRAPHS.edge_ptr)[nodes]),
        (segments.weight, np.ones(len(nodes))),
    ]
    for found, values in expected:
        assert found.tolist() == [*values, *[0] * padding]
    assert segments.graph.tolist() == np.repeat(range(len(ids) + 1), [*sizes, padding]).tolist()
    assert segments.ptr.tolist() == [0, *sizes.cumsum()]


@settings(max_examples=12)
@given(columns=st.sampled_from([0, 1, 66]), spans=st.lists(st.sampled_from([1, 4, 90]), max_size=3))
def test_features_are_standardised_and_one_hot(device, columns, spans):
    rng = np.random.default_rng(0)
    attributes = rng.normal(3, 2, (70, columns)).astype(np.float32)
    labels = 2**40 * rng.integers(-np.array(spans, int), 0, (70, len(spans)))
    inputs = torch.tensor(attributes, device=device), torch.tensor(labels, device=device)
    encoder = FeatureEncoder(*(part[:40] for part in inputs), torch.ones(40, device=device))
    scaled = (attributes - attributes[:40].mean(0)) / attributes[:40].std(0)
    codes = [column[:, None] == np.unique(column[:40]) for column in labels.T]
    np.testing.assert_allclose(encoder(*inputs).cpu(), np.hstack([scaled, *codes]), atol=1e-5)
