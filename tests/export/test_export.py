import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.methods import METHODS
from bench.run.readers import open_run
from bench.run.storage.schema import put
from cosgnn.errors import InputError
from tests.bench.support import ALPHA
from tests.export.support import MODELS, assert_as_in_run, small_dataset, sweep

FIXTURE = Path(__file__).with_name("format_1")


def export(run, out, **options):
    return bench.export_model(run, out=out, **{"data": small_dataset()} | options)


def stored_predictions(run, fold=0):
    with open_run(run) as opened:
        search = opened.searches[fold]
        graphs = opened.ledger.dataset_arrays(search.key.dataset)[f"{fold}/test/test"]
        return graphs, opened.ledger.fit_arrays(search.winner)["predictions/validation/test"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("run"), ["cos-gin", "gin", "majority"], trials=2)


@pytest.mark.parametrize("name", ["ecc", "wl"])
def test_edge_features_reach_an_export_as_they_did_the_run(name, tmp_path):
    space = {"base": "default", "methods": {"wl": {"edge_labels": True}}}
    sweep(tmp_path / "run", [name], edge_features=True, space=space)
    assert export(tmp_path / "run", tmp_path / "model", fold=1).reproduced
    assert_as_in_run(bench.load_model(tmp_path / "model"), tmp_path / "run", small_dataset(), 1)


def test_auto_exports_every_member_and_needs_the_code_of_each_own_one(tmp_path):
    own = [f"{MODELS}:{name}" for name in ("Plain", "Statistics")]
    sweep(tmp_path / "run", [*own, "trees", "propagation", "auto"], trials=2, repeats=2)
    exported = export(tmp_path / "run", tmp_path / "model", method="auto", fold=2)
    members = exported.description.members
    assert exported.reproduced and len(members) > len({member.method for member in members}) == 4
    with pytest.raises(InputError, match="Name that again"):
        bench.load_model(tmp_path / "model", own[0])
    model = bench.load_model(tmp_path / "model", own[::-1])
    assert_as_in_run(model, tmp_path / "run", small_dataset(), 2)


def test_a_model_without_a_network_has_no_embeddings(run, tmp_path):
    model = bench.load_model(export(run.folder, tmp_path / "model", method="majority").folder)
    with pytest.raises(InputError, match="majority has no embeddings"):
        model.predict(small_dataset(), embeddings=True)


def test_a_trainer_that_keeps_no_model_is_passed_over_or_refused(tmp_path):
    run = sweep(tmp_path / "run", ["majority", ALPHA], space={}).folder
    assert export(run, tmp_path / "model").description.method == "majority"
    with pytest.raises(InputError, match="alpha cannot be exported"):
        export(run, tmp_path / "other", method="alpha")


def test_retraining_to_the_best_epoch_keeps_the_schedule_and_the_average(tmp_path):
    space = {"cosine": True, "averaging": 0.3, "lr": 0.03, "batch_size": 4, "hidden_channels": 8}
    own = {"small": {"epochs": 12}}
    run = sweep(tmp_path / "run", ["gin"], space=space, per_dataset=own)
    assert run.results.epoch.between(3, 11).any()
    assert export(run.folder, tmp_path / "model").reproduced


@pytest.mark.parametrize(
    ("method", "dataset", "options", "columns"),
    [
        ("cos-gcn", "demo-regression", {"task": "regression"}, "^prediction$"),
        ("gin", "demo-tasks", {"edge_features": True}, r"^p\("),
        ("cos-gin", "demo-cycles", {"cliques": False}, r"^p\("),
        ("cos-gin", "demo-cycles", {"space": {"without_statistics": "node:degree"}}, r"^p\("),
        *[
            (name, "demo-cycles", {"task": "anomaly", "anomalous_class": "5-6"}, "anomaly_score")
            for name, method in METHODS.items()
            if "anomaly" in method.target_kinds and method.trainer_type.embeds
        ],
    ],
)
def test_every_task_and_form_of_input(method, dataset, options, columns, tmp_path):
    sweep(tmp_path / "run", [method], [dataset], **options)
    assert bench.export_model(tmp_path / "run", out=tmp_path / "model", fold=0).reproduced
    table = bench.load_model(tmp_path / "model").predict(dataset, embeddings=True)
    graphs, stored = stored_predictions(tmp_path / "run")
    np.testing.assert_allclose(table.filter(regex=columns).iloc[graphs], stored, 1e-4, 1e-5)
    assert np.isfinite(table.embedding_0).all()
    if "anomaly_score" in table:
        calls = table.sort_values("anomaly_score").prediction
        assert calls.is_monotonic_decreasing and set(calls) == {"normal", "anomalous"}


