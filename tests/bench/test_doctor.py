import re

import pytest
import torch

from bench import environment
from bench.measures import doctor
from cosgnn.gpu.levels import Level, Verdict
from cosgnn.ops import cpu


@pytest.fixture(autouse=True)
def _brief(monkeypatch):
    monkeypatch.setattr(doctor, "SECONDS", 0.01)
    monkeypatch.setattr(doctor, "COPIES", 1)


def test_it_says_what_is_used_and_times_both_sides(cli):
    ended = cli("doctor", "--device", "CPU")
    assert ended.code == 0
    assert "cosgnn uses the CPU, as asked." in ended.stdout
    timings = re.findall(r"(\S+) +cosgnn +([\d.]+) +PyG +([\d.]+) +([\d.]+)x", ended.stdout)
    assert [method for method, *_ in timings] == ["gin", "cos-gin"]
    for _, *numbers in timings:
        ours, theirs, ratio = map(float, numbers)
        assert ratio == pytest.approx(theirs / ours, rel=0.1, abs=0.06)


def test_it_names_the_failed_check_and_its_remedy(cli, monkeypatch):
    for module in (doctor, environment):
        monkeypatch.setattr(module, "gpu_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "Simulated")
    monkeypatch.setattr(doctor, "check_gpu", lambda *_, **__: Verdict(Level.PLAIN, "No compiler"))
    monkeypatch.setattr(doctor, "lower", lambda *_: None)
    monkeypatch.setattr(doctor, "_examine_training", lambda device: [f"Timed on {device}"])
    ended = cli("doctor")
    assert ended.code == 0
    states = re.findall(r"^  (passed|FAILED|not run)", ended.stdout, re.MULTILINE)
    assert states == ["passed", "FAILED", "not run", "not run"]
    assert re.search("PyTorch's own operations.*No compiler.*python3-dev", ended.stdout)
    assert "Timed on cuda" in ended.stdout


def test_it_exits_1_if_the_fast_path_computes_something_else(cli, monkeypatch):
    pool = cpu.pool
    monkeypatch.setattr(
        cpu, "pool", lambda x, ptr, weight, *rest: pool(x, ptr, weight**3 * 9 - 8 * weight, *rest)
    )
    ended = cli("doctor", "--device", "cpu")
    assert ended.code == 1
    assert "Training does not work on this machine" in ended.stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_an_input_error(cli):
    ended = cli("doctor", "--device", "cuda")
    assert ended.code == 2
    assert "torch finds no GPU" in ended.stderr
