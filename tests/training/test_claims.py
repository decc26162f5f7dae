"""A user's network that claims too much still trains the model that its code describes."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from cosgnn import ops
from cosgnn.gpu.verdict import SlowerPathWarning
from cosgnn.nn.models.gcn import GCN
from cosgnn.training.model.building import Claims
from tests.training.fits import engine, outcome, run, spec, trained


class Honest(GCN):
    def embed(self, batch):
        return super().embed(batch).tanh()


class CountsRows(GCN):
    """It ignores the rows' weights, which only twins and padding make other than 1."""

    def read_out(self, x, batch):
        ones = (batch.segments.weight > 0).to(x.dtype)
        return ops.pool(x, batch.segments._replace(weight=ones), "sum")


class HiddenByZero(CountsRows):
    def __init__(self, *sizes, **options):
        super().__init__(*sizes, **options)
        self.gate = nn.Parameter(torch.zeros(1))

    def read_out(self, x, batch):
        return GCN.read_out(self, x, batch) + self.gate**2 * 50 * super().read_out(x, batch)


class CentresAllRows(GCN):
    def coarsen(self, depth, x, batch):
        return x - x.mean(dim=0), batch


class NormsGraphs(GCN):
    def embed(self, batch):
        embedded = super().embed(batch)
        return embedded - embedded.mean(dim=0)


class TorchDropout(GCN):
    def embed(self, batch):
        return nn.functional.dropout(super().embed(batch), 0.3, self.training)


class AttendsToAllNodes(GCN):
    """Within each graph, so padding does not reach it. A merged row gets one node's attention."""

    def coarsen(self, depth, x, batch):
        graph = batch.segments.graph
        scores = (x @ x.T).masked_fill(graph[:, None] != graph, -1e9)
        return scores.softmax(dim=1) @ x, batch


class DrawsInALateBranch(GCN):
    """No batch of the check has this size, so it never sees the draw."""

    def embed(self, batch):
        embedded = super().embed(batch)
        return nn.functional.dropout(embedded, 0.3, self.training and len(embedded) == 23)


class ThroughNumpy(GCN):
    def embed(self, batch):
        scale = float(batch.degree.cpu().numpy().max())
        return super().embed(batch) * (1 if scale < 1000 else 2)


class WarmsUp(GCN):
    """No comparison of a few steps would see this."""

    steps = 0

    def loss(self, batch, criterion):
        self.steps += 1
        return super().loss(batch, criterion) * (1 if self.steps < 7 else 3)


class RebindsBuffer(GCN):
    def __init__(self, *sizes, **options):
        super().__init__(*sizes, **options)
        self.register_buffer("steps", torch.zeros(1))

    def loss(self, batch, criterion):
        self.steps = self.steps + 1
        return super().loss(batch, criterion) * (1 + (self.steps[0] > 6))


class CountsInAHelper(GCN):
    def __init__(self, *sizes, **options):
        super().__init__(*sizes, **options)
        self.schedule = SimpleNamespace(steps=0)

    def loss(self, batch, criterion):
        self.schedule.steps += 1
        return super().loss(batch, criterion) * (1 if self.schedule.steps < 7 else 3)


class RebindsData(RebindsBuffer):
    def loss(self, batch, criterion):
        self.steps.data = self.steps.data + 1
        return GCN.loss(self, batch, criterion) * (1 + (self.steps[0] > 6))


class SlowMeanOfAllRows(RebindsBuffer):
    def loss(self, batch, criterion):
        self.steps.lerp_(batch.degree.mean(), 0.001)
        return GCN.loss(self, batch, criterion) * (1 + self.steps[0].clone())


class Unusual(GCN):
    """All of this can be replayed."""

    def __init__(self, *sizes, **options):
        super().__init__(*sizes, **options)
        self.order = nn.Parameter(torch.randperm(self.pooled_channels), requires_grad=False)
        self.deviation = nn.Parameter(torch.full((9,), 0.01))
        self.register_buffer("temperature", torch.ones(1))

    def train(self, mode=True):
        if mode:
            self.temperature.mul_(0.8)
        return super().train(mode)

    def embed(self, batch):
        return super().embed(batch)[:, self.order] / self.temperature

    def loss(self, batch, criterion):
        chance = self.deviation.log().sigmoid()
        penalty = nn.functional.binary_cross_entropy(chance, torch.zeros_like(chance))
        return super().loss(batch, criterion) + penalty + nn.functional.mse_loss(chance, 2 * chance)


