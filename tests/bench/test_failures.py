import json

import pytest

from bench.errors import SweepError
from tests.bench.support import (
    ALPHA,
    BETA,
    TOYS,
    assert_same_run,
    recorded,
    started,
    toy_sweep,
    write_study,
)

FAULTY = {"fault": ["none", "raise", "diverge", "memory", "crowded"], "x": [1, 2, 3]}


def test_a_failed_fit_keeps_its_reason_cannot_win_and_spares_its_mates(tmp_path, log):
    result = toy_sweep(tmp_path / "run", space=FAULTY, trials=15, pruning=False)
    fits = result.fits.assign(fault=[json.loads(text)["fault"] for text in result.fits.config])
    assert set(zip(fits.fault, fits.status, fits.reason, strict=True)) == {
        ("none", "done", ""),
        ("crowded", "done", ""),
        ("raise", "failed", "ZeroDivisionError: the toy [b]broke"),
        ("memory", "out_of_memory", "MemoryError: the toy is too large"),
        ("diverge", "diverged", "the loss is NaN"),
    }
    assert {json.loads(text)["fault"] for text in result.results.config} <= {"none", "crowded"}
    assert result.complete

    tries = started(log)
    assert any(line["fault"] == "crowded" and line["bundle"] > 1 for line in tries)
    last_tries = {line["key"]: line for line in tries if line["fault"] in ("raise", "memory")}
    assert {line["bundle"] for line in last_tries.values()} == {1}


def test_a_failed_cell_exits_1_and_the_report_says_why(tmp_path, cli):
    space = {"x": [1, 2], "methods": {"beta": {"fault": "raise"}}}
    study = write_study(tmp_path / "study.yaml", methods=[ALPHA, BETA], space=space, serial=True)
    ended = cli("sweep", study, "--out", tmp_path / "run")
    assert ended.code == 1
    assert "beta on demo-cycles failed in 3 of 3 folds: ZeroDivisionError" in ended.stderr
    assert "the toy [b]broke" in (tmp_path / "run/report/index.html").read_text()
    shown = cli("status", tmp_path / "run").stdout
    assert "6 × beta on demo-cycles, failed: ZeroDivisionError: the toy [b]broke" in shown
    assert "ended with failures" in shown


def test_a_run_in_which_everything_failed_says_why(tmp_path):
    result = toy_sweep(tmp_path, space={"fault": "diverge"}, repeats=2, report=True)
    assert not result.complete
    assert result.results.empty
    assert list(result.failures.reason) == ["the loss is NaN"] * 3
    assert "the loss is NaN" in (tmp_path / "report/index.html").read_text()


def test_retrying_failed_fits_gives_the_run_that_never_failed(tmp_path, monkeypatch):
    study = {"space": {"fault": ["none", "raise"], "x": list(range(9))}, "repeats": 2}
    assert "failed" in set(toy_sweep(tmp_path / "run", **study).fits.status)
    monkeypatch.setenv("TOY_MENDED", "1")
    assert "failed" in set(toy_sweep(tmp_path / "run", **study).fits.status)
    toy_sweep(tmp_path / "run", retry_failed=True, **study)
    toy_sweep(tmp_path / "fresh", **study)
    assert_same_run(tmp_path / "run", tmp_path / "fresh")


def test_a_method_that_does_not_apply_is_marked_and_is_no_failure(tmp_path, cli, log):
    datasets = ["demo-cycles", "demo-motifs"]
    study = write_study(tmp_path / "s.yaml", methods=[f"{TOYS}:picky"], datasets=datasets, trials=1)
    note = "picky does not run on demo-motifs: it takes two classes"
    planned = cli("sweep", study, "--dry-run", "--out", tmp_path / "run").stdout
    assert "3 fits" in planned
    assert note in planned

    ended = cli("sweep", study, "--serial", "--out", tmp_path / "run")
    assert ended.code == 0
    assert note in ended.stdout
    assert note in cli("status", tmp_path / "run").stdout
    assert {line["dataset"] for line in started(log)} == {"demo-cycles"}
    assert "it takes two classes" in (tmp_path / "run/report/index.html").read_text()


def test_a_further_seed_that_fails_shows_as_an_empty_score(tmp_path):
    result = toy_sweep(tmp_path, space={"fault": "unlucky"}, repeats=2)
    assert result.results.groupby("seed").value.count().to_dict() == {0: 18, 1: 0}
    assert "3 diverged" in result.notes[0]


def test_a_package_that_a_worker_lacks_stops_the_sweep_and_blames_no_fit(tmp_path, monkeypatch):
    def lacking(name):
        raise ImportError(f"No module named {name!r}")

    monkeypatch.setattr("bench.execution.worker.import_module", lacking)
    with pytest.raises(SweepError, match="cannot import the code of alpha"):
        toy_sweep(tmp_path)
    assert not recorded(tmp_path)
