"""What every registered method owes a sweep, checked through the worker that runs it."""

from functools import cache

import networkx as nx
import numpy as np
import pytest

from bench.data.training_data import TrainingData
from bench.execution.worker import Worker
from bench.fits import Fit, SearchKey, unpack
from bench.methods import METHODS
from bench.methods.trainer import Setup
from cosgnn.data.dataset import Dataset
from cosgnn.data.splits import Split
from cosgnn.structure.compute import compute_structure
from search_spaces.space import load_spaces
from tests.graphs import pack

CLASSIFIERS = [name for name, method in METHODS.items() if "classification" in method.tasks]
AWKWARD = [nx.empty_graph(1), nx.empty_graph(4), nx.star_graph(12), nx.complete_graph(5)]
USUAL = [nx.gnm_random_graph(8 + i % 7, 9 + i, seed=i) for i in range(13)]
# Batches of 8 leave one graph for the last; each part of the split has the awkward graphs.
KNOWN = [*AWKWARD, *USUAL, *AWKWARD, *USUAL[:2]]
SPLIT = Split(
    train=np.arange(17),
    validation={"validation": np.arange(17, 23)},
    test={"test": np.arange(23, 28)},
)
SMALL = {"batch_size": 8, "hidden_channels": 16}
TEST_PREDICTIONS = "predictions/validation/test"


@cache
def data(other_test_graphs, featureless=False):
    """The first test graph stays; the others may be larger, with unseen features and labels."""
    others = [nx.cycle_graph(40), nx.complete_graph(9), nx.star_graph(70), nx.path_graph(2)]
    graphs = [*KNOWN, USUAL[5], *(others if other_test_graphs else AWKWARD)]
    nodes, kept = sum(map(len, graphs)), sum(map(len, graphs[:24]))
    node_labels = np.random.default_rng(0).integers(3, size=(nodes, 1))
    attributes = np.random.default_rng(1).random((nodes, 2), np.float32)
    labels = np.arange(len(graphs)) % 2
    if other_test_graphs:
        node_labels[kept:] -= 2
        attributes[kept:] *= 30
        labels[23:] ^= 1
    features = {} if featureless else {"node_labels": node_labels, "node_attributes": attributes}
    packed = pack(graphs, **features)
    dataset = Dataset(name="awkward", graphs=packed, labels=labels, classes=("a", "b"))
    return TrainingData(
        source="", dataset=dataset, splits=[SPLIT], structure=compute_structure(packed)
    )


def train(name, training_data):
    config = load_spaces("default").of(name).first
    config |= {key: value for key, value in SMALL.items() if key in config}
    setup = Setup(methods=METHODS, epochs=2, device="cpu")
    fit = Fit(search=SearchKey(name, "", "awkward", 0), number=0, config=config, seed=3)
    (report,) = Worker(setup, lambda _: training_data).run([fit])
    assert report.outcome.status == "done", report.outcome.reason
    arrays = dict(unpack(report.arrays))
    np.testing.assert_allclose(arrays[TEST_PREDICTIONS].sum(axis=1), np.ones(5), rtol=1e-5)
    return arrays


@pytest.mark.parametrize("featureless", [False, True])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_it_repeats_and_ignores_the_test_graphs(name, featureless):
    first = train(name, data(False, featureless))
    np.testing.assert_equal(train(name, data(False, featureless)), first)

    other = train(name, data(True, featureless))
    np.testing.assert_equal(
        {key: value for key, value in other.items() if key != TEST_PREDICTIONS},
        {key: value for key, value in first.items() if key != TEST_PREDICTIONS},
    )
    np.testing.assert_allclose(other[TEST_PREDICTIONS][0], first[TEST_PREDICTIONS][0], atol=1e-5)
