"""AdamW, warm-up and class weights, against torch's own."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.utils.class_weight import compute_class_weight
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot
from torch.optim import lr_scheduler
from torch.testing import assert_close

from bench.methods import find_method
from bench.study.plan import make_plan
from cosgnn.errors import InputError
from cosgnn.training.device import passes
from cosgnn.training.model.objectives import UNLABELLED, ClassObjective, MultiLabelObjective
from cosgnn.training.scorers import ClassScorer, MultiLabelScorer
from search_spaces.study import load_study
from tests.training.fits import LABELS, SPLIT, engine, outcome, run, spec

RARE = np.where(np.arange(36) % 3, 0, LABELS)


def test_a_recorded_fit_equals_a_plain_loop_with_torchs_parts():
    settings = {"optimizer": "adamw", "weight_decay": 0.5, "warmup_epochs": 2, "cosine": True}
    fit = spec("gcn", epochs=6, options={"dropout": 0.0}, class_weights=True, **settings)
    on = engine(labels=RARE)
    # This fit leaves its recordings, with other rates and class weights, to the next.
    run(fit, on, split=replace(SPLIT, train=SPLIT.train[5:]), config=replace(fit.config, lr=0.1))
    result = run(fit, on)
    assert result.recorded and outcome(result) == outcome(run(fit, engine(labels=RARE)))

    trainer = engine(labels=RARE, record=False, merge_twins=False).trainer(fit)
    optimiser = torch.optim.AdamW(trainer.model.parameters(), 0.01, weight_decay=0.5)
    warm_up = lr_scheduler.LinearLR(optimiser, 1 / 3, total_iters=2)
    phases = [warm_up, lr_scheduler.CosineAnnealingLR(optimiser, 4)]
    schedule = lr_scheduler.SequentialLR(optimiser, phases, [2])
    weights = compute_class_weight("balanced", classes=np.arange(2), y=RARE[SPLIT.train])
    shuffler, curve = np.random.default_rng(fit.seed), []
    for _ in range(6):
        curve.append(0.0)
        for batch in np.split(shuffler.permutation(SPLIT.train), [11, 22]):
            optimiser.zero_grad()
            outputs = trainer.model(trainer.store.exact_batch(batch))
            loss = cross_entropy(outputs, torch.tensor(RARE[batch]), torch.tensor(weights).float())
            loss.backward()
            optimiser.step()
            curve[-1] += loss.item() * len(batch) / 23
        schedule.step()
    assert result.curves["train_loss"] == pytest.approx(curve, rel=1e-5)


def test_weighted_losses_equal_torchs_with_padding_soft_labels_and_gaps():
    outputs, labels = torch.arange(12.0).view(4, 3).cos(), torch.tensor([0, 0, 2, UNLABELLED])
    objective = ClassObjective(scorer := ClassScorer(3))
    weights = torch.tensor(scorer.class_weights(np.array([0, 0, 0, 2]))).float()
    assert weights[[0, 2]].tolist() == pytest.approx([2 / 3, 2])
    expected = cross_entropy(outputs, labels, weights)
    soft = one_hot(labels.clamp(min=0)) * (labels >= 0)[:, None].float()
    assert_close(objective.weighted_loss(outputs, labels, weights), expected)
    assert_close(objective.weighted_loss(outputs, soft, weights), expected)

    answers = torch.tensor([[1, 0, 1], [0, 0, 1], [0, 0, 0], [0, 0, torch.nan]])
    weights = torch.tensor((scorer := MultiLabelScorer(3)).class_weights(answers.numpy())).float()
    assert weights.tolist() == [3, 1, 0.5]
    each = binary_cross_entropy_with_logits(outputs, answers, pos_weight=weights, reduction="none")
    found = MultiLabelObjective(scorer).weighted_loss(outputs, answers, weights)
    assert_close(found, each.nanmean())


def test_a_weighted_batch_in_parts_trains_as_a_whole_one(monkeypatch):
    fit = spec("gcn", epochs=2, options={"dropout": 0.0}, class_weights=True)
    whole = run(fit, engine(labels=RARE)).curves["train_loss"]
    heavy = lambda _, rows: np.full(len(rows), passes.PART_BYTES)  # noqa: E731
    monkeypatch.setattr("cosgnn.nn.models.gcn.GCN.graph_bytes", heavy)
    assert run(fit, engine(labels=RARE)).curves["train_loss"] == pytest.approx(whole, rel=1e-5)


@pytest.mark.parametrize("method", ["g-mixup-gin", "dropgnn"])
def test_class_weights_reach_soft_labels_and_further_losses(method):
    fit, on = spec(find_method(method).network, epochs=1), engine(labels=RARE)
    weighted = run(fit, on, config=replace(fit.config, class_weights=True))
    assert outcome(weighted)[0]["train_loss"] != outcome(run(fit, on))[0]["train_loss"]


def plan(methods, space, **keys):
    study = {"methods": methods, "datasets": ["any"], "space": {"base": "default"} | space}
    return make_plan(load_study(study | keys))


def test_classical_methods_ignore_the_settings():
    settings = {"optimizer": "adamw", "warmup_epochs": 5, "class_weights": True}
    spaces = plan(["gin", "wl", "trees", "majority"], settings).spaces
    assert [name for name, space in spaces.items() if settings.keys() & space.axes] == ["gin"]


@pytest.mark.parametrize(("method", "task"), [("gin", "regression"), ("ocgin", "anomaly")])
def test_class_weights_are_refused_without_classes(method, task):
    with pytest.raises(InputError, match="class_weights would change nothing"):
        plan([method], {"class_weights": [False, True]}, task=task)
