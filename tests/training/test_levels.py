"""Whatever is wrong with a GPU, the self-check finds its level, and the scores are right."""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from cosgnn.gpu import verdict
from cosgnn.gpu.levels import MAX_FITS_AT_ONCE, Level, Verdict
from cosgnn.gpu.verdict import SlowerPathWarning
from cosgnn.nn.models.gin import GIN
from tests.training import simulated_gpu
from tests.training.fits import GRAPHS, SPLIT, engine, outcome, run, spec, trained
from tests.training.simulated_gpu import inject, simulate_gpu

SPECS = [
    spec(method, key=method, lr=1e-3, averaging=0.2, options={"readout": "mean"})
    for method in ("cos-gin", "gat", "gcn")
]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def outcomes(on):
    return {result.key: outcome(result) for result in on.run(SPECS)}


@pytest.fixture(scope="module")
def expected():
    return outcomes(engine(merge_twins=False, record=False))


@pytest.fixture
def check_by(monkeypatch, tmp_path):
    monkeypatch.setenv("COSGNN_CACHE", str(tmp_path))
    return lambda *arguments: monkeypatch.setattr(verdict, "COMMAND", (sys.executable, *arguments))


@pytest.mark.parametrize(
    ("fault", "level", "reason"),
    [
        ("none", Level.STREAMS, ""),
        ("race", Level.GRAPHS, "curves differ"),
        ("wrong-replay", Level.KERNELS, "curves differ|finite"),
        ("failed-capture", Level.KERNELS, "not permitted"),
        ("wrong-kernel", Level.PLAIN, "neighbour_sum at width 1 is off"),
        ("no-compiler", Level.PLAIN, "C compiler.*python3-dev"),
        ("crash", Level.PLAIN, "ended with code 11"),
        ("unsupported", Level.CPU, "no kernel image"),
    ],
)
def test_each_fault_is_found_and_costs_no_score(
    expected, monkeypatch, check_by, fault, level, reason
):
    check_by(simulated_gpu.__file__, fault)
    inject(simulate_gpu(monkeypatch, None), monkeypatch, fault)
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = outcomes(on := engine())
    assert verdict.gpu_level(0) == level
    assert (on.device == simulated_gpu.DEVICE) == (level > Level.CPU)
    said = [w for w in caught if w.category is SlowerPathWarning]
    assert len(said) == bool(reason)
    for warning in said:
        with pytest.raises(SlowerPathWarning, match=reason):
            raise warning.message
    assert_close(found, expected, rtol=0, atol=1e-4)


def passing(count, then=""):
    return "-c", f"print({count} * '{verdict.PASSED}\\n', flush=True); {then}"


def test_a_verdict_is_cached_until_the_machine_changes_or_doctor_asks(monkeypatch, check_by):
    simulate_gpu(monkeypatch, None)
    check_by(*passing(1, f"print('{verdict.FAILED}No compiler')"))
    assert verdict.check_gpu(0) == Verdict(Level.PLAIN, "No compiler")
    check_by(*passing(4))
    assert verdict.check_gpu(0).level == Level.PLAIN
    assert verdict.check_gpu(0, again=True).level == Level.STREAMS
    check_by(*passing(0))
    assert verdict.check_gpu(0).level == Level.STREAMS
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "Another")
    assert verdict.check_gpu(0).level == Level.CPU


@pytest.mark.parametrize(
    "ending",
    [
        "import time; time.sleep(60)",
        f"print('{verdict.FAILED}CUDA out of memory')",
        f"print('{verdict.FAILED}OSError: No space left on device')",
    ],
)
def test_the_verdict_on_a_hung_or_full_gpu_is_not_kept(monkeypatch, check_by, ending):
    simulate_gpu(monkeypatch, None)
    monkeypatch.setattr(verdict, "SECONDS", 2)
    check_by(*passing(2, ending))
    assert verdict.check_gpu(0).level == Level.KERNELS
    check_by(*passing(4))
    assert verdict.check_gpu(0).level == Level.STREAMS


def test_a_damaged_or_unwritable_cache_only_costs_a_check(monkeypatch, check_by, tmp_path):
    simulate_gpu(monkeypatch, None)
    check_by(*passing(4))
    verdict.check_gpu(0)
    (stored,) = tmp_path.glob("gpu/*.json")
    for damaged in ("[9", stored.read_text().replace("4", "0")):
        stored.write_text(damaged)
        assert verdict.check_gpu(0).level == Level.STREAMS
    monkeypatch.setenv("COSGNN_CACHE", str(Path(__file__) / "cache"))
    assert verdict.check_gpu(0).level == Level.STREAMS


