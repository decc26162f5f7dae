"""Twin merging, padding, the kernels and capture are the same mathematics as the plain path."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from cosgnn import ops
from cosgnn.data.loading import load_dataset
from cosgnn.data.prepared import Prepared
from cosgnn.structure.compute import compute_structure
from cosgnn.training.device import twins
from cosgnn.training.device.passes import bucket
from cosgnn.training.device.store import DeviceStore
from tests.graphs import awkward_graphs, graph_lists, pack, pack_with_attributes, to_pyg
from tests.nn.networks import PATHS, logits_and_gradients, network, pyg_logits
from tests.training.fits import engine, outcome, run, spec


def assert_fast_equals_pyg(method, readout, graphs, device):
    model = network(method, graphs.node_attributes.shape[1], readout=readout).double()
    data = to_pyg(graphs, dtype=torch.float64)
    expected = logits_and_gradients(model, pyg_logits(method, model, data))

    store = DeviceStore(Prepared(graphs, compute_structure(graphs)), device, merge=True)
    assert store.spare_row < graphs.num_nodes
    graph_ids = np.array([*range(graphs.num_graphs), *[store.spare_graph] * 2])
    batch = store.exact_batch(graph_ids, padding=7).graphs
    model.to(device, torch.float32)
    for got, wanted in zip(logits_and_gradients(model, model(batch)[:-2]), expected, strict=True):
        assert_close(got.double(), wanted, rtol=0, atol=5e-4 * wanted.abs().max().item() + 1e-6)


@pytest.mark.parametrize("readout", ops.READOUTS)
@pytest.mark.parametrize("method", PATHS)
def test_merged_and_padded_batches_equal_pyg(method, readout):
    graphs = pack_with_attributes(awkward_graphs())
    assert_fast_equals_pyg(method, readout, graphs, torch.device("cpu"))


@pytest.mark.parametrize("device", ["triton", "plain"], indirect=True)
@pytest.mark.parametrize(
    ("method", "readout"),
    [("cos-gin", "max"), ("cos-gcn", "mean"), ("sage", "sum"), ("gat", "max")],
)
def test_the_cuda_kernels_equal_pyg_in_whole_models(device, method, readout):
    graphs = pack_with_attributes([nx.star_graph(5), nx.lollipop_graph(3, 2), nx.empty_graph(2)])
    assert_fast_equals_pyg(method, readout, graphs, device)


def test_merged_real_molecules_equal_pyg(real_data):
    graphs = load_dataset("MUTAG", real_data).graphs
    one_hot = np.eye(7, dtype=np.float32)[graphs.node_labels[:, 0]]
    assert_fast_equals_pyg(
        "cos-gcn", "max", replace(graphs, node_attributes=one_hot), torch.device("cpu")
    )


@given(graphs=graph_lists(max_nodes=12), seed=st.integers(0, 9))
def test_twins_are_the_classes_of_weisfeiler_lehman(graphs, seed):
    labels = np.random.default_rng(seed).choice(2, (sum(map(len, graphs)), 1), p=[0.85, 0.15])
    union = nx.disjoint_union_all(graphs)
    nx.set_node_attributes(union, dict(enumerate(map(str, labels[:, 0]))), "label")
    hashes = nx.weisfeiler_lehman_subgraph_hashes(union, node_attr="label", iterations=12)
    owner = np.repeat(np.arange(len(graphs)), list(map(len, graphs)))
    classes = {}
    for node in sorted(union):
        classes.setdefault((owner[node], hashes[node][-1]), []).append(node)

    quotient = twins.merge_twins(pack(graphs), [labels])
    assert quotient.node.tolist() == [members[0] for members in classes.values()]
    assert quotient.size.tolist() == [len(members) for members in classes.values()]


def test_edge_labels_tell_twins_apart():
    graphs = pack([nx.star_graph(3)], edge_labels=np.array([[1], [2], [1]]))
    assert twins.merge_twins(graphs, []).size.tolist() == [1, 2, 1]


def test_a_graph_that_does_not_settle_is_left_unmerged():
    long = 4 * twins.MAX_ROUNDS
    quotient = twins.merge_twins(pack([nx.path_graph(long), nx.path_graph(20)]), [])
    assert np.diff(quotient.row_ptr).tolist() == [long, 10]


@given(st.integers(0, 10**8))
def test_buckets_fit_with_little_waste(rows):
    assert rows <= bucket(rows, on_gpu=False) <= max(1.125 * rows, rows + 64)
    assert rows <= bucket(rows, on_gpu=True) <= max(1.25 * rows, rows + 1024)


@pytest.mark.parametrize("method", PATHS)
def test_a_captured_merged_fit_follows_the_plain_one(gpu, method):
    fit_spec = spec(method, lr=1e-3, options={"readout": "mean"})
    fast = run(fit_spec, engine(gpu))
    plain = run(fit_spec, engine(gpu, merge_twins=False, record=False))
    assert fast.recorded and not plain.recorded
    assert_close(outcome(fast), outcome(plain), rtol=0, atol=1e-4)