def test_the_model_is_the_mean_of_its_folds_and_carries_the_runs_score(run, tmp_path):
    def predict(fold):
        out = export(run.folder, tmp_path / str(fold), method="COS_GIN", fold=fold).folder
        return bench.load_model(out).predict(small_dataset(), embeddings=True)

    whole, folds = predict(None), [predict(fold) for fold in range(3)]
    np.testing.assert_allclose(whole["p(yes)"], np.mean([f["p(yes)"] for f in folds], 0), 1e-6)
    spread = np.std([fold["p(yes)"] for fold in folds], axis=0, ddof=1)
    np.testing.assert_allclose(whole.spread, spread, atol=1e-6)
    assert spread.max() > 1e-3 and folds[0].spread.isna().all()
    vectors = [table.filter(like="embedding") for table in (whole, *folds)]
    np.testing.assert_array_equal(vectors[0], np.hstack(vectors[1:]))
    assert list(whole.prediction) == ["yes" if p > 0.5 else "no" for p in whole["p(yes)"]]
    scores = {s.metric: s.mean for s in bench.load_model(tmp_path / "None").description.scores}
    expected = run.results[run.results.method == "cos-gin"].groupby("metric").value.mean()
    assert scores == pytest.approx(dict(expected))


def test_without_a_method_the_best_on_validation_is_taken(run, tmp_path):
    fits = run.fits
    winners = fits.sort_values(["score", "loss"], ascending=[False, True])
    means = winners.groupby(["method", "fold"]).head(1).groupby("method")[["score", "loss"]].mean()
    best = means.sort_values(["score", "loss"], ascending=[False, True]).index[0]
    assert export(run.folder, tmp_path / "model").description.method == best


def test_it_says_when_retraining_does_not_repeat_the_run(run, tmp_path):
    copy = shutil.copytree(run.folder, tmp_path / "run")
    with closing(sqlite3.connect(copy / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE fits SET config = json_set(config, '$.lr', 0.1)")
        for row in ledger.execute("SELECT * FROM fits").fetchall():
            put(ledger, "fits", row[:-1])
    result = export(copy, tmp_path / "model", method="gin")
    assert not result.reproduced and "differ from those that the run stored" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"method": "gni"}, "not among the run's methods"),
        ({"method": "gin", "variant": "other"}, "no variant"),
        ({"fold": 3}, "folds 0 to 2"),
        ({"data": None}, "given in memory"),
        ({"data": small_dataset(21)}, "have changed"),
        ({"device": "tpu"}, "cpu or cuda"),
    ],
)
def test_a_refusal_leaves_nothing(options, told, run, tmp_path):
    with pytest.raises(InputError, match=told):
        export(run.folder, tmp_path / "model", **options)
    assert not list(tmp_path.iterdir())


def test_it_overwrites_nothing(run):
    with pytest.raises(InputError, match="already there"):
        export(run.folder, run.folder)


def test_state_outside_the_state_dict_is_refused(tmp_path):
    sweep(tmp_path / "run", [f"{MODELS}:Forgetful"])
    with pytest.raises(InputError, match="register_buffer"):
        export(tmp_path / "run", tmp_path / "model")


def test_a_model_of_format_1_still_predicts_the_same():
    """Never remake these files: users hold ones like them."""
    table = bench.load_model(FIXTURE / "model").predict(FIXTURE / "molecules.csv")
    expected = pd.read_csv(FIXTURE / "predictions.csv")
    assert list(table.prediction) == list(expected.prediction)
    np.testing.assert_allclose(table["p(ring)"], expected["p(ring)"], atol=1e-5)


def test_a_model_of_format_2_still_predicts_the_same():
    """It holds trees and each kernel, whose features are hashes. Never remake it either."""
    folder = FIXTURE.with_name("format_2")
    table = bench.load_model(folder / "model").predict(small_dataset(24))
    expected = pd.read_csv(folder / "predictions.csv")
    np.testing.assert_allclose(table[expected.columns], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"format_version": 3, "members": None}, "Upgrade cosgnn"),
        ({"members": []}, "model.json is damaged"),
        ({"weights_sha256": "0"}, "weights.safetensors is damaged"),
        ({"method": "gin"}, "do not fit gin"),
        ({"method": "model/stowaway.py:Net"}, "which this cosgnn lacks"),
        ({"method": "model/stowaway.py:Net", "code": "1"}, "Name that again"),
    ],
)
def test_an_altered_folder_is_refused_and_nothing_in_it_runs(change, told, home):
    folder = shutil.copytree(FIXTURE / "model", home / "model")
    (folder / "stowaway.py").write_text("open('ran', 'w').close()")
    content = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(content | change))
    with pytest.raises(InputError, match=told):
        bench.load_model(folder)
    assert not (home / "ran").exists()
