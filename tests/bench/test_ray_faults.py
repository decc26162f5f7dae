"""Faults of the driver, of workers and of the disk, on the product's own Ray."""

import itertools
import json
import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from bench.execution.bundles import dispatch
from bench.search.scheduler import MAX_LOSSES
from tests.bench.support import (
    ALPHA,
    BETA,
    assert_same_run,
    recorded,
    scores,
    started,
    toy_sweep,
    unshare,
    write_one_fold,
    write_study,
)

pytestmark = pytest.mark.ray


def assert_no_survivors(driver):
    def survivors():
        with suppress(psutil.Error):
            return driver.survivors()
        return ["one that has just ended"]

    deadline = time.monotonic() + 20
    while survivors() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert driver.descendants()
    assert not survivors()


def test_killed_drivers_lose_only_fits_in_flight(tmp_path, spawn, log, cli):
    study = {"methods": [ALPHA, BETA], "repeats": 2}
    run = tmp_path / "run"
    command = ("sweep", write_study(tmp_path / "study.yaml", **study), "--workers", 2, "--out", run)
    rng, kept = random.Random(0), set()
    for _ in range(2):
        # Long beside a commit on a busy disk, during which further fits would end unrecorded.
        driver = spawn(*command, TOY_SECONDS=0.8)
        goal = len(kept) + rng.randint(5, 20)
        driver.wait_until(lambda goal=goal: len(recorded(run)) >= goal)
        time.sleep(rng.uniform(0, 1.6))
        driver.process.kill()
        driver.wait(-signal.SIGKILL)
        assert_no_survivors(driver)
        assert kept.isdisjoint(line["key"] for line in started(log))
        kept = recorded(run)
        assert len({line["key"] for line in started(log)} - kept) <= 8
        log.unlink()
    assert "stopped" in cli("status", run).stdout

    spawn(*command).wait()
    assert len(started(log)) == 2 * 3 * 13 - len(kept)
    toy_sweep(tmp_path / "calm", **study)
    assert_same_run(run, tmp_path / "calm")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_signal_stops_a_long_fit_and_keeps_finished_work(tmp_path, spawn, log, cli, number):
    run = tmp_path / "run"
    toy_sweep(run)
    log.unlink()
    driver = spawn("sweep", "--methods", BETA, "--out", run, TOY_SECONDS=600)
    driver.wait_until(lambda: started(log))

    assert "running" in cli("status", run).stdout
    assert "alpha" in cli("report", run, "--no-figures", "--out", tmp_path / "report").stdout
    assert "Another sweep" in cli("sweep", "--serial", "--out", run).stderr

    os.killpg(driver.process.pid, number)  # As a terminal and `timeout` do.
    driver.wait(130)
    assert driver.stderr.startswith("Interrupted.")
    assert driver.stderr.count("\n") == 1
    assert_no_survivors(driver)
    assert list(driver.temp.iterdir()) == []
    assert len(recorded(run)) == len(scores(run, "fits.csv")) == 36
    assert json.loads((run / "run.json").read_text())["state"] == "incomplete"


def test_fits_that_raise_or_kill_their_process_fail_alone(tmp_path, log, capfd):
    faults = ["none", "kill", "raise", "memory", "diverge", "crowded", "exit", "hang"]
    space = {"x": [1, 2, 3, 4], "methods": {"beta": {"x": 1, "fault": faults}}}
    result = toy_sweep(
        tmp_path / "run",
        methods=[ALPHA, BETA],
        space=space,
        splits=write_one_fold(tmp_path),
        repeats=1,
        serial=False,
        workers=1,
        fit_timeout=1,
    )
    fits = result.fits.assign(fault=[json.loads(text).get("fault") for text in result.fits.config])
    assert set(fits.query("method == 'alpha'").status) == {"done"}
    beta = fits.query("method == 'beta'").set_index("fault")
    assert beta.status.replace("pruned", "done").to_dict() == {
        "none": "done",
        "crowded": "done",
        "kill": "failed",
        "raise": "failed",
        "memory": "out_of_memory",
        "diverge": "diverged",
        "exit": "failed",
        "hang": "timed_out",
    }
    assert beta.reason["kill"].startswith(f"Its worker died {MAX_LOSSES} times: It crashed")
    assert "no progress for 1 s, in run (toys.py" in beta.reason["hang"]
    kills = [line["bundle"] for line in started(log) if line["fault"] == "kill"]
    assert kills[-MAX_LOSSES:] == [1] * MAX_LOSSES
    assert len(kills) <= MAX_LOSSES + 2
    assert capfd.readouterr() == ("", "")
    assert result.complete


def test_workers_last_as_long_as_their_tuner_and_tuners_are_renewed(tmp_path, log, monkeypatch):
    """One search leaves a worker without work at the end of each round."""
    monkeypatch.setattr(dispatch, "TRIALS_PER_TUNER", 60)
    monkeypatch.setattr(dispatch, "TRIALS_PER_SLOT", 0)
    monkeypatch.setattr("bench.execution.placement.usable_cores", lambda: 2)
    started_trial, count = dispatch.Dispatcher.started, itertools.count()

    def trip_once(dispatcher, trial):
        started_trial(dispatcher, trial)
        if len(started(log)) > 8 and next(count) == 0:
            raise KeyError("a fault inside Tune")

    monkeypatch.setattr(dispatch.Dispatcher, "started", trip_once)
    study = {"trials": 64, "repeats": 1, "splits": write_one_fold(tmp_path)}
    before = dict(os.environ)
    toy_sweep(tmp_path / "ray", serial=False, device="cpu", **study)
    assert dict(os.environ) == before
    fits_by_worker = Counter(line["pid"] for line in started(log))
    assert os.getpid() not in fits_by_worker
    assert 64 <= fits_by_worker.total() <= 64 + 4
    assert 3 <= len(fits_by_worker) <= 10
    toy_sweep(tmp_path / "serial", **study)
    assert_same_run(tmp_path / "ray", tmp_path / "serial")


def test_a_full_disk_gives_one_message_and_a_run_that_goes_on(tmp_path, spawn):
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=160k x disk || exit 77; "$@"; s=$?; cp -r disk/run .; exit $s'
    prefix = [*unshare("--mount"), "sh", "-c", script, "sh"]
    study = write_study(tmp_path / "study.yaml", trials=32)
    driver = spawn("sweep", study, "--out", "disk/run", prefix=prefix)
    if driver.process.wait() == 77:
        pytest.skip("cannot mount a small disk here")
    driver.wait(1)
    assert "disk is full" in driver.stderr
    assert driver.stderr.count("\n") == 1
    assert 0 < len(recorded(tmp_path / "run")) < 96

    toy_sweep(tmp_path / "run", trials=32)
    toy_sweep(tmp_path / "calm", trials=32)
    assert_same_run(tmp_path / "run", tmp_path / "calm")
