"""Metrics. They run after every epoch, so they skip scikit-learn's checks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[Any]
Scores = NDArray[np.floating]


def accuracy(labels: Labels, probabilities: Scores) -> float:
    if labels.ndim == 2:
        return _mean_over_columns(lambda y, p: np.mean((p > 0.5) == y), labels, probabilities)
    return float(np.mean(probabilities.argmax(axis=1) == labels))


def mae(labels: Labels, values: Scores) -> float:
    return _mean_over_columns(lambda y, v: np.abs(v - y).mean(), labels, values)


def rmse(labels: Labels, values: Scores) -> float:
    return _mean_over_columns(lambda y, v: np.sqrt(np.square(v - y).mean()), labels, values)


def r2(labels: Labels, values: Scores) -> float:
    """The coefficient of determination; undefined if all labels are equal."""

    def explained(y: Scores, v: Scores) -> float:
        return 1 - np.square(v - y).mean() / y.var() if np.ptp(y) else np.nan

    return _mean_over_columns(explained, labels, values)


def _mean_over_columns(score: Callable[..., Any], labels: Labels, predictions: Scores) -> float:
    """Score each column on its known labels, and average the scores that are defined."""
    scores = np.array(
        [
            score(column[known].astype(float), predicted[known])
            for column, predicted in zip(labels.T, predictions.T, strict=True)
            if (known := ~np.isnan(column)).any()
        ]
    )
    return _defined_mean(scores)


def _defined_mean(scores: Scores) -> float:
    defined = scores[~np.isnan(scores)]
    return float(defined.mean()) if defined.size else float("nan")


def auroc(labels: Labels, probabilities: Scores) -> float:
    """Area under the ROC curve; tied scores count half."""

    def area(positives: Scores, negatives: Scores) -> float:
        beaten = negatives.sum() - negatives.cumsum() + negatives / 2
        return float(positives @ beaten / (positives.sum() * negatives.sum()))

    return _one_against_rest(area, labels, probabilities)


def auprc(labels: Labels, probabilities: Scores) -> float:
    """Average precision."""

    def area(positives: Scores, negatives: Scores) -> float:
        precision = positives.cumsum() / (positives + negatives).cumsum()
        return float(np.sum(positives * precision) / positives.sum())

    return _one_against_rest(area, labels, probabilities)


def _one_against_rest(
    area: Callable[[Scores, Scores], float], labels: Labels, probabilities: Scores
) -> float:
    """Score class 1 of two, or the mean over the classes present; NaN if only one is present.

    `area` gets the counts of positives and negatives at each distinct score, highest first.
    """
    if labels.ndim == 2:
        return _mean_over_columns(
            lambda y, p: _one_against_rest(area, y, p[:, None]), labels, probabilities
        )
    present = np.unique(labels)
    if len(present) < 2:
        return float("nan")
    areas = []
    binary = probabilities.shape[1] <= 2
    for positive in [1] if binary else present:
        _, level = np.unique(-probabilities[:, -1 if binary else positive], return_inverse=True)
        hits = labels == positive
        areas.append(area(np.bincount(level, hits) * 1.0, np.bincount(level, ~hits) * 1.0))
    return float(np.mean(areas))


class Confusion(NamedTuple):
    """Counts of graphs, [problems, classes]. Each label column is a problem of two classes.

    A score is NaN where the labels leave it undefined. So all methods lack the same scores.
    """

    hits: Scores
    actual: Scores
    called: Scores

    @classmethod
    def of(cls, labels: Labels, probabilities: Scores) -> Self:
        if labels.ndim == 2:
            yes, sides = probabilities > 0.5, (labels == 0, labels == 1)
            counts = (part.sum(axis=0) for side in sides for part in (side & ~yes, side & yes))
            return cls.binary(*counts)
        called, classes = probabilities.argmax(axis=1), probabilities.shape[1]
        parts = (labels[called == labels], labels, called)
        return cls(*(np.bincount(part, minlength=classes)[None] * 1.0 for part in parts))

    @classmethod
    def binary(cls, tn: Labels, fp: Labels, fn: Labels, tp: Labels) -> Self:
        """From the true negatives, false positives, false negatives and true positives."""
        pairs = ((tn, tp), (tn + fp, fn + tp), (tn + fn, fp + tp))
        return cls(*(np.column_stack(pair) * 1.0 for pair in pairs))

    def f1(self) -> Scores:
        """That of class 1 of two, or else the mean over the classes that occur or are called."""
        involved = self.actual + self.called
        each = 2 * self.hits / involved.clip(min=1)
        if each.shape[1] == 2:
            return np.where(self.actual[:, 1] > 0, each[:, 1], np.nan)
        return each.sum(axis=1) / np.count_nonzero(involved, axis=1)

    def balanced_accuracy(self) -> Scores:
        """The mean recall of the classes that occur."""
        present = np.count_nonzero(self.actual, axis=1)
        recalls = self.hits / self.actual.clip(min=1)
        return recalls.sum(axis=1) / np.where(present > 1, present, np.nan)

    def mcc(self) -> Scores:
        """Matthews' correlation, which is 0 if only one class is ever called."""
        graphs = self.actual.sum(axis=1)
        covariance = graphs * self.hits.sum(axis=1) - (self.actual * self.called).sum(axis=1)
        actual, called = (graphs**2 - np.square(n).sum(axis=1) for n in (self.actual, self.called))
        return covariance / np.sqrt(np.where(actual > 0, actual, np.nan) * called.clip(min=1))


def f1(labels: Labels, probabilities: Scores) -> float:
    return _defined_mean(Confusion.of(labels, probabilities).f1())


def balanced_accuracy(labels: Labels, probabilities: Scores) -> float:
    return _defined_mean(Confusion.of(labels, probabilities).balanced_accuracy())


def mcc(labels: Labels, probabilities: Scores) -> float:
    return _defined_mean(Confusion.of(labels, probabilities).mcc())


@dataclass(frozen=True)
class Metric:
    name: str
    compute: Callable[[Labels, Scores], float]
    """From class indices [graphs] and probabilities [graphs, classes] or one score a graph; or
    from label columns with NaN for gaps and their predictions, both [graphs, columns]."""
    higher_is_better: bool = True
    unit: str = "fraction"
    """Fractions are shown in percent, "label" is the labels' own unit, and "" is none."""

    def signed(self, score: float) -> float:
        """The score on a scale where more is better, and an undefined score is worst."""
        if np.isnan(score):
            return -np.inf
        return score if self.higher_is_better else -score


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", accuracy),
        Metric("auroc", auroc),
        Metric("auprc", auprc),
        Metric("f1", f1),
        Metric("balanced_accuracy", balanced_accuracy),
        Metric("mcc", mcc, unit=""),
        Metric("mae", mae, higher_is_better=False, unit="label"),
        Metric("rmse", rmse, higher_is_better=False, unit="label"),
        Metric("r2", r2, unit=""),
    )
}
