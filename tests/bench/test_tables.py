"""The tables beside results.csv, against what scikit-learn makes of the stored predictions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

import bench
from bench.run.tables.bootstrap import resamples
from cosgnn import metering
from cosgnn.cache import cached_arrays
from cosgnn.classical.kernels.base import GraphKernel
from cosgnn.workspace import Workspace
from reports.csv_text import read_csv
from tests.bench.support import ALPHA, BETA, toy_sweep, write_one_fold

CYCLES = "demo-cycles"


def test_the_confusion_and_the_worst_graphs_are_those_of_the_predictions(tmp_path):
    run = toy_sweep(tmp_path, methods=[ALPHA, BETA, "auto"], trials=2)
    for method in ("alpha", "auto"):
        table = run.predictions(method, CYCLES)
        counts, worst = (
            read_csv(tmp_path / name).query(f"method == '{method}'")
            for name in ("confusion.csv", "mistakes.csv")
        )
        found = confusion_matrix(counts.label, counts.prediction, sample_weight=counts["count"])
        assert (found == confusion_matrix(table.label, table.prediction)).all()
        misses = pd.Series(
            [1 - row[f"p({row['label']})"] for _, row in table.iterrows()], table.row
        )
        assert list(worst.miss) == pytest.approx(list(misses.nlargest(10)))
        assert list(worst.miss) == pytest.approx(list(misses[worst.row]))

    own, fits = run.results.query("method == 'alpha'"), run.fits.query("method == 'alpha'")
    assert list(own.groupby("fold").validation_score.max()) == list(
        fits.groupby("fold").score.max()
    )
    assert (
        own.groupby("fold").search_seconds.max() >= fits.groupby("fold").train_seconds.sum()
    ).all()


def test_one_split_is_tested_on_its_resampled_test_graphs(tmp_path):
    study = {"methods": [ALPHA, BETA], "splits": write_one_fold(tmp_path), "trials": 1}
    run = toy_sweep(tmp_path / "run", **study)
    tables = [run.predictions("alpha", CYCLES, seed=seed) for seed in (0, 1, 2)]
    labels = (tables[0].label == "5-6").to_numpy()
    expected = [
        np.mean([roc_auc_score(labels[drawn], table["p(5-6)"][drawn]) for table in tables])
        for drawn in resamples(labels)[:5]
    ]
    stored = read_csv(tmp_path / "run/bootstrap.csv").query(
        "method == 'alpha' and metric == 'auroc'"
    )
    assert list(map(float, stored.scores.item().split()[:5])) == pytest.approx(expected, abs=1e-6)
    report = bench.load_run(tmp_path / "run").report
    assert "paired bootstrap" in report.verdict and "± std over seeds" in report.caption
    assert "one seed" not in report.verdict
    toy_sweep(tmp_path / "single", repeats=1, **study)
    toy_sweep(tmp_path / "single", **study)  # A run keeps its own number of seeds.
    assert "with one seed" in bench.load_run(tmp_path / "single").report.verdict


@pytest.fixture
def spend(monkeypatch):
    """Lets so many seconds pass on the clock of the meters."""

    def spend(seconds, result=None):
        metering._skipped[0] -= seconds
        return result

    monkeypatch.setattr(metering, "_skipped", [0.0])
    return spend


def test_every_fold_is_charged_the_kernel_matrix_that_they_share(tmp_path, monkeypatch, spend):
    shared, fit_features, built = Workspace.shared, GraphKernel.fit_features, []

    def slow(self, workspace, train):
        shared(workspace, "slow", lambda: built.append(spend(1000)))
        return fit_features(self, workspace, train)

    monkeypatch.setattr(GraphKernel, "fit_features", slow)
    study = {"methods": "wl-oa", "datasets": CYCLES, "folds": 3, "trials": 2}
    results = bench.sweep(out=tmp_path, serial=True, report=False, **study).results
    assert len(built) == 1
    for name in ("preprocess_seconds", "search_seconds"):
        assert results[name].between(1000, 1900).all()


def test_a_cached_entry_is_charged_what_it_took_to_build(spend):
    for seconds in (1000, 5000):
        with metering.metering() as charged:
            arrays = cached_arrays("slow", "key", lambda s=seconds: spend(s, {"a": np.ones(1)}))
        assert list(arrays) == ["a"] and 1000 <= sum(charged.values()) < 1900
