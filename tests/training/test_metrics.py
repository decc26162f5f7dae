import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from bench.tasks import find_task
from bench.tasks.classification import best_threshold
from cosgnn.training.metrics import METRICS
from cosgnn.training.scorers import ValueScorer


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@given(st.integers(0, 1000), st.integers(2, 4), st.integers(2, 40))
def test_metrics_equal_scikit_learn(seed, classes, size):
    rng = np.random.default_rng(seed)
    labels = np.append([0, 1], rng.integers(classes, size=size))
    counts = rng.integers(1, 4, (len(labels), classes))  # few values, so that scores tie
    probabilities = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
    positives = [1] if classes == 2 else np.unique(labels)

    called = probabilities.argmax(axis=1)
    expected = {
        "accuracy": sk.accuracy_score(labels, called),
        "f1": sk.f1_score(labels, called, average="binary" if classes == 2 else "macro"),
        "balanced_accuracy": sk.balanced_accuracy_score(labels, called),
        "mcc": sk.matthews_corrcoef(labels, called),
    }
    for name, oracle in (("auroc", sk.roc_auc_score), ("auprc", sk.average_precision_score)):
        expected[name] = np.mean([oracle(labels == c, probabilities[:, c]) for c in positives])
    actual = {name: METRICS[name].compute(labels, probabilities) for name in expected}
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("name", ["auroc", "auprc", "f1", "balanced_accuracy", "mcc"])
def test_a_metric_of_one_class_is_undefined_and_loses(name):
    metric = METRICS[name]
    score = metric.compute(np.zeros(3, int), np.full((3, 2), 0.5))
    assert np.isnan(score)
    assert metric.signed(score) < metric.signed(-1.0)


def test_r2_of_several_columns_leaves_out_those_that_were_constant_in_training():
    rng = np.random.default_rng(0)
    labels, predicted = rng.normal(size=(2, 20, 3)) * [1, 100, 1] + 7
    scorer = ValueScorer(3, METRICS["r2"]).fitted(labels * [1, 1, 0])
    expected = sk.r2_score(labels[:, :2], predicted[:, :2])
    assert scorer.score(predicted, labels) == pytest.approx(expected) and expected < 0


@pytest.mark.parametrize(("name", "oracle"), [("f1", sk.f1_score), ("mcc", sk.matthews_corrcoef)])
def test_a_threshold_is_the_best_for_its_metric(name, oracle):
    rng = np.random.default_rng(0)
    labels = (rng.random(300) < 0.1) * 1
    scores = (rng.normal(size=300) + 1.5 * labels).round(1)
    best = max(oracle(labels, scores > cut) for cut in np.unique(scores))
    assert oracle(labels, scores > best_threshold(labels, scores, name)) == pytest.approx(best)
    assert oracle(labels, scores > best_threshold(labels, scores, "auroc")) < best


def test_metrics_are_found_as_people_spell_them():
    typed = {"F1-score": "f1", "Balanced Acc.": "balanced_accuracy", "matthews_corrcoef": "mcc"}
    assert {text: find_task("classification").find_metric(text).name for text in typed} == typed
    for text in ("R²", "r^2", "R-squared", "r2_score"):
        assert find_task("regression").find_metric(text).name == "r2"
