from dataclasses import replace

import pytest
import torch
from torch.nn.utils import parameters_to_vector
from torch.optim.lr_scheduler import CosineAnnealingLR
from torch.optim.swa_utils import AveragedModel

from cosgnn.training.model.trainer import ModelTrainer
from cosgnn.training.spec import TrainConfig
from tests.training.fits import LABELS, SPLIT, engine, outcome, run, spec, trained


def states(epochs, **config):
    """The model's parameters after each epoch of one step."""
    trainer = engine().trainer(spec(batch_size=64, **config))
    trainer.set_labels(SPLIT.train, LABELS[SPLIT.train])
    trainer.optimiser.set_rates(0.01, 0.0)
    for _ in range(epochs):
        list(trainer.train(SPLIT.train))
        yield parameters_to_vector(trainer.model.parameters()).detach()


def test_a_share_of_one_is_torchs_equal_average():
    holder = torch.nn.Module()
    holder.state = torch.nn.Parameter(next(states(1)))
    oracle = AveragedModel(holder)
    for latest, averaged in zip(states(6), states(6, averaging=1), strict=True):
        holder.state.data = latest
        oracle.update_parameters(holder)
        torch.testing.assert_close(averaged, oracle.module.state.data)


def test_a_smaller_share_forgets_the_first_steps():
    latest, averaged = list(states(4)), list(states(4, averaging=0.5))
    assert torch.equal(averaged[1], latest[1])
    torch.testing.assert_close(averaged[3], (latest[1] + 2 * latest[2] + 3 * latest[3]) / 6)


def test_averaging_changes_what_is_scored_and_not_what_is_trained():
    plain, averaged = (run(spec(epochs=6, averaging=share)).curves for share in (0, 0.5))
    assert plain["train_loss"] == averaged["train_loss"]
    assert plain["validation_loss"][-1] != averaged["validation_loss"][-1]


def test_the_average_is_scored_with_its_own_moments():
    on, fit = engine(), spec(epochs=8, lr=0.1, averaging=1, options={"dropout": 0.0})
    trainer = trained(on, replace(fit, split=replace(SPLIT, validation={"v": SPLIT.train})))[1]
    batch = trainer.store.exact_batch(SPLIT.train)
    scored = trainer.model.eval()(batch)
    # Running variances are unbiased, and those of a training batch are not.
    torch.testing.assert_close(scored, trainer.model.train()(batch), atol=0.02, rtol=0.05)


def test_a_reused_captured_step_keeps_no_earlier_average(gpu, monkeypatch):
    taken_over, take_over = [], ModelTrainer.take_over
    monkeypatch.setattr(ModelTrainer, "take_over", lambda *a: taken_over.append(take_over(*a)))
    fits = [spec(seed=seed, averaging=share) for seed, share in enumerate([0.5, 0.5, 1.0, 0.0])]
    alone = [outcome(run(fit, engine(gpu))) for fit in fits]
    on = engine(gpu)
    assert run(spec(lr=1e30, averaging=0.5), on).status == "diverged"
    assert [outcome(run(fit, on)) for fit in fits] == alone
    assert len(taken_over) == 2


def test_the_cosine_schedule_is_torchs():
    optimiser = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=0.03)
    schedule, config = CosineAnnealingLR(optimiser, 7), TrainConfig(lr=0.03, epochs=7, cosine=True)
    for epoch in range(1, 8):
        assert config.rate(epoch) == pytest.approx(schedule.get_last_lr()[0])
        optimiser.step()
        schedule.step()
    plain, cosine = (run(spec(cosine=on)).curves["train_loss"] for on in (False, True))
    assert plain[0] == cosine[0]
    assert plain[1] != cosine[1]
