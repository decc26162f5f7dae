from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import metrics as sk
from torch.testing import assert_close

from bench.methods import find_method
from cosgnn.data.splits import Split
from cosgnn.structure.compute import compute_structure
from cosgnn.training.engine import Engine
from cosgnn.training.metrics import METRICS
from cosgnn.training.model.inference import apply
from cosgnn.training.model.objectives import MultiLabelObjective
from cosgnn.training.scorers import AnomalyScorer, MultiLabelScorer, ValueScorer
from tests.training.fits import GRAPHS, LABELS, SPLIT, engine, outcome, run, spec, trained

SIZES = np.diff(GRAPHS.node_ptr)
DETECTORS = [
    "anomaly.one_class:OCGIN",
    "anomaly.one_class:OCGCN",
    "anomaly.glocalkd:GLocalKD",
    "anomaly.glocalkd:CoSGLocalKD",
]
NORMAL_TRAINING = replace(SPLIT, train=SPLIT.train[LABELS[SPLIT.train] == 0])


SCORERS = {"tasks": MultiLabelScorer, "values": ValueScorer, "anomaly": AnomalyScorer}


def engine_for(objective, labels, device="cpu", graphs=GRAPHS, metric="auroc", **options):
    scorer = SCORERS[objective](labels.shape[1] if labels.ndim == 2 else 1, METRICS[metric])
    structure = compute_structure(graphs)
    return Engine(graphs, labels, scorer, structure, device, precision="float32", **options)


def with_gaps(*columns):
    labels = np.column_stack(columns).astype(np.float32)
    labels[::5, 0] = labels[1::4, -1] = np.nan
    return labels


def test_column_metrics_equal_scikit_learn():
    rng = np.random.default_rng(0)
    labels = with_gaps(
        rng.integers(2, size=40), np.zeros(40), np.full(40, np.nan), rng.integers(2, size=40)
    )
    predicted = rng.random(labels.shape).round(1).astype(np.float32)
    oracles = {
        "auroc": (sk.roc_auc_score, [0, 3]),
        "auprc": (sk.average_precision_score, [0, 3]),
        "accuracy": (lambda y, p: sk.accuracy_score(y, p > 0.5), [0, 1, 3]),
        "f1": (lambda y, p: sk.f1_score(y, p > 0.5), [0, 3]),
        "balanced_accuracy": (lambda y, p: sk.balanced_accuracy_score(y, p > 0.5), [0, 3]),
        "mcc": (lambda y, p: sk.matthews_corrcoef(y, p > 0.5), [0, 3]),
        "r2": (sk.r2_score, [0, 3]),
        "mae": (sk.mean_absolute_error, [0, 1, 3]),
        "rmse": (sk.root_mean_squared_error, [0, 1, 3]),
    }
    for name, (oracle, usable) in oracles.items():
        known = ~np.isnan(labels)
        expected = np.mean(
            [oracle(labels[known[:, t], t], predicted[known[:, t], t]) for t in usable]
        )
        assert METRICS[name].compute(labels, predicted) == pytest.approx(expected), name


def test_gaps_change_neither_the_loss_nor_its_gradient():
    targets = torch.tensor([[1.0, torch.nan], [torch.nan, 0.0]])
    outputs = torch.tensor([[0.3, 50.0], [-50.0, 2.0]], requires_grad=True)
    objective = MultiLabelObjective(scorer := MultiLabelScorer(2))
    loss = objective.loss(outputs, targets)
    expected = sk.log_loss([1, 0], torch.tensor([0.3, 2.0]).sigmoid())
    assert loss.item() == pytest.approx(expected)
    assert scorer.loss(outputs.detach().numpy(), targets.numpy()) == pytest.approx(expected)
    assert (torch.autograd.grad(loss, outputs)[0] != 0).tolist() == [[True, False], [False, True]]


def test_several_tasks_are_learned():
    on = engine_for("tasks", with_gaps(LABELS, SIZES > 7))
    options = {"hidden_channels": 32, "readout": "sum", "dropout": 0.0}
    assert run(spec(epochs=25, options=options), on).selections["validation"].score > 0.9


@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_regression_learns_in_the_labels_units(metric):
    values = (1000 + 50 * LABELS[:, None]).astype(np.float32)
    fit_spec = spec(epochs=30, options={"hidden_channels": 16, "dropout": 0.0})
    fit_spec = replace(fit_spec, split=replace(SPLIT, validation={"validation": SPLIT.train}))
    result = run(fit_spec, engine_for("values", values, metric=metric))
    assert result.selections["validation"].score == min(result.curves["validation_score"])
    assert result.selections["validation"].score < 0.25 * values.std()

    values[SPLIT.test["test"]] *= 100
    assert outcome(run(fit_spec, engine_for("values", values, metric=metric))) == outcome(result)


