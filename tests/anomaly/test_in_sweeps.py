import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

import bench
from bench.run.storage import retention
from bench.search.ensembling import ranked
from cosgnn.data.dataset import Dataset
from cosgnn.data.splits import usual_split
from search_spaces import space
from tests.graphs import pack

LABELS = np.arange(120) % 2
SIZES = np.random.default_rng(0).integers(5, 25, 120) + 15 * LABELS
TREES = Dataset(
    name="trees",
    graphs=pack(
        [nx.random_labeled_tree(int(n), seed=seed) for seed, n in enumerate(SIZES)],
        node_attributes=np.random.default_rng(1).normal(size=(SIZES.sum(), 3)).astype(np.float32),
    ),
    labels=LABELS,
    classes=("small", "large"),
    target_kind="classes",
    splits=(usual_split(*np.split(np.arange(120), [60, 90])),),
    split_origin="official",
)
"""The anomalies differ in size alone."""
SCORES = st.lists(st.integers(-20, 20), min_size=1, max_size=30)


def sweep(out, methods, **keys):
    keys = {
        "trials": 1,
        "epochs": 3,
        "repeats": 1,
        "anomalous_class": "large",
        "report": False,
    } | keys
    run = bench.sweep(
        methods=methods, datasets=[TREES], task="anomaly", out=out, serial=True, **keys
    )
    assert run.complete, run.problems
    return run


def auroc(run):
    return run.results.query("metric == 'auroc'").set_index("method").value


@given(SCORES, SCORES, st.floats(1e-6, 1e6))
def test_ranks_keep_the_order_and_have_no_unit(known, new, unit):
    known, new = np.sort(known) * 1.0, np.unique(new) * 1.0
    ranks = ranked(new, known.tolist())
    assert (np.diff([0, *ranks, 1]) > 0).all()
    assert_allclose(ranked(known, known.tolist()), rankdata(known) / (len(known) + 1))
    if known.any():
        assert_allclose(ranked(new * unit, (known * unit).tolist()), ranks)


def test_scores_that_differ_by_rounding_tie():
    assert_allclose(ranked(np.array([2.0, 2.0000002]), [1, 2, 2.0000002, 3]), 0.5, atol=1e-6)


@pytest.mark.parametrize("validation", ["labelled", "unlabelled"])
def test_auto_averages_ranks_among_the_normal_validation_graphs(tmp_path, validation):
    methods = ["ocgin", "node-count"]
    run = sweep(tmp_path, [*methods, "auto"], anomaly_validation=validation, report=True)
    assert "as ranks among those of the normal validation graphs" in run.report.methods
    ranks, errors = [], []
    for method in methods:
        table = bench.load_predictions(tmp_path, method, "trees")
        known = table.query("split == 'validation'")
        normal = sorted(known.query("label == 'normal'").score)
        ranks.append(ranked(table.score.to_numpy(), normal))
        is_anomalous = known.label == "anomalous"
        errors.append(1 - roc_auc_score(is_anomalous, known.score) if is_anomalous.any() else 1)
    weights = np.power(errors, -0.25 * np.sqrt(len(known)))
    weights *= weights >= weights.max() / 100
    blended = bench.load_predictions(tmp_path, "auto", "trees").score
    assert_allclose(blended, np.average(ranks, axis=0, weights=weights), rtol=1e-6)


def test_auto_of_one_large_fit_orders_the_graphs_as_that_fit_does(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "LARGE", 0)
    monkeypatch.setattr(retention, "pack_flags", lambda name, array: {name: array})
    sweep(tmp_path, "wl-isolation-forest")
    scores = auroc(sweep(tmp_path, "auto"))
    assert scores["auto"] == scores["wl-isolation-forest"]


@pytest.mark.parametrize("anomalous", ["large", "small"])
def test_detectors_that_average_over_nodes_see_anomalies_of_another_size(tmp_path, anomalous):
    keys = {"anomaly_validation": "unlabelled", "anomalous_class": anomalous}
    scores = auroc(sweep(tmp_path, "ocgcn,ocgin,glocalkd,glocalkd-cos-gcn", **keys))
    assert (scores > 0.6).all(), scores.to_dict()


@pytest.mark.parametrize(("anomalous", "side"), [("large", "larger"), ("small", "smaller")])
def test_labelled_validation_finds_the_strange_side_of_the_sizes(tmp_path, anomalous, side):
    run = sweep(tmp_path, "glocalkd,ocgtl,node-count", anomalous_class=anomalous, trials=4)
    scores = auroc(run)
    assert (scores > scores["node-count"] - 0.1).all() and scores.min() > 0.8, scores.to_dict()
    for _, fits in run.fits.query("method != 'node-count'").groupby("method"):
        assert side in [json.loads(config)["size_prior"] for config in fits.config]


def test_a_run_from_before_the_size_prior_goes_on_without_it(tmp_path, monkeypatch):
    real = space.Spaces.of

    def earlier(self, method):
        own = real(self, method)
        return replace(own, axes={k: axis for k, axis in own.axes.items() if k != "size_prior"})

    with monkeypatch.context() as patch:
        patch.setattr(space.Spaces, "of", earlier)
        sweep(tmp_path / "old", "glocalkd")
    old, new = sweep(tmp_path / "old", "glocalkd", trials=2), sweep(tmp_path / "new", "glocalkd")
    assert ["size_prior" in json.loads(config) for config in old.fits.config] == [False, False]
    assert json.loads(new.fits.config[0])["size_prior"] is True


def test_released_glocalkd_exports_with_the_size_that_it_pads_to(tmp_path):
    run = sweep(tmp_path / "run", "glocalkd", space={"base": "paper", "hidden_channels": 8})
    exported = bench.export_model(run.folder, out=tmp_path / "model", data=TREES)
    assert exported.description.members[0].sizes == {"max_nodes": SIZES[:60:2].max()}
    table = bench.load_model(exported.folder).predict(TREES.select(slice(60, None)))
    stored = bench.load_predictions(run.folder, "glocalkd", "trees")
    assert_allclose(table.anomaly_score, stored.score, rtol=1e-4)
