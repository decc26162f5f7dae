import pytest
import torch

from cosgnn.gpu.levels import Level
from cosgnn.nn.models.gcn import GCN
from cosgnn.training.device import memory
from cosgnn.training.model.trainer import ModelTrainer
from cosgnn.training.model.trainer_cache import TrainerCache
from cosgnn.training.scheduler import FitScheduler
from cosgnn.training.spec import FitResult
from tests.training.fits import engine, outcome, run, spec


class Broken(GCN):
    def embed(self, batch):
        raise ValueError("a mistake in the model")


class ReadsOnTheHost(GCN):
    def embed(self, batch):
        return super().embed(batch) * (batch.degree.sum().item() > -1)


def test_bundle_mates_and_reused_graphs_change_nothing(gpu, monkeypatch):
    specs = [
        spec("cos-gin", key="a", seed=1, epochs=1),
        spec("gcn", key="b", seed=2, epochs=5, batch_size=5),
        spec(f"{__name__}:Broken", key="broken"),
        spec("cos-gin", key="c", seed=3, lr=1e30),
        spec("gcn", key="d", seed=4, epochs=4),
        spec("gcn", key="e", seed=5, epochs=4),
        *(spec("cos-gin", key=f"f{n}", seed=n, lr=0.003, weight_decay=0.1 * n) for n in (6, 7)),
    ]
    taken_over, take_over = [], ModelTrainer.take_over
    monkeypatch.setattr(ModelTrainer, "take_over", lambda *a: taken_over.append(take_over(*a)))
    together = {result.key: result for result in engine(gpu).run(specs)}
    on = engine(gpu)
    in_turn = {fit_spec.key: run(fit_spec, on) for fit_spec in specs}

    assert taken_over
    assert list(together) != list(in_turn)
    assert together.pop("broken").reason == "ValueError: a mistake in the model"
    assert together.pop("c").status == "diverged"
    for fit_spec in specs:
        if fit_spec.key in together:
            alone = outcome(run(fit_spec, engine(gpu)))
            assert outcome(together[fit_spec.key]) == outcome(in_turn[fit_spec.key]) == alone


def test_a_step_that_cannot_be_captured_runs_eagerly(gpu):
    with pytest.warns(UserWarning, match="reads a tensor's values"):
        result = run(spec(f"{__name__}:ReadsOnTheHost"), engine(gpu))
    assert not result.recorded
    assert outcome(result) == outcome(run(spec("gcn"), engine(gpu, record=False)))


class Device(memory.Memory):
    """Has 10 units of memory; a fit's seed says how many it needs."""

    max_fits = 8

    def __init__(self, *, forecasts):
        self.forecasts, self.held, self.most_at_once, self.refusals = forecasts, [], 0, 0

    def has_room(self, fits_held):
        return not self.forecasts or sum(self.held) + max(self.held, default=0) <= 10

    def work(self, fit_spec, clock):
        if sum(self.held) + fit_spec.seed > 10:
            self.refusals += 1
            raise torch.OutOfMemoryError("CUDA out of memory")
        self.held.append(fit_spec.seed)
        self.most_at_once = max(self.most_at_once, len(self.held))
        yield from [None] * 20
        self.held.remove(fit_spec.seed)
        return FitResult(key=fit_spec.key, status="done")

    def statuses(self, needs):
        specs = [spec(key=str(index), seed=need) for index, need in enumerate(needs)]
        results = list(iter(FitScheduler(self.work, specs, self, TrainerCache()).next_result, None))
        return [result.status for result in sorted(results, key=lambda result: int(result.key))]


@pytest.mark.parametrize(("need", "at_once"), [(1, 8), (3, 3), (7, 1)])
def test_the_number_at_once_follows_free_memory(need, at_once):
    device = Device(forecasts=True)
    assert device.statuses([need] * 12) == ["done"] * 12
    assert (device.most_at_once, device.refusals) == (at_once, 0)


def test_running_out_of_memory_lowers_the_number_at_once():
    device = Device(forecasts=False)
    assert device.statuses([3] * 20) == ["done"] * 20
    assert device.refusals == 1


def test_a_fit_is_out_of_memory_only_when_alone():
    statuses = Device(forecasts=False).statuses([2, 2, 11, 9, 2, 2])
    assert statuses == ["done", "done", "out_of_memory", "done", "done", "done"]


def test_a_real_allocation_failure_is_recognised():
    result = run(spec("gcn", options={"hidden_channels": 2**45}))
    assert result.status == "out_of_memory"


@pytest.mark.parametrize(
    ("free", "share", "room"), [(80, 1, True), (20, 1, False), (80, 0.25, False)]
)
def test_room_on_a_gpu(monkeypatch, free, share, room):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free, 100))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 20)
    monkeypatch.setattr(memory, "gpu_level", lambda index: Level.STREAMS)
    limits = []
    monkeypatch.setattr(
        torch.cuda, "set_per_process_memory_fraction", lambda s, _: limits.append(s)
    )
    assert memory.CudaMemory(torch.device("cuda"), share).has_room(4) == room
    assert limits == [share] * (share < 1)
