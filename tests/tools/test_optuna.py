import json
from wsgiref.util import setup_testing_defaults

import optuna
import optuna_dashboard
import pytest
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

import bench
from tests.bench.support import toy_sweep

SPACE = {"x": list(range(8)), "y": {"low": 0.0, "high": 9.0}, "fault": ["none", "raise"]}
STATES = {"done": "Complete", "pruned": "Pruned", "failed": "Fail"}


def dashboard(storage, path):
    request, statuses = {"PATH_INFO": path}, []
    setup_testing_defaults(request)
    body = optuna_dashboard.wsgi(storage)(request, lambda status, *_: statuses.append(status))
    assert statuses == ["200 OK"]
    # A browser's parser refuses NaN.
    return json.loads(b"".join(body), parse_constant=pytest.fail)


def assert_shows(storage, fits):
    storage = JournalStorage(JournalFileBackend(str(storage)))
    studies = dashboard(storage, "/api/studies")["study_summaries"]
    assert len(studies) == 3
    for study, (fold, own) in zip(
        sorted(studies, key=lambda study: study["study_name"]), fits.groupby("fold"), strict=True
    ):
        assert f" on demo-cycles, fold {fold} [" in study["study_name"]
        trials = dashboard(storage, f"/api/studies/{study['study_id']}")["trials"]
        for trial, fit in zip(trials, own.itertuples(), strict=True):
            assert (trial["number"], trial["state"]) == (fit.number, STATES[fit.status])
            assert len(trial["intermediate_values"]) == fit.epochs
            assert fit.status == "failed" or trial["values"] == [fit.score]
            shown = {own["name"]: own["param_external_value"] for own in trial["params"]}
            assert shown == {name: str(json.loads(fit.config)[name]) for name in SPACE}


def test_the_dashboard_shows_each_fit_once_as_the_run_changes(tmp_path, cli, monkeypatch):
    run = tmp_path / "run"
    for trials in (6, 20, 20):
        fits = toy_sweep(run, space=SPACE, trials=trials).fits
        assert f"optuna-dashboard {run}/optuna.log" in cli("optuna", run).stdout
    assert set(fits.status) == set(STATES)
    assert_shows(run / "optuna.log", fits)
    size, run = (run / "optuna.log").stat().st_size, run.rename(tmp_path / "moved")
    monkeypatch.setenv("TOY_MENDED", "1")
    fits = toy_sweep(run, space=SPACE, trials=20, retry_failed=True).fits
    assert cli("optuna", run).code == 0 and (run / "optuna.log").stat().st_size > size
    assert_shows(run / "optuna.log", fits)


def test_runs_share_a_database_and_other_files_are_left_alone(tmp_path, cli):
    names = []
    for seed in (0, 1, 1):
        toy_sweep(run := tmp_path / str(seed), trials=2, epochs=2, seed=seed)
        names += bench.export_searches(run, tmp_path / "new" / "all.db")
    studies = optuna.get_all_study_summaries(f"sqlite:///{tmp_path}/new/all.db")
    assert {study.study_name: study.n_trials for study in studies} == dict.fromkeys(names, 2)
    assert len(studies) == 6
    for name in ("results.csv", "ledger.sqlite"):
        before = (run / name).read_bytes()
        assert cli("optuna", run, "--out", run / name).code == 2
        assert (run / name).read_bytes() == before
    assert "Cannot open the storage" in cli("optuna", run, "--out", "nothing://here").stderr
