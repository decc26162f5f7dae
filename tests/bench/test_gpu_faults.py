"""A fault on a GPU costs time, and never a fit or a score."""

import json
import os
from collections import Counter

import psutil
import pytest

from bench.execution import executors, placement
from bench.search.scheduler import MAX_LOSSES
from cosgnn.gpu.levels import Level
from tests.bench.support import ALPHA, BETA, assert_same_run, started, toy_sweep, write_one_fold
from tests.bench.test_search import deliver, scheduler

STUDY = {"methods": [ALPHA, BETA], "trials": 8}


@pytest.fixture
def one_gpu(monkeypatch):
    monkeypatch.setattr(placement, "gpu_count", lambda: 1)
    monkeypatch.setattr(executors, "gpu_level", lambda index: Level.STREAMS)


@pytest.mark.parametrize(
    ("broken", "subject", "level", "serial"),
    [
        ("streams", "every method", "graphs", True),
        ("graphs", "alpha", "kernels", True),
        pytest.param("kernels", "alpha", "plain", False, marks=pytest.mark.ray),
    ],
)
def test_the_sweep_drops_to_the_level_that_works(
    tmp_path, monkeypatch, one_gpu, log, broken, subject, level, serial
):
    toy_sweep(tmp_path / "undisturbed", **STUDY)
    log.unlink()
    monkeypatch.setenv("TOY_BROKEN_LEVEL", broken)
    result = toy_sweep(tmp_path / "run", serial=serial, **STUDY)
    assert_same_run(tmp_path / "run", tmp_path / "undisturbed")
    fallbacks = json.loads((tmp_path / "run/run.json").read_text())["gpu_fallbacks"]
    assert {name: about["level"] for name, about in fallbacks.items()} == {subject: level}
    assert any(subject in note and "illegal memory access" in note for note in result.notes)
    assert len(started(log)) <= len(result.fits) + 5
    if subject == "alpha":
        assert {line["level"] for line in started(log) if "beta" in line["key"]} == {"streams"}


def test_a_fit_has_failed_only_once_it_has_failed_on_the_cpu(tmp_path, one_gpu, log):
    result = toy_sweep(tmp_path, space={"fault": ["raise", "none"]}, trials=2)
    assert Counter(result.fits.status) == {"done": 3, "failed": 3}
    tries = [line for line in started(log) if line["fault"] == "raise"]
    levels = [line["level"] for line in tries if line["key"] == tries[0]["key"]]
    assert levels == ["streams", "streams", "kernels", "plain", "cpu"]
    assert "gpu_fallbacks" not in json.loads((tmp_path / "run.json").read_text())


def test_a_lost_node_lowers_no_level_until_it_keeps_happening():
    dealer, levels = scheduler([], folds=1, trials=1), []
    for _ in range(MAX_LOSSES + 1):
        bundle = dealer.next_bundle(1, "cuda")
        levels += [fit.gpu_level for fit in bundle.pending.values()]
        dealer.lose(bundle, "The node was preempted.")
    assert levels == [Level.STREAMS] * MAX_LOSSES + [Level.KERNELS]
    deliver(dealer, bundle := dealer.next_bundle(1, "cuda"), list(bundle.pending.values()))
    assert dealer.finished


def test_a_gpu_that_fails_every_check_leaves_the_sweep_to_the_cpu(
    tmp_path, monkeypatch, one_gpu, log
):
    monkeypatch.setattr(executors, "gpu_level", lambda index: Level.CPU)
    assert toy_sweep(tmp_path, device="cuda", trials=1).complete
    assert {line["device"] for line in started(log)} == {"cpu"}


def test_a_serial_sweep_outlives_a_worker_that_dies_and_keeps_one_that_grows(
    tmp_path, one_gpu, log
):
    result = toy_sweep(tmp_path / "grown", space={"fault": "grow"}, trials=1)
    assert result.complete
    (worker,) = {line["pid"] for line in started(log)}
    assert worker != os.getpid() and not psutil.pid_exists(worker)

    once = {"splits": write_one_fold(tmp_path), "repeats": 1}
    result = toy_sweep(tmp_path / "killed", space={"fault": ["none", "kill"]}, **once)
    assert Counter(result.fits.status) == {"done": 1, "failed": 1}
