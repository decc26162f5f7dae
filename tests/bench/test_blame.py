"""A fit fails only for what its own model did, and no model can end or hold up the sweep."""

import json
import os
import signal
import sys
import time

import pytest
import torch
from torch_geometric.nn import global_mean_pool

import bench
from bench.errors import SweepError
from bench.execution import worker
from cosgnn.errors import InputError
from tests.bench.support import assert_same_run, recorded, toy_sweep, write_one_fold
from tests.bench.toys import MISHAPS, meet_mishap


class Moody(torch.nn.Module):
    """It misbehaves on the batches of a fit, which are larger than a trial batch."""

    def __init__(self, in_channels, out_channels, mood="calm", least=8):
        super().__init__()
        self.linear, self.mood, self.least = torch.nn.Linear(in_channels, out_channels), mood, least

    def forward(self, data):
        if data.num_graphs >= self.least:
            meet_mishap()
        if self.mood == "exit" and data.num_graphs >= self.least:
            sys.exit(0)
        while self.mood == "hang" and data.num_graphs >= self.least:
            pass
        if self.mood == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.mood == "slow":
            time.sleep(0.05)
        return self.linear(global_mean_pool(data.x, data.batch))


def sweep(out, epochs=1, fit_timeout=None, serial=True, **space):
    result = bench.sweep(
        methods=[f"{__name__}:Moody"], datasets=["demo-cycles"], space=space,
        splits=write_one_fold(out.parent), repeats=1,
        epochs=epochs, fit_timeout=fit_timeout, out=out, serial=serial, report=False, device="cpu",
    )  # fmt: skip
    moods = [json.loads(config).get("mood") for config in result.fits.config]
    return result.fits.assign(mood=moods)


@pytest.fixture
def mishaps(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "RETRY_SECONDS", (0, 0))
    monkeypatch.setenv("TOY_MISHAPS", str(folder := tmp_path / "mishaps"))
    folder.mkdir()
    return folder


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_lasting_fault_stops_the_sweep_and_a_passing_one_is_retried(mishap, mishaps, tmp_path):
    toy_sweep(tmp_path / "calm")
    (lasting := mishaps / f"{mishap}.lasting").touch()
    with pytest.raises(SweepError, match=r"while training alpha on demo-cycles.*none is blamed"):
        toy_sweep(tmp_path / "run")
    assert not recorded(tmp_path / "run")
    lasting.rename(mishaps / mishap)
    toy_sweep(tmp_path / "run")
    assert not list(mishaps.iterdir())
    assert_same_run(tmp_path / "run", tmp_path / "calm")


def test_a_full_disk_inside_a_network_is_not_its_failure(tmp_path, mishaps):
    sweep(tmp_path / "calm", lr=[0.01, 0.1])
    for mishap in ("disk", "save"):
        (mishaps / mishap).touch()
    sweep(tmp_path / "run", lr=[0.01, 0.1])
    assert not list(mishaps.iterdir())
    assert_same_run(tmp_path / "run", tmp_path / "calm")


def test_a_network_that_exits_or_hangs_fails_alone_and_is_named(tmp_path):
    fits = sweep(tmp_path / "run", fit_timeout=0.5, mood=["calm", "exit", "hang"])
    assert set(zip(fits.mood, fits.status, strict=True)) == {
        ("calm", "done"),
        ("exit", "failed"),
        ("hang", "timed_out"),
    }
    assert fits.query("mood == 'hang'").reason.str.contains(r"in forward \(test_blame.py").all()
    assert fits.query("mood == 'exit'").reason.eq("SystemExit: 0").all()


def test_the_trial_batch_survives_an_exit_and_a_hang(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="failed on a trial batch"):
        sweep(tmp_path / "exit", mood="exit", least=1)
    monkeypatch.setattr("bench.search.scheduler.MAX_STALLS", 1)
    assert set(sweep(tmp_path / "hang", fit_timeout=0.2, mood="hang", least=1).status) == {
        "timed_out"
    }


def test_a_fit_may_take_longer_than_the_limit_while_it_makes_progress(tmp_path):
    fits = sweep(tmp_path / "run", epochs=6, fit_timeout=0.5, mood="slow")
    assert set(fits.status) == {"done"}
    assert fits.train_seconds.min() > 0.5


@pytest.mark.ray
def test_a_crash_in_the_trial_batch_spares_the_driver_of_a_sweep_on_ray(tmp_path):
    fits = sweep(tmp_path / "run", serial=False, mood=["calm", "crash"])
    assert dict(zip(fits.mood, fits.status, strict=True)) == {"calm": "done", "crash": "failed"}
