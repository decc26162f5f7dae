"""A model's own optimiser, schedule and loss, against the same in a plain torch loop."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn, optim
from torch.nn.functional import cross_entropy, huber_loss, mse_loss
from torch.optim import lr_scheduler as schedulers
from torch_geometric.nn import global_mean_pool

from cosgnn.nn.models.gcn import GCN
from tests.training.fits import LABELS, SPLIT, engine, outcome, run, spec
from tests.training.test_objectives import SIZES, engine_for, with_gaps


def one_cycle(model, total_steps):
    optimiser = optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=0.1)
    scheduler = schedulers.OneCycleLR(optimiser, 0.5, total_steps)
    return {"optimizer": optimiser, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}


def plateau(model, lr=0.3):
    optimiser = optim.RMSprop(model.parameters(), lr)
    return optimiser, schedulers.ReduceLROnPlateau(optimiser, patience=0, threshold=0.2)


def cosine(model, epochs):
    optimiser = optim.AdamW(model.parameters(), 0.05)
    return [optimiser], [schedulers.CosineAnnealingLR(optimiser, epochs)]


class Net(nn.Module):
    def __init__(self, in_channels, out_channels, hidden_channels=8, num_layers=2):
        super().__init__()
        self.first = nn.Linear(in_channels, hidden_channels)
        self.last = nn.Linear(hidden_channels, out_channels)

    def forward(self, data):
        return self.last(global_mean_pool(self.first(data.x).tanh(), data.batch))

    def loss(self, output, target):
        return cross_entropy(output, target, label_smoothing=0.3)


class Fast(GCN):
    configure_optimizers = one_cycle


@pytest.fixture
def own(monkeypatch):
    """Makes the spec of a `Net` with these hooks."""

    def make(configure=None, loss=None, **config):
        hooks = {"configure_optimizers": configure} | ({"loss": loss} if loss else {})
        monkeypatch.setitem(globals(), "Own", type("Own", (Net,), hooks))
        config = {"epochs": 5, "own_optimizer": bool(configure), "own_loss": True} | config
        return spec(f"{__name__}:Own", **config)

    return make


def validation_losses(fit, configure, loss, clip=torch.inf):
    trainer = engine(record=False, merge_twins=False).trainer(fit)
    model, shuffler, curve = trainer.model, np.random.default_rng(fit.seed), []
    if configure is one_cycle:
        returned = one_cycle(model, 15)
        optimiser, scheduler = returned["optimizer"], returned["lr_scheduler"]["scheduler"]
    elif configure is cosine:
        (optimiser,), (scheduler,) = cosine(model, 5)
    else:
        optimiser, scheduler = plateau(model)

    def answers(graphs):
        return model(trainer.store.exact_batch(graphs)), torch.tensor(LABELS[graphs])

    for _ in range(5):
        for batch in np.split(shuffler.permutation(SPLIT.train), [11, 22]):
            optimiser.zero_grad()
            loss(*answers(batch)).backward()
            nn.utils.clip_grad_norm_(model.parameters(), clip)
            optimiser.step()
            if configure is one_cycle:
                scheduler.step()
        curve.append(cross_entropy(*answers(SPLIT.validation["validation"])).item())
        if configure is not one_cycle:
            scheduler.step(*curve[-1:] if configure is plateau else ())
    return curve


@pytest.mark.parametrize("configure", [one_cycle, plateau, cosine])
def test_a_fit_equals_a_plain_loop_and_is_validated_on_the_tasks_loss(own, configure):
    fit = own(configure, clip=0.2)
    expected = validation_losses(fit, configure, lambda *both: Net.loss(None, *both), 0.2)
    assert outcome(run(fit))[0]["validation_loss"] == pytest.approx(expected, rel=1e-5)


def test_a_network_keeps_its_recorded_steps(gpu):
    fit = spec(f"{__name__}:Fast", epochs=5, options={"dropout": 0.0}, own_optimizer=True)
    result = run(fit, engine(gpu))
    assert result.recorded
    expected = validation_losses(fit, one_cycle, cross_entropy)
    assert result.curves["validation_loss"] == pytest.approx(expected, rel=1e-4)


class Assigning(optim.Adam):
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            parameter.data = parameter.data.clone()
        super().step()


def test_averages_and_best_epochs_are_those_of_the_loops_own_adam(own):
    fit = own(lambda self: Assigning(self.parameters(), 0.3), averaging=0.5, lr=0.3)
    fit = replace(fit, split=replace(SPLIT, validation={"validation": np.arange(24, 30, 2)}))
    ours = run(fit, config=replace(fit.config, own_optimizer=False))
    assert ours.selections["validation"].epoch < 5
    torch.testing.assert_close(outcome(run(fit)), outcome(ours), rtol=1e-4, atol=1e-5)


def paused(first, second):
    loop = (on := engine()).start(first)
    for _ in range(3):
        on.perform(loop, loop.epoch())
    checkpoint = pickle.dumps(loop.checkpoint())
    (loop := on.start(second)).restore(pickle.loads(checkpoint))
    return outcome(on.perform(loop, loop.run()))


@pytest.mark.parametrize("configure", [one_cycle, plateau, cosine])
def test_a_checkpoint_goes_on_exactly(own, configure):
    fit = own(configure, averaging=0.5)
    assert paused(fit, fit) == outcome(run(fit))


def test_a_restored_fit_takes_its_new_rate(own):
    losses = paused(own(plateau), own(plateau, options={"lr": 0.0}))[0]["validation_loss"]
    assert losses[1] != losses[2] == losses[3] == losses[4]


def test_a_plateau_of_the_score_follows_the_metrics_direction(own):
    def configure(model):
        optimiser = optim.SGD(model.parameters(), 1.0)
        model.scheduler = schedulers.ReduceLROnPlateau(optimiser, "max", patience=0)
        return {"optimizer": optimiser, "lr_scheduler": model.scheduler, "monitor": "val_score"}

    on = engine_for("values", with_gaps(SIZES), metric="mae")
    trainer = on.trainer(own(configure, own_loss=False))
    for error in (3.0, 2.0, 1.0, 1.5):
        trainer.optimiser.end_epoch(9.0, 9.0, error)
    assert trainer.model.network.module.scheduler.get_last_lr() == [0.1]


def test_values_come_standardised_and_with_their_gaps(own):
    def loss(self, output, target):
        known = ~target.isnan()
        return mse_loss(output[known], target[known])

    labels = with_gaps(1000 + 50 * LABELS, SIZES)
    labels[7] = np.nan
    fit, on = own(loss=loss, batch_size=1, epochs=1), engine_for("values", labels, metric="r2")
    usual = run(fit, on, config=replace(fit.config, own_loss=False))
    torch.testing.assert_close(outcome(run(fit, on)), outcome(usual), rtol=1e-4, atol=1e-5)


def sgd(model):
    return optim.SGD(model.parameters(), 0.1)


def scheduled(kind, *arguments, **keys):
    return lambda self: ([own := sgd(self)], [{"scheduler": kind(own, *arguments), **keys}])


@pytest.mark.parametrize(
    ("configure", "told"),
    [
        (lambda self: None, "no optimiser"),
        (lambda self: optim.Adam, "the class Adam"),
        (lambda self: {"optimiser": sgd(self)}, "the keys ['optimiser']"),
        (lambda self: {"optimizer": sgd(self), "interval": "step"}, "'interval' beside"),
        (lambda self: (sgd(self), schedulers.StepLR(sgd(self), 1)), "without its optimiser"),
        (lambda self: optim.LBFGS(self.parameters()), "needs a closure"),
        (lambda self: optim.SGD([torch.ones(1, requires_grad=True)]), "no parameter of the model"),
        (scheduled(schedulers.StepLR, 1, interval="batch"), "the interval 'batch'"),
        (scheduled(schedulers.OneCycleLR, 0.1, 15), "stepped 5 times"),
        (scheduled(schedulers.OneCycleLR, 0.1, 5, interval="step"), "stepped 15 times"),
        (scheduled(schedulers.ReduceLROnPlateau, interval="step"), "follows each epoch"),
        (scheduled(schedulers.ReduceLROnPlateau, "max", monitor="val_loss"), "loss to rise"),
    ],
)
def test_a_wrong_return_value_is_named(own, configure, told):
    assert told in run(own(configure)).reason


@pytest.mark.parametrize(
    ("loss", "told"),
    [
        (lambda self, data: 0, "must take (self, output, target)"),
        (lambda self, output, target: output - target, "returned [2, 2]"),
        (lambda self, output, target: output.sum().item(), "returned float"),
        (lambda self, output, target: output.sum().detach(), "has no gradient"),
        (lambda self, output, target: huber_loss(output, target), "labels are missing"),
        (lambda self, output, target: (output - target).square().nanmean(), "labels are missing"),
        (lambda self, output, target: mse_loss(output[:, 0], target), "It gets output [2, 2]"),
    ],
)
def test_a_wrong_loss_is_named(own, loss, told):
    labels = np.column_stack([SIZES, SIZES]).astype(np.float32)
    labels[20, 0] = np.nan
    assert told in run(own(loss=loss), engine_for("values", labels, metric="mae")).reason
