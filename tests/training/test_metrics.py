import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, average_precision_score, roc_auc_score

from cosgnn.training.metrics import METRICS


@given(st.integers(0, 1000), st.integers(2, 4), st.integers(2, 40))
def test_metrics_equal_scikit_learn(seed, classes, size):
    rng = np.random.default_rng(seed)
    labels = np.append([0, 1], rng.integers(classes, size=size))
    counts = rng.integers(1, 4, (len(labels), classes))  # few values, so that scores tie
    probabilities = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
    positives = [1] if classes == 2 else np.unique(labels)

    expected = {"accuracy": accuracy_score(labels, probabilities.argmax(axis=1))}
    for name, oracle in (("auroc", roc_auc_score), ("auprc", average_precision_score)):
        expected[name] = np.mean([oracle(labels == c, probabilities[:, c]) for c in positives])
    actual = {name: METRICS[name].compute(labels, probabilities) for name in expected}
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("name", ["auroc", "auprc"])
def test_a_ranking_metric_of_one_class_is_undefined_and_loses(name):
    metric = METRICS[name]
    score = metric.compute(np.zeros(3, int), np.full((3, 2), 0.5))
    assert np.isnan(score)
    assert metric.signed(score) < metric.signed(0.0)
