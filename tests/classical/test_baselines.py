"""The majority class, the trees and the structure-blind network."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from cosgnn.classical.majority import Majority
from numpy.testing import assert_allclose, assert_array_equal
from torch.testing import assert_close

from cosgnn.classical import pooling, trees
from cosgnn.classical.trees import Trees
from cosgnn.data.splits import Split
from cosgnn.structure.compute import compute_structure
from tests.classical.samples import choose, labelled, mixed_graphs
from tests.graphs import pack, pack_with_attributes
from tests.training.fits import GRAPHS, LABELS, SPLIT, engine, outcome, run, spec
from tests.training.simulated_gpu import simulate_gpu

MLP = "cosgnn.nn.models.mlp:MLP"


def test_majority_predicts_the_commonest_training_class():
    labels = np.array([2] * 14 + [0] * 9 + [1] * 13)
    best, _ = choose(Majority(), GRAPHS, labels, SPLIT, 3)
    chosen = best["validation"]
    assert_allclose(chosen.probabilities, [[9 / 23, 0, 14 / 23]] * 7, atol=0.02)
    assert chosen.score == 0
    assert np.isfinite(chosen.loss)


def test_pooled_numbers_are_those_of_each_graph_alone():
    graphs = pack_with_attributes([*mixed_graphs(), nx.empty_graph(0)])
    structure = compute_structure(graphs)
    table = pooling.pooled_numbers(graphs, structure)
    nodes = np.split(np.hstack([structure.node, graphs.node_attributes]), graphs.node_ptr[1:-1])
    for row, own, of_graph in zip(table[:-1], nodes, structure.graph, strict=False):
        summaries = [f(own, axis=0) for f in (np.sum, np.mean, np.std, np.min, np.max)]
        assert_allclose(row, [len(own), *of_graph, *np.transpose(summaries).flat], atol=1e-12)
    assert not table[-1].any()


def test_only_the_commonest_training_labels_are_counted(monkeypatch):
    monkeypatch.setattr(pooling, "MAX_LABELS", 2)
    labels = np.array([5, 5, 1, 3, 3, 9, 9, 9, 5])[:, None]
    graphs = pack([nx.path_graph(5), nx.path_graph(4)], node_labels=labels)
    assert_allclose(pooling.label_counts(graphs, [0]), [[2, 2, 0.4, 0.4], [0, 1, 0, 0.25]])


def test_trees_see_triangles_and_leave_room_for_an_absent_class():
    cycles = [
        nx.disjoint_union(nx.cycle_graph(short), nx.cycle_graph(size - short))
        for size in range(9, 24)
        for short in (3, 4)
    ]
    split = Split(train=np.arange(22), validation={"validation": np.arange(22, 30)}, test={})
    best, _ = choose(Trees(), pack(cycles), 2 * (np.arange(30) % 2), split, 3)
    assert best["validation"].score == 1
    assert 0 < best["validation"].probabilities[:, 1].max() < 0.02


def test_a_stage_of_trees_is_unchanged_by_later_ones():
    noise = np.random.default_rng(0).integers(2, size=len(LABELS))
    best, curves = choose(Trees(), GRAPHS, noise, SPLIT)
    chosen = best["validation"]
    assert chosen.number < len(curves["validation_loss"])
    again = chosen.stage.predict(SPLIT.validation["validation"])
    assert_array_equal(again.astype(np.float32), chosen.probabilities)


def test_many_classes_get_fewer_rounds(monkeypatch):
    monkeypatch.setattr(trees, "MAX_TREES", 60)
    _, curves = choose(Trees(), GRAPHS, np.arange(36) % 3, SPLIT, 3)
    assert len(curves["validation_loss"]) == trees.ROUNDS.index(20) + 1


def test_trees_on_identical_graphs_fall_back_on_the_majority():
    best, _ = choose(Trees(), pack([nx.path_graph(3)] * 36), LABELS, SPLIT)
    assert_allclose(best["validation"].probabilities[0], [12 / 23, 11 / 23], atol=0.01)


def mlp_outcome(graphs, **options):
    return outcome(run(spec(MLP, options=options), engine(graphs=graphs)))


def test_rewiring_leaves_the_mlp_unchanged():
    paths = pack([nx.path_graph(size) for size in np.diff(GRAPHS.node_ptr)])
    assert mlp_outcome(replace(paths, node_labels=GRAPHS.node_labels)) == mlp_outcome(GRAPHS)


def test_without_features_the_mlp_sees_degrees_and_no_more():
    rings = pack([nx.cycle_graph(6 + g) for g in range(36)])
    pairs = pack([nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3 + g)) for g in range(36)])
    paths = pack([nx.path_graph(6 + g) for g in range(36)])
    assert mlp_outcome(rings) == mlp_outcome(pairs) != mlp_outcome(paths)
    assert mlp_outcome(rings, degrees=False) == mlp_outcome(paths, degrees=False)


@pytest.mark.parametrize("readout", ["sum", "mean", "max"])
def test_a_captured_merged_mlp_follows_the_plain_one(monkeypatch, readout):
    simulate_gpu(monkeypatch)
    graphs = labelled([nx.path_graph(3 + g % 9) for g in range(36)])
    fit_spec = spec(MLP, lr=1e-3, options={"readout": readout})
    fast = run(fit_spec, engine(graphs=graphs))
    plain = run(fit_spec, engine(graphs=graphs, merge_twins=False, record=False))
    assert fast.recorded and not plain.recorded
    assert_close(outcome(fast), outcome(plain), rtol=0, atol=1e-4)
