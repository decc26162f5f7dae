"""Large fits are kept in part, and still give the tables of every budget."""

import random
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import bench
from bench.fits import FinishedFit, pack, unpack
from bench.run.folder import claim
from bench.run.readers import OpenRun, open_run
from bench.run.storage import retention
from bench.run.storage.compact import Expanded, round_probabilities
from bench.run.storage.ledger import open_ledger
from bench.run.tables.writing import make_tables
from cosgnn.errors import InputError
from cosgnn.training.metrics import auprc, auroc
from tests.bench.support import ALPHA, recorded, toy_sweep, write_one_fold

TRIALS = 24


@pytest.fixture
def all_large(monkeypatch):
    monkeypatch.setattr(retention, "LARGE", 0)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    splits = write_one_fold(tmp_path_factory.mktemp("splits"))
    toy_sweep(folder, methods=[ALPHA, "auto"], trials=TRIALS, repeats=1, splits=splits)
    return folder


def replay(whole, folder, seed):
    """Record the same fits again, each round in a random order."""
    folder.mkdir(exist_ok=True)
    with open_run(whole) as run, open_ledger(folder) as ledger:
        ledger.write_record(run.record, {"demo-cycles": run.ledger.dataset_arrays("demo-cycles")})
        fits = random.Random(seed).sample(run.searches[0].searched, TRIALS)
        fits.sort(key=lambda fit: fit.number // 4)
        ledger.add([FinishedFit("", fit, pack(run.ledger.fit_arrays(fit))) for fit in fits])
        return {fit.number: pack(ledger.fit_arrays(fit)) for fit in fits}


def results(folder, trials):
    with open_run(folder) as run:
        record = run.record.but(study=run.record.study.but(trials=trials))
        searches = record.searches(run.ledger.outcomes())
        return make_tables(OpenRun(run.ledger, record, searches)).results


def test_each_budget_has_its_scores_however_fits_arrive(whole, all_large, tmp_path, monkeypatch):
    kept = replay(whole, tmp_path / "one", 0)
    assert kept == replay(whole, tmp_path / "other", 1)
    assert sum(bool(retention.kept_sets(unpack(archive))) for archive in kept.values()) < 16
    monkeypatch.setattr(retention, "needed_sets", lambda *_: ["validation"])
    replay(whole, tmp_path / "all", 0)
    for trials in range(1, TRIALS + 1):
        found = results(tmp_path / "one", trials)
        assert set(found.method) == {"alpha", "auto"}
        assert_frame_equal(found, results(tmp_path / "all", trials), check_exact=True)
    # With 50 test graphs, one pair that changes places moves the AUROC by 0.0016.
    # Without its members' validation predictions, auto has no validation score.
    kept = [name for name in found if name != "validation_score"]
    assert_frame_equal(found[kept], results(whole, TRIALS)[kept], atol=4e-3, rtol=0)


def test_a_reader_is_told_what_is_not_kept(whole, all_large, tmp_path):
    kept = replay(whole, tmp_path, 0)
    for method in ("alpha", "auto"):
        exact = bench.load_predictions(whole, method, "demo-cycles").query("split == 'test'")
        with pytest.warns(UserWarning, match="only those on the test graphs"):
            found = bench.load_predictions(tmp_path, method, "demo-cycles")
        assert_frame_equal(found, exact.reset_index(drop=True), rtol=3e-3, atol=0)
    dropped = next(n for n, archive in kept.items() if not retention.kept_sets(unpack(archive)))
    assert len(bench.load_predictions(whole, "alpha", "demo-cycles", number=dropped))
    with pytest.raises(InputError, match=r"were not kept.* fits 0, 1, 2"):
        bench.load_predictions(tmp_path, "alpha", "demo-cycles", number=dropped)


def test_a_fit_without_predictions_goes_with_those_that_beat_it(whole, all_large, tmp_path):
    replay(whole, tmp_path, 0)
    expected = results(tmp_path, TRIALS)
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as db, db:
        db.execute("UPDATE arrays SET arrays = x'00' WHERE length(arrays) > 1500")
    with pytest.warns(UserWarning, match="was damaged"), claim(tmp_path), open_run(tmp_path) as run:
        assert {fit.status for fit in run.searches[0].searched} == {"pruned"}
    bench.sweep(out=tmp_path, serial=True, report=False)
    assert len(recorded(tmp_path)) == TRIALS
    assert_frame_equal(results(tmp_path, TRIALS), expected, check_exact=True)


def test_rounding_keeps_the_ranking_of_rare_positives():
    rng = np.random.default_rng(0)
    labels = (rng.random((20_001, 3)) < 0.01).astype(np.float32)
    exact = 1 / (1 + np.exp(7 - 4 * labels - 2 * rng.normal(size=labels.shape))).astype(np.float32)
    exact[:2, 0], exact[:, 2] = (0, 1), 0.25
    archive = pack(round_probabilities("p", exact))
    stored = Expanded(unpack(archive))
    assert list(stored) == ["p"] and len(archive) < 1.52 * exact.size
    np.testing.assert_allclose(stored["p"], exact, rtol=0.0055, atol=1e-11)
    for metric in (auprc, auroc):
        assert metric(labels, stored["p"]) == pytest.approx(metric(labels, exact), abs=1e-3)
    assert stored.difference("p", exact) == 0 < stored.difference("p", exact * 0.99)


@pytest.mark.parametrize("values", [(0, 1, np.nan), (0, 0.5, np.nan)])
def test_large_labels_lose_nothing(values, all_large):
    labels = np.random.default_rng(0).choice(values, (1001, 7)).astype(np.float32)
    archive = retention.dataset_archive({"labels": labels})
    np.testing.assert_array_equal(Expanded(unpack(archive))["labels"], labels, strict=True)
    assert (len(archive) < labels.nbytes / 8) == (1 in values)


def test_an_export_is_checked_against_rounded_predictions(all_large, tmp_path):
    study = {"methods": ["gin"], "datasets": ["demo-cycles"], "device": "cpu"}
    budget = {"trials": 1, "epochs": 1, "repeats": 1, "splits": write_one_fold(tmp_path)}
    bench.sweep(study, out=tmp_path / "run", serial=True, report=False, **budget)
    assert bench.export_model(tmp_path / "run", out=tmp_path / "model").reproduced


def test_predicted_values_are_never_rounded(whole, all_large):
    with open_run(whole) as run:
        fit = run.searches[0].searched[0]
        exact = run.ledger.fit_arrays(fit)
    values = {
        "demo-cycles": run.record.datasets["demo-cycles"].but(target_kind="values", metric="mae")
    }
    record = run.record.but(study=run.record.study.but(task="regression"), datasets=values)
    kept = unpack(retention.fit_archive(pack(exact), fit, [], record))
    name = "predictions/validation/test"
    np.testing.assert_array_equal(kept[name], exact[name])
