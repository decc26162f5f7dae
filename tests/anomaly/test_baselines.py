"""The node count and the isolation forest against plain counts, NetworkX and scikit-learn."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.ensemble import IsolationForest

from cosgnn.classical.anomaly import isolation
from cosgnn.classical.anomaly.isolation import WLIsolationForest
from cosgnn.classical.anomaly.node_count import NodeCount
from cosgnn.workspace import Workspace
from tests.graphs import pack

GRAPHS = [nx.gnm_random_graph(4 + i % 9, 3 + i, seed=i) for i in range(20)]
ALL, TRAIN = np.arange(20), np.arange(12)


def scores(learner):
    workspace = Workspace(pack(GRAPHS))
    rows = learner.fit_features(workspace, TRAIN).rows(workspace, ALL)
    (estimator,) = learner.detectors(rows[TRAIN], seed=0)
    return rows, estimator.predict(rows)[:, 0]


@pytest.mark.parametrize(
    ("side", "score"), [("larger", np.positive), ("smaller", np.negative), ("either", np.abs)]
)
def test_the_node_count_is_measured_from_the_training_median(side, score):
    sizes = np.array([len(graph) for graph in GRAPHS])
    assert_allclose(scores(NodeCount(side=side))[1], score(sizes - np.median(sizes[TRAIN])))


@settings(max_examples=10)
@given(st.integers(2, 300), st.integers(1, 4), st.integers(0, 99))
def test_the_flat_trees_score_as_scikit_learn_does(rows, columns, seed):
    table = np.random.default_rng(seed).normal(size=(rows + 20, columns)).round(1)
    (trees,) = WLIsolationForest(n_estimators=5).detectors(table[:rows], seed)
    oracle = IsolationForest(n_estimators=5, random_state=seed).fit(table[:rows])
    assert_allclose(trees.predict(table)[:, 0], -oracle.score_samples(table))


def subtrees(graph, depth):
    colours, counts = dict.fromkeys(graph, ()), Counter()
    for step in range(depth + 1):
        counts.update((step, colour) for colour in colours.values())
        colours = {v: (colours[v], tuple(sorted(colours[u] for u in graph[v]))) for v in graph}
    return counts


def test_the_forest_reads_kernel_values_with_a_bounded_number_of_training_graphs(monkeypatch):
    counts = [subtrees(graph, 2) for graph in GRAPHS]
    kernel = np.array([[sum(a[key] * b[key] for key in a) for b in counts[:12]] for a in counts])
    rows, _ = scores(WLIsolationForest(depth=2, n_estimators=2))
    assert_allclose(rows, kernel / kernel.diagonal().mean(), rtol=1e-6)
    monkeypatch.setattr(isolation, "LANDMARKS", 5)
    assert scores(WLIsolationForest(n_estimators=2))[0].shape == (20, 5)
