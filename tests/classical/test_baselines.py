"""The majority class, the trees and the structure-blind network."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score
from torch.testing import assert_close

from bench.tasks import find_task
from cosgnn.classical import pooling, trees
from cosgnn.classical.forest import Forest, ForestClassifier, flatten
from cosgnn.data.splits import Split, usual_split
from cosgnn.structure.compute import compute_structure
from cosgnn.workspace import Workspace
from tests.classical.samples import fitted, labelled, mixed_graphs
from tests.graphs import pack, pack_with_attributes
from tests.training.fits import GRAPHS, LABELS, SPLIT, engine, outcome, run, spec
from tests.training.simulated_gpu import simulate_gpu

MLP = "cosgnn.nn.models.mlp:MLP"


def test_majority_predicts_the_commonest_training_class():
    labels = np.array([2] * 14 + [0] * 9 + [1] * 13)
    chosen = fitted("majority", GRAPHS, labels, SPLIT, 3)[0].selections["validation"]
    assert_allclose(chosen.probabilities["validation"], [[9 / 23, 0, 14 / 23]] * 7, atol=0.02)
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
    assert_allclose(
        pooling.label_counts(graphs, pooling.vocabularies(graphs, [0])),
        [[2, 2, 0.4, 0.4], [0, 1, 0, 0.25]],
    )


def test_trees_see_triangles_and_leave_room_for_an_absent_class():
    cycles = [
        nx.disjoint_union(nx.cycle_graph(short), nx.cycle_graph(size - short))
        for size in range(9, 24)
        for short in (3, 4)
    ]
    split = Split(train=np.arange(22), validation={"validation": np.arange(22, 30)}, test={})
    best = fitted("trees", pack(cycles), 2 * (np.arange(30) % 2), split, 3)[0].selections
    assert best["validation"].score == 1
    assert 0 < best["validation"].probabilities["validation"][:, 1].max() < 0.02


def test_a_stage_of_trees_is_unchanged_by_later_ones():
    noise = np.random.default_rng(0).integers(2, size=len(LABELS))
    result, model = fitted("trees", GRAPHS, noise, SPLIT)
    chosen = result.selections["validation"]
    assert chosen.epoch < len(result.curves["validation_loss"])
    again = model.predict(Workspace(GRAPHS, compute_structure(GRAPHS)))
    assert_array_equal(again[SPLIT.validation["validation"]], chosen.probabilities["validation"])


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_flat_trees_predict_as_scikit_learn_does(classes):
    rng = np.random.default_rng(0)
    table, new = rng.integers(9, size=(2, 150, 6)) / 2
    labels = (table[:, 0] * table[:, 1] + rng.normal(size=150)).round() % (classes or 99)
    if classes:
        model = HistGradientBoostingClassifier(max_iter=7).fit(table, labels)
        forest = ForestClassifier(**flatten(model), present=np.ones(classes, bool), examples=1e15)
        assert_allclose(forest.predict(new), model.predict_proba(new), atol=1e-12)
    else:
        model = HistGradientBoostingRegressor("absolute_error", max_iter=7).fit(table, labels)
        assert_array_equal(Forest(**flatten(model)).predict(new)[:, 0], model.predict(new))
        looping = flatten(model) | {"children": np.zeros_like(flatten(model)["children"])}
        with pytest.raises(ValueError, match="malformed"):
            Forest(**looping)


@pytest.mark.parametrize(("metric", "centre"), [("mae", np.nanmedian), ("rmse", np.nanmean)])
def test_the_constant_is_the_best_one_for_the_metric(metric, centre):
    values = np.random.default_rng(0).lognormal(5, size=(36, 3)).astype(np.float32)
    values[::3, 1], values[:, 2] = np.nan, 7
    result, _ = fitted("majority", GRAPHS, values, SPLIT, 3, find_task("regression"), metric)
    predicted = result.selections["validation"].probabilities["test"]
    assert_allclose(predicted, [centre(values[SPLIT.train], axis=0)] * 6, rtol=1e-6)


@pytest.mark.parametrize("name", ["trees", "wl", "wl-oa"])
def test_each_column_is_learnt_from_its_known_labels_alone(name):
    sizes = np.diff(GRAPHS.node_ptr)
    labels = np.column_stack([LABELS, sizes > 7, np.zeros(36), np.full(36, np.nan)])
    labels[::4, 0] = np.nan
    task, one = find_task("classification", "tasks"), {} if name == "trees" else {"cost": 10}
    _, model = fitted(name, GRAPHS, labels.astype(np.float32), SPLIT, 4, task, "auroc", **one)
    predicted = model.predict(Workspace(GRAPHS, compute_structure(GRAPHS)))
    known = SPLIT.train[SPLIT.train % 4 > 0]
    assert roc_auc_score(LABELS[known], predicted[known, 0]) > 0.9
    assert roc_auc_score(sizes[SPLIT.train] > 7, predicted[SPLIT.train, 1]) > 0.9
    assert_allclose(predicted[:, 2:], [[0.5 / 24, 0.5]] * 36, rtol=1e-6)


@pytest.mark.parametrize("name", ["trees", "wl", "wl-oa", "propagation", "graphlet"])
def test_regression_beats_the_constant_in_any_unit(name):
    graphs = [nx.gnm_random_graph(12, 14 + seed % 30, seed=seed) for seed in range(120)]
    edges = np.float32([[graph.number_of_edges()] for graph in graphs])
    split, task = usual_split(*np.split(np.arange(120), [90, 110])), find_task("regression")
    ours, scaled, constant = (
        fitted(method, pack(graphs), unit * edges, split, 1, task, "mae")[0].selections[
            "validation"
        ]
        for method, unit in ((name, 1), (name, 2**20), ("majority", 1))
    )
    assert ours.score < 0.7 * constant.score
    assert (scaled.score, scaled.loss) == pytest.approx((2**20 * ours.score, ours.loss))


def test_many_classes_get_fewer_rounds(monkeypatch):
    monkeypatch.setattr(trees, "MAX_TREES", 60)
    curves = fitted("trees", GRAPHS, np.arange(36) % 3, SPLIT, 3)[0].curves
    assert len(curves["validation_loss"]) == trees.ROUNDS.index(20) + 1


@pytest.mark.parametrize("name", ["wl", "trees"])
def test_one_class_in_training_leaves_the_others_possible(name):
    chosen = fitted(name, GRAPHS, 1 * (np.arange(36) < 25), SPLIT)[0].selections["validation"]
    assert_allclose(chosen.probabilities["test"], [[0.5 / 24, 23.5 / 24]] * 6, rtol=1e-6)


def test_trees_on_identical_graphs_fall_back_on_the_majority():
    best = fitted("trees", pack([nx.path_graph(3)] * 36), LABELS, SPLIT)[0].selections
    assert_allclose(
        best["validation"].probabilities["validation"][0], [12 / 23, 11 / 23], atol=0.01
    )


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