@pytest.mark.parametrize("fault", ["no-compiler", "failed-capture"])
def test_a_fault_that_the_check_missed_costs_no_fit(expected, monkeypatch, fault):
    inject(simulate_gpu(monkeypatch), monkeypatch, fault)
    with pytest.warns(SlowerPathWarning):
        assert_close(outcomes(engine()), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("failures", "recorded"), [(1, True), (10**6, False)])
@pytest.mark.filterwarnings("ignore::cosgnn.gpu.verdict.SlowerPathWarning")
def test_a_capture_without_memory_is_retried_and_then_left_out(monkeypatch, failures, recorded):
    gpu = simulate_gpu(monkeypatch)
    undisturbed, gpu.captures = run(spec()), 0

    def starve():
        if gpu.captures <= failures:
            raise torch.OutOfMemoryError("CUDA out of memory")

    gpu.on_capture = starve
    result = run(spec())
    assert result.recorded == recorded
    assert outcome(result) == outcome(undisturbed)


@pytest.mark.parametrize("free_bytes", [100, 0])
def test_a_full_gpu_reuses_its_captured_steps(monkeypatch, free_bytes):
    gpu = simulate_gpu(monkeypatch)
    gpu.free_bytes = free_bytes
    specs = [spec("gcn", seed=seed, epochs=40 if seed < 31 else 2) for seed in range(96)]
    assert {result.status for result in engine().run(specs)} == {"done"}
    assert gpu.captures <= 2 * (MAX_FITS_AT_ONCE if free_bytes else 1)


def test_fits_of_many_shapes_never_share_a_stream(monkeypatch):
    simulate_gpu(monkeypatch)
    specs = [spec("gcn", options={"hidden_channels": 1 + n}) for n in range(40)]
    assert all(result.recorded for result in engine().run(specs))


def test_a_reused_trainer_keeps_no_other_folds_sizes(gpu):
    """The weights have the same shapes in both folds."""
    on, nodes = engine(gpu), np.diff(GRAPHS.node_ptr)[SPLIT.train]
    fit = replace(spec("cosgnn.nn.hierarchical.muchgcn:MuchGCNM"), options={"hidden_channels": 8})
    assert run(fit, on).recorded
    smaller = replace(fit, split=replace(SPLIT, train=SPLIT.train[nodes < nodes.max()]))
    assert trained(on, smaller)[1].model.network.sizes() == {"largest": nodes.max() - 1}


@pytest.mark.cuda
@needs_gpu
@pytest.mark.parametrize("level", list(Level))
def test_each_level_of_a_real_gpu_gives_the_cpus_scores(expected, level):
    assert verdict.gpu_level(0) == Level.STREAMS
    assert_close(outcomes(engine("cuda", level=level)), expected, rtol=0, atol=1e-4)


@pytest.mark.cuda
@needs_gpu
def test_a_real_capture_can_fail_and_leave_torch_usable(monkeypatch):
    undisturbed, bind = outcome(run(spec(), engine("cuda"))), simulated_gpu.Tape.bind
    with monkeypatch.context() as patch, pytest.warns(SlowerPathWarning, match="capture failed"):
        patch.setattr(simulated_gpu.Tape, "bind", lambda tape, arena: lambda: arena[0].item())
        assert outcome(run(spec(), engine("cuda"))) == undisturbed
    assert simulated_gpu.Tape.bind is bind
    torch.cuda.empty_cache()
    assert torch.rand(9, device="cuda").std() > 0
    assert outcome(run(spec(), engine("cuda"))) == undisturbed


class Inverts(GIN):
    def embed(self, batch):
        one = torch.linalg.inv(torch.eye(2, device=batch.x.device))[0, 0]
        return one * super().embed(batch)


@pytest.mark.cuda
@needs_gpu
@pytest.mark.filterwarnings("error:.*capture failed")
@pytest.mark.filterwarnings("ignore:.*sets capturable")
def test_a_step_that_waits_for_the_gpu_is_never_captured():
    result = run(spec(f"{__name__}:Inverts"), engine("cuda"))
    assert result.status == "done" and not result.recorded
