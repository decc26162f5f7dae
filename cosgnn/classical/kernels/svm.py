"""An SVM on a given kernel, with probabilities that agree with its decisions.

libsvm trains a machine for each pair of classes. A class scores its margin in its worst duel, so
one that wins all of its duels is predicted. Probabilities are a softmax of those scores, whose one
factor is fitted on training graphs that were held out from a second SVM of the same cost.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from cosgnn.classical.learner import Examples, Floats, Indices, Stage, hedge
from cosgnn.classical.majority import class_shares

Kernel = Callable[[Indices, Indices], Floats]
"""The block of kernel values between two lists of graphs."""

STEPS_PER_GRAPH = 100
MIN_STEPS = 100_000
"""With `STEPS_PER_GRAPH`, the solver's limit. It needs about as many steps as the cost is large
if the classes overlap."""
INNER_FOLDS = 5
ENOUGH_HELD_OUT = 150
"""Inner folds are held out in turn until there are this many scores to fit the factor on."""
_LOG_FACTORS = np.linspace(-4, 8, 97)
_LOG_FACTOR_SPREAD = 2.0


class Machine:
    """libsvm at one cost, on examples of two classes or more."""

    def __init__(self, gram: Floats, labels: Indices, num_classes: int, cost: float) -> None:
        steps = max(MIN_STEPS, STEPS_PER_GRAPH * len(labels))
        # The seed is unused, but without one scikit-learn draws from NumPy's global generator.
        self._svc = SVC(
            C=cost,
            kernel="precomputed",
            max_iter=steps,
            decision_function_shape="ovo",
            random_state=0,
        )
        self._num_classes = num_classes
        with warnings.catch_warnings(), config_context(assume_finite=True):
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            self._svc.fit(gram, labels)
        weights = self._svc.dual_coef_
        self.parameters = int(np.count_nonzero(weights)) + len(self._svc.intercept_)
        self.is_last = bool(self._svc.fit_status_ or np.abs(weights).max(initial=0) < cost)
        """A higher cost is of no use: it would hit the solver's limit too, or change nothing."""

    def scores(self, block: Floats) -> Floats:
        """[graphs, classes] from [graphs, examples]; -inf for a class without examples."""
        classes = self._svc.classes_
        margins = self._svc.decision_function(block).reshape(len(block), -1)
        # A positive margin favours the first class of a pair, except when there are only two.
        margins = -margins if len(classes) == 2 else margins
        first, second = np.triu_indices(len(classes), 1)
        scores = np.full((len(block), self._num_classes), -np.inf)
        for index, label in enumerate(classes):
            duels = np.hstack([margins[:, first == index], -margins[:, second == index]])
            scores[:, label] = duels.min(axis=1)
        return scores


def svm_stages(
    kernel: Kernel, examples: Examples, costs: Sequence[float], seed: int
) -> Iterator[Stage]:
    """An SVM for each cost, from the lowest, until a higher one is of no use."""
    graphs, labels, num_classes = examples
    if len(np.unique(labels)) < 2:
        yield class_shares(examples)
        return
    gram = kernel(graphs, graphs)
    inner = [
        (gram[np.ix_(~held, ~held)], labels[~held], gram[np.ix_(held, ~held)], labels[held])
        for held in _held_out(labels, seed)
    ]

    def predict(machine: Machine, factor: float, others: Indices) -> Floats:
        scores = machine.scores(kernel(others, graphs))
        return hedge(softmax(factor * scores, axis=1), len(graphs))

    for cost in costs:
        machine = Machine(gram, labels, num_classes, cost)
        trials = [
            (Machine(kept_gram, kept_labels, num_classes, cost).scores(block), truth)
            for kept_gram, kept_labels, block, truth in inner
        ]
        yield Stage(partial(predict, machine, _factor(trials, len(graphs))), machine.parameters)
        if machine.is_last:
            return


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
            hedged = hedge(odds / odds.sum(axis=1, keepdims=True), examples)
            loss[index] -= np.log(hedged[np.arange(len(truth)), truth]).sum()
    return float(factors[loss.argmin()])