class PythonNoise(GCN):
    def loss(self, batch, criterion):
        return super().loss(batch, criterion) * (random.random() + np.random.rand())  # noqa: NPY002


@pytest.mark.filterwarnings("error::cosgnn.gpu.verdict.SlowerPathWarning")
@pytest.mark.parametrize("name", ["Honest", "Unusual"])
def test_true_claims_are_kept(gpu, name, capfd):
    fit = spec(f"{__name__}:{name}", lr=1e-4, epochs=6, options={"norm": True, "readout": "mean"})
    result, trainer = trained(engine(gpu), fit)
    assert result.recorded and trainer.model.claims == Claims(True, True)
    plain = run(fit, engine(merge_twins=False, record=False))
    torch.testing.assert_close(outcome(result), outcome(plain), rtol=0, atol=1e-4)
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("kind", "kept", "reason"),
    [
        (CountsRows, Claims(False, True), "merging twins changes"),
        (HiddenByZero, Claims(False, True), "merging twins changes"),
        (AttendsToAllNodes, Claims(False, True), "merging twins changes"),
        (CentresAllRows, Claims(False, False), "padding changes"),
        (NormsGraphs, Claims(True, False), "padding changes"),
        (TorchDropout, Claims(True, False), "random generator"),
        (ThroughNumpy, Claims(True, False), "on the host|another device"),
        (WarmsUp, Claims(True, False), "changes its attributes"),
        (RebindsBuffer, Claims(True, False), "changes its attributes"),
        (RebindsData, Claims(True, False), "changes its attributes"),
        (CountsInAHelper, Claims(True, False), "changes its attributes"),
        (SlowMeanOfAllRows, Claims(False, False), "padding changes"),
        (PythonNoise, Claims(True, False), "generator of Python's"),
    ],
)
@pytest.mark.filterwarnings("ignore::cosgnn.gpu.verdict.SlowerPathWarning")
def test_false_claims_are_dropped(kind, kept, reason):
    fit = spec(f"{__name__}:{kind.__name__}", lr=1e-3, options={"readout": "mean"})
    with pytest.warns(SlowerPathWarning, match=reason):
        result, trainer = trained(engine(), fit)
    assert trainer.model.claims == kept
    plain = run(fit, engine(merge_twins=False, record=False))
    torch.testing.assert_close(outcome(result), outcome(plain), rtol=0, atol=1e-4)


@pytest.mark.filterwarnings("ignore::cosgnn.gpu.verdict.SlowerPathWarning")
def test_python_and_numpy_noise_belongs_to_its_fit(gpu):
    specs = [spec(f"{__name__}:PythonNoise", key=str(seed), seed=seed) for seed in range(3)]
    before = random.getstate()
    together = {result.key: outcome(result) for result in engine(gpu).run(specs)}
    assert together == {each.key: outcome(run(each, engine(gpu))) for each in specs}
    assert random.getstate() == before


@pytest.mark.parametrize("name", ["TorchDropout", "DrawsInALateBranch"])
@pytest.mark.filterwarnings("ignore::cosgnn.gpu.verdict.SlowerPathWarning")
def test_noise_repeats_under_the_same_seed(name):
    fit = spec(f"{__name__}:{name}", batch_size=23)
    first = outcome(run(fit))
    torch.rand(1)
    assert outcome(run(fit)) == first


class KeepsADraw(GCN):
    def __init__(self, *sizes, **options):
        super().__init__(*sizes, **options)
        self.gain = float(torch.rand(1))

    def embed(self, batch):
        return self.gain * super().embed(batch)


def test_a_fit_never_inherits_what_another_kept_outside_its_state(gpu):
    first, second = (spec(f"{__name__}:KeepsADraw", seed=seed) for seed in (1, 2))
    run(first, shared := engine(gpu))
    assert outcome(run(second, shared)) == outcome(run(second, engine(gpu)))
