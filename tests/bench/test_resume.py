import json
import sqlite3
from contextlib import closing

import pytest

import bench
from bench.run.folder import claim
from cosgnn.data.loading import load_dataset
from cosgnn.errors import InputError
from tests.bench.support import (
    ALPHA,
    BETA,
    TOY_STUDY,
    assert_same_run,
    recorded,
    scores,
    started,
    toy_sweep,
    write_study,
    write_tu,
)


def test_a_finished_run_trains_nothing_more(tmp_path, log):
    first = toy_sweep(tmp_path / "run")
    assert len(started(log)) == 36
    again = toy_sweep(tmp_path / "run")
    assert len(started(log)) == 36
    assert again.complete
    assert again.results.equals(first.results)


@pytest.mark.parametrize(
    ("before", "after", "new_fits"),
    [
        ({"trials": 6}, {"trials": 15}, 27),
        ({}, {"methods": [BETA, ALPHA]}, 36),
        ({}, {"datasets": ["demo-motifs", "demo-cycles"]}, 36),
        ({"repeats": 2}, {"repeats": 4}, 6),
        ({"trials": 12}, {"trials": 5}, 0),
    ],
)
def test_a_changed_budget_runs_only_new_work_and_equals_a_fresh_run(
    tmp_path, log, before, after, new_fits
):
    toy_sweep(tmp_path / "grown", **before)
    log.unlink()
    toy_sweep(tmp_path / "grown", **after)
    assert len(started(log)) == new_fits
    toy_sweep(tmp_path / "fresh", **after)
    assert_same_run(tmp_path / "grown", tmp_path / "fresh")


def test_further_seeds_retrain_the_winner(tmp_path):
    results = toy_sweep(tmp_path / "run", repeats=3, seed=7).results
    fold = results.query("fold == 1 and metric == 'auroc'")
    assert list(fold.seed) == [7, 8, 9]
    assert (fold.config.nunique(), fold.value.nunique()) == (1, 3)


def test_naming_only_new_work_keeps_the_old_and_never_mixes_budgets(tmp_path):
    toy_sweep(tmp_path / "run", trials=4)
    both = toy_sweep(tmp_path / "run", trials=4, methods=[BETA])
    assert set(both.results.method) == {"alpha", "beta"}

    raised = toy_sweep(tmp_path / "run", trials=8, methods=[BETA])
    other = {"method": "beta", "variant": "", "trials": 8, "repeats": 1}
    assert raised.reached == {"demo-cycles": {"trials": 4, "repeats": 1, "others": [other]}}
    for table, method in (
        (both.results, "alpha"),
        (toy_sweep(tmp_path / "b", trials=8, methods=[BETA]).results, "beta"),
    ):
        found, expected = (t.query(f"method == '{method}'") for t in (raised.results, table))
        assert found.value.tolist() == expected.value.tolist()
    assert raised.complete
    assert "lack 12 fits" in raised.notes[1]

    bench.sweep(out=tmp_path / "run", serial=True, report=False)
    toy_sweep(tmp_path / "fresh", trials=8, methods=[ALPHA, BETA])
    assert_same_run(tmp_path / "run", tmp_path / "fresh")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epochs": 21}, "epochs was 20 and is now 21"),
        ({"folds": 4}, "folds was 3"),
        ({"seed": 1}, "raise --repeats"),
        ({"split_seed": 1}, "split_seed was 0"),
        ({"metric": "auroc"}, "metric was"),
        ({"sampler": "random"}, "sampler was"),
        ({"pruning": False}, "pruning was true"),
        ({"features": "labels"}, "features was"),
        ({"cliques": False}, "cliques was"),
        ({"space": {"x": [0, 1], "y": {"low": 0, "high": 9}}}, "space of alpha, x was"),
    ],
)
def test_a_changed_protocol_or_space_is_refused_and_changes_nothing(tmp_path, change, message):
    toy_sweep(tmp_path, trials=1)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        toy_sweep(tmp_path, **change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_changed_data_is_refused_but_moved_data_is_not(tmp_path):
    dataset = load_dataset("demo-cycles")
    toy_sweep(tmp_path / "run", trials=1, datasets=[write_tu(tmp_path / "a", "X", dataset)])
    toy_sweep(tmp_path / "run", trials=2, datasets=[write_tu(tmp_path / "b", "X", dataset)])
    flipped = write_tu(tmp_path / "c", "X", dataset, 1 - dataset.labels)
    with pytest.raises(InputError, match="labels of X have changed"):
        toy_sweep(tmp_path / "run", datasets=[flipped])


def test_a_budget_that_a_command_does_not_name_is_not_lowered(tmp_path):
    toy_sweep(tmp_path, repeats=2)
    unnamed = {key: value for key, value in TOY_STUDY.items() if key != "trials"}
    added = bench.sweep(unnamed, methods=[BETA], out=tmp_path, serial=True, report=False)
    assert added.reached == {"demo-cycles": {"trials": 12, "repeats": 2, "others": []}}


def test_a_moved_run_goes_on(tmp_path, log):
    toy_sweep(tmp_path / "old", trials=4)
    (tmp_path / "old").rename(tmp_path / "new place?#")
    bench.sweep(out=tmp_path / "new place?#", trials=12, serial=True, report=False)
    assert len(started(log)) == 36
    toy_sweep(tmp_path / "fresh")
    assert_same_run(tmp_path / "new place?#", tmp_path / "fresh")


def test_a_second_driver_is_refused(tmp_path):
    toy_sweep(tmp_path, trials=1)
    with claim(tmp_path), pytest.raises(InputError, match="Another sweep is running"):
        toy_sweep(tmp_path)
    assert len(recorded(tmp_path)) == 3


def test_a_ledger_left_empty_by_a_kill_is_a_new_run(tmp_path):
    (tmp_path / "ledger.sqlite").touch()
    assert toy_sweep(tmp_path).complete


def test_a_newer_format_is_refused(tmp_path):
    toy_sweep(tmp_path, trials=1)
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="Upgrade cosgnn"):
        toy_sweep(tmp_path)


def test_the_time_limit_breaks_into_a_fit_and_the_run_goes_on(tmp_path, cli, monkeypatch):
    study = write_study(tmp_path / "study.yaml", serial=True)
    toy_sweep(tmp_path / "run", trials=4)
    with monkeypatch.context() as patch:
        patch.setenv("TOY_SECONDS", "600")
        ended = cli("sweep", study, "--out", tmp_path / "run", "--time-limit", "3s")
    assert ended.code == 1
    assert "24 fits to go" in ended.stderr
    assert json.loads((tmp_path / "run/run.json").read_text())["state"] == "incomplete"
    assert len(scores(tmp_path / "run", "fits.csv")) == 12
    assert "stopped" in cli("status", tmp_path / "run").stdout

    toy_sweep(tmp_path / "run")
    toy_sweep(tmp_path / "fresh")
    assert_same_run(tmp_path / "run", tmp_path / "fresh")
