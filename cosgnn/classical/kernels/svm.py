"""Support vector machines on a given kernel, with probabilities that agree with their decisions.

libsvm trains a machine for each pair of classes. A class's score is its smallest one-against-one
margin, so a class that beats all others is predicted. Probabilities are a softmax of those scores,
whose one factor is fitted on training graphs that were held out from a second SVM of the same cost.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from cosgnn.classical.learner import Estimator, Examples, Floats, Indices, smoothed

STEPS_PER_GRAPH = 100
MIN_STEPS = 100_000
"""With `STEPS_PER_GRAPH`, the solver's limit. It needs about as many steps as the cost is large
if the classes overlap."""
INNER_FOLDS = 5
ENOUGH_HELD_OUT = 150
"""Inner folds are held out in turn until there are this many scores to fit the factor on."""
_LOG_FACTORS = np.linspace(-4, 8, 97)
_LOG_FACTOR_SPREAD = 2.0


@dataclass(frozen=True, eq=False)
class SvmRegressor(Estimator):
    support: Indices
    """The training graphs that are support vectors."""
    weights: Floats
    """[support vectors, 1]; for a classifier, a column for each of the other classes."""
    intercepts: Floats

    @property
    def parameters(self) -> int:
        return int(np.count_nonzero(self.weights)) + len(self.intercepts)

    def predict(self, rows: Floats) -> Floats:
        return rows.take(self.support, axis=1) @ self.weights + self.intercepts


@dataclass(frozen=True, eq=False)
class SvmClassifier(SvmRegressor):
    """Holds libsvm's arrays, in which the support vectors are sorted by class."""

    sizes: Indices
    """The number of support vectors of each class that had examples."""
    present: NDArray[np.bool_]
    """For each class, whether it had examples."""
    examples: int
    factor: float = 1.0

    def scores(self, rows: Floats) -> Floats:
        """Return [graphs, classes], with minus infinity for a class without examples."""
        count, ends = len(self.sizes), self.sizes.cumsum()
        margins = np.zeros((len(rows), count, count))
        for own, (start, end) in enumerate(zip(ends - self.sizes, ends, strict=True)):
            terms = rows.take(self.support[start:end], axis=1) @ self.weights[start:end]
            margins[:, own, np.arange(count) != own] = terms
        first, second = np.triu_indices(count, 1)
        for_first = margins[:, first, second] + margins[:, second, first] + self.intercepts
        margins[:, first, second], margins[:, second, first] = for_first, -for_first
        margins[:, np.arange(count), np.arange(count)] = np.inf
        scores = np.full((len(rows), len(self.present)), -np.inf)
        scores[:, self.present] = margins.min(axis=2)
        return scores

    def predict(self, rows: Floats) -> Floats:
        return smoothed(softmax(self.factor * self.scores(rows), axis=1), self.examples)


def classifiers(
    examples: Examples, classes: int, costs: Sequence[float], seed: int
) -> Iterator[Estimator]:
    """Yield an SVM for each cost, from the lowest, until a higher one is of no use."""
    from sklearn.svm import SVC

    def train(own: Examples, cost: float) -> tuple[SvmClassifier, bool]:
        # The seed is unused, but without one scikit-learn draws from NumPy's global generator.
        svc, is_last = _solve(SVC(C=cost, random_state=0), own)
        # For two classes scikit-learn turns libsvm's signs round, so they are turned back.
        sign = -1 if len(svc.classes_) == 2 else 1
        arrays = (own.known[svc.support_], sign * svc.dual_coef_.T, sign * svc.intercept_)
        present = np.isin(np.arange(classes), svc.classes_)
        return SvmClassifier(*arrays, svc.n_support_, present, len(own.labels)), is_last

    table, known, labels = examples
    masks = list(_held_out(labels, seed))
    for cost in costs:
        trials = []
        for held in masks:
            inner, _ = train(Examples(table, known[~held], labels[~held]), cost)
            trials.append((inner.scores(table[known[held]]), labels[held]))
        svm, is_last = train(examples, cost)
        yield replace(svm, factor=_factor(trials, len(labels)))
        if is_last:
            return


def regressors(examples: Examples, costs: Sequence[float]) -> Iterator[Estimator]:
    """As `classifiers`. Errors within a tenth of the labels' deviation cost nothing."""
    from sklearn.svm import SVR

    for cost in costs:
        svr, is_last = _solve(SVR(C=cost, epsilon=0.1), examples)
        yield SvmRegressor(examples.known[svr.support_], svr.dual_coef_.T, svr.intercept_)
        if is_last:
            return


def _solve(svm: Any, examples: Examples) -> tuple[Any, bool]:
    """Fit it, and say whether a higher cost would hit the solver's limit too or change nothing."""
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning

    # A part of the matrix is copied only now, so that many columns do not each hold a copy.
    gram, known, labels = examples
    if len(known) < len(gram):
        gram = gram[np.ix_(known, known)]
    svm.set_params(kernel="precomputed", max_iter=max(MIN_STEPS, STEPS_PER_GRAPH * len(labels)))
    with warnings.catch_warnings(), config_context(assume_finite=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        svm.fit(gram, labels)
    return svm, bool(svm.fit_status_ or np.abs(svm.dual_coef_).max(initial=0) < svm.C)


def _held_out(labels: Indices, seed: int) -> Iterator[Indices]:
    """Masks of stratified inner folds, each leaving at least two classes to train on."""
    order = np.lexsort((np.random.default_rng(seed).permutation(len(labels)), labels))
    fold = np.argsort(order) % INNER_FOLDS
    total = 0
    for held in (fold == number for number in range(INNER_FOLDS)):
        if total < ENOUGH_HELD_OUT and held.any() and len(np.unique(labels[~held])) > 1:
            total += held.sum()
            yield held


def _factor(trials: Sequence[tuple[Floats, Indices]], examples: int) -> float:
    """The likeliest factor. A weak prior keeps it finite when no held-out graph is misjudged."""
    loss = (_LOG_FACTORS / _LOG_FACTOR_SPREAD) ** 2 / 2
    factors = np.exp(_LOG_FACTORS)
    for scores, truth in trials:
        behind = scores - scores.max(axis=1, keepdims=True)
        for index, factor in enumerate(factors):
            odds = np.exp(factor * behind)
            shares = smoothed(odds / odds.sum(axis=1, keepdims=True), examples)
            loss[index] -= np.log(shares[np.arange(len(truth)), truth]).sum()
    return float(factors[loss.argmin()])
