"""The SVM's decisions against scikit-learn's, and the worth of its probabilities."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from cosgnn.classical.kernels.base import COSTS
from cosgnn.classical.kernels.svm import classifiers, regressors
from cosgnn.classical.learner import Examples

TRAIN, NEW = np.arange(180), np.arange(180, 780)


def blobs(classes, apart=1.6):
    """Overlapping Gaussian classes: a kernel matrix, labels and the true probabilities."""
    labels = np.arange(780) % classes
    points = apart * np.eye(classes)[labels] + np.random.default_rng(0).normal(size=(780, classes))
    return rbf_kernel(points, gamma=0.5 / classes), labels, softmax(apart * points, axis=1)


def stages(gram, labels, num_classes, costs, train=TRAIN):
    """Each predicts graphs by their indices."""
    examples = Examples(gram[np.ix_(train, train)], np.arange(len(train)), labels[train])
    return [
        SimpleNamespace(predict=lambda graphs, svm=svm: svm.predict(gram[np.ix_(graphs, train)]))
        for svm in classifiers(examples, num_classes, costs, seed=0)
    ]


@pytest.mark.parametrize("classes", [2, 5])
def test_scores_are_the_smallest_of_scikit_learns_margins(classes):
    gram, labels, _ = blobs(classes)
    known = TRAIN[TRAIN % 7 > 0]
    (svm,) = classifiers(Examples(gram[:180, :180], known, labels[known]), classes, [1.0], 0)
    svc = SVC(kernel="precomputed", decision_function_shape="ovo")
    svc.fit(gram[np.ix_(known, known)], labels[known])
    margins = svc.decision_function(gram[np.ix_(NEW, known)]).reshape(len(NEW), -1)
    first = -margins[:, 0] if classes == 2 else margins[:, : classes - 1].min(axis=1)
    assert_allclose(svm.scores(gram[180:, :180])[:, 0], first, atol=1e-10)


def test_regression_equals_scikit_learns():
    gram, _, truth = blobs(2)
    known = TRAIN[TRAIN % 7 > 0]
    (svm,) = regressors(Examples(gram[:180, :180], known, 5 * truth[known, 0]), [3.0])
    svr = SVR(C=3, kernel="precomputed").fit(gram[np.ix_(known, known)], 5 * truth[known, 0])
    assert_allclose(svm.predict(gram[180:, :180])[:, 0], svr.predict(gram[np.ix_(NEW, known)]))


@pytest.mark.parametrize("classes", [2, 3, 12])
@pytest.mark.parametrize("cost", [1e-3, 1.0])
def test_the_likeliest_class_is_the_one_that_wins_all_its_duels(classes, cost):
    gram, labels, _ = blobs(classes)
    (stage,) = stages(gram, labels, classes, [cost])
    predicted = stage.predict(NEW).astype(np.float32).argmax(axis=1)
    svc = SVC(C=cost, kernel="precomputed").fit(gram[:180, :180], labels[TRAIN])
    # Past two classes, scikit-learn's scores are counts of duels won, give or take a third.
    wins = svc.decision_function(gram[180:, :180]).reshape(len(NEW), -1).max(axis=1).round()
    clear = (wins == classes - 1) | (classes == 2)
    assert clear.mean() > 0.8
    assert_array_equal(predicted[clear], svc.predict(gram[180:, :180])[clear])


@pytest.mark.parametrize("classes", [2, 6])
def test_the_loss_is_near_the_true_one_and_an_overfitted_svm_is_not_sure_of_itself(classes):
    gram, labels, truth = blobs(classes)
    apt, overfitted = (
        log_loss(labels[NEW], stage.predict(NEW))
        for stage in stages(gram, labels, classes, [0.3, 1e4])
    )
    assert apt < 1.2 * log_loss(labels[NEW], truth[NEW])
    assert apt < overfitted < np.log(classes)


@pytest.mark.parametrize("present", [[0, 2], [0, 2, 3]])
def test_a_class_absent_from_training_is_unlikely_but_possible(present):
    gram, labels, _ = blobs(4, apart=5)
    (stage,) = stages(gram, labels, 4, [1.0], TRAIN[np.isin(labels[TRAIN], present)])
    probabilities, seen = stage.predict(NEW), np.isin(labels[NEW], present)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.min() > 1e-4
    assert set(probabilities.argmax(axis=1)) == set(present)
    assert np.mean(probabilities.argmax(axis=1)[seen] == labels[NEW][seen]) > 0.97


@pytest.mark.parametrize("train", [[0, 1], [0, 1, 3], [0, 1, 2]])
def test_one_example_of_a_class_is_enough(train):
    gram, labels, _ = blobs(3, apart=8)
    (stage,) = stages(gram, labels, 3, [10.0], np.array(train))
    assert_array_equal(stage.predict(np.array(train)).argmax(axis=1), labels[train])


def test_costs_stop_rising_once_nothing_would_change():
    gram, labels, _ = blobs(2, apart=8)
    tried = stages(gram, labels, 2, COSTS)
    assert len(tried) < len(COSTS)
    (highest,) = stages(gram, labels, 2, COSTS[-1:])
    assert_allclose(tried[-1].predict(NEW), highest.predict(NEW), atol=0.01)


def test_a_huge_cost_on_classes_that_overlap_ends_at_the_solvers_limit():
    points = np.random.default_rng(0).normal(size=(40, 2))
    train, labels = np.arange(40), np.arange(40) % 2
    (stage,) = stages(points @ points.T, labels, 2, [1e11, 1e12], train)
    assert_allclose(stage.predict(train).sum(axis=1), 1)