@pytest.mark.parametrize(
    ("objective", "metric", "method"),
    [
        ("tasks", "auprc", "gcn"),
        ("values", "rmse", "gcn"),
        *(
            ("anomaly", "auroc", f"cosgnn.nn.{path}")
            for path in [*DETECTORS, "anomaly.ocgtl:OCGTL"]
        ),
    ],
)
def test_captured_fits_follow_plain_ones(gpu, objective, metric, method):
    labels = LABELS if objective == "anomaly" else with_gaps(LABELS, SIZES > 7)
    fit_spec = replace(spec(method, epochs=2, lr=1e-3), split=NORMAL_TRAINING)
    on = engine_for(objective, labels, gpu, metric=metric)
    run(fit_spec, on, seed=9, split=replace(SPLIT, train=NORMAL_TRAINING.train[2:]))
    fast = run(fit_spec, on)
    plain = run(
        fit_spec, engine_for(objective, labels, gpu, metric=metric, record=False, merge_twins=False)
    )
    assert fast.recorded
    assert_close(outcome(fast), outcome(plain), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("path", DETECTORS)
def test_detectors_score_unusual_graphs_higher(path):
    fit_spec = spec(f"cosgnn.nn.{path}", epochs=20, options={"hidden_channels": 32})
    split = replace(NORMAL_TRAINING, validation={"validation": np.arange(23, 36)})
    attributes = np.random.default_rng(0).normal(size=(GRAPHS.num_nodes, 3)).astype(np.float32)
    attributes[:, 0] += 5 * np.repeat(LABELS, SIZES)
    on = engine_for("anomaly", LABELS, graphs=replace(GRAPHS, node_attributes=attributes))
    result = run(fit_spec, on, split=split)
    assert result.curves["train_loss"][-1] < result.curves["train_loss"][0] / 2
    assert result.selections["validation"].score > 0.9


def test_without_labelled_anomalies_the_last_epoch_is_kept():
    split = Split(
        train=np.arange(0, 20, 2), validation={"validation": np.array([20, 22])}, test=SPLIT.test
    )
    fit_spec = spec("cosgnn.nn.anomaly.one_class:OCGIN", epochs=7, patience=2, lr=0.5)
    result = run(fit_spec, engine_for("anomaly", LABELS), split=split)
    assert result.selections["validation"].epoch == 7


def test_anomalies_are_refused_in_training():
    result = run(spec("cosgnn.nn.anomaly.one_class:OCGIN"), engine_for("anomaly", LABELS))
    assert "normal graphs only" in result.reason


def test_the_centre_and_the_teacher_never_move():
    on = engine_for("anomaly", LABELS)
    for path, fixed in (
        ("anomaly.one_class:OCGIN", "centre"),
        ("anomaly.glocalkd:GLocalKD", "teacher"),
    ):
        fit_spec = replace(spec(f"cosgnn.nn.{path}"), split=NORMAL_TRAINING)
        before, after = on.trainer(fit_spec).model, trained(on, fit_spec)[1].model
        pairs = zip(before.state_dict().items(), after.state_dict().values(), strict=True)
        same = {name: torch.equal(old, new) for (name, old), new in pairs}
        assert {same[name] for name in same if fixed in name} == {True}
        assert not all(same.values())


@pytest.mark.parametrize("path", DETECTORS[2:])
def test_a_student_that_equals_its_teacher_scores_zero(path):
    on = engine_for("anomaly", LABELS)
    fit_spec = replace(spec(f"cosgnn.nn.{path}"), split=NORMAL_TRAINING)
    model = on.trainer(fit_spec).model
    assert apply(model, on.store(fit_spec, False)).min() > 0
    model.network.student.load_state_dict(model.network.teacher.state_dict())
    assert not apply(model, on.store(fit_spec, False)).any()


def test_a_kept_model_predicts_what_its_fit_did(gpu):
    on, fit_spec = (
        engine(gpu, labels=np.where(np.arange(36) < 23, LABELS, 1 - LABELS)),
        spec(epochs=8),
    )
    result, trainer = trained(on, fit_spec)
    assert outcome(result) == outcome(run(fit_spec, on))
    assert result.selections["validation"].epoch < 8
    predictions, embeddings = np.hsplit(
        apply(trainer.model, trainer.store, True)[SPLIT.test["test"]], [2]
    )
    assert_close(predictions, result.selections["validation"].probabilities["test"])
    assert embeddings.shape == (6, 16)


@pytest.mark.parametrize(("objective", "metric"), [("tasks", "auroc"), ("values", "mae")])
@pytest.mark.parametrize("method", ["dropgnn", "diffpool"])
def test_methods_with_their_own_loss_take_other_objectives(method, objective, metric):
    fit_spec = spec(find_method(method).network, epochs=1)
    *_, predictions = outcome(
        run(fit_spec, engine_for(objective, with_gaps(LABELS, SIZES > 7), metric=metric))
    )
    assert np.isfinite(predictions).all() and np.shape(predictions) == (6, 2)
