"""Metrics. They run after every epoch, so they skip scikit-learn's checks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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


def _mean_over_columns(score: Callable[..., Any], labels: Labels, predictions: Scores) -> float:
    """Score each column on its known labels, and average the scores that are defined."""
    scores = np.array(
        [
            score(column[known].astype(float), predicted[known])
            for column, predicted in zip(labels.T, predictions.T, strict=True)
            if (known := ~np.isnan(column)).any()
        ]
    )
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


@dataclass(frozen=True)
class Metric:
    name: str
    compute: Callable[[Labels, Scores], float]
    """From class indices [graphs] and probabilities [graphs, classes] or one score a graph; or
    from label columns with NaN for gaps and their predictions, both [graphs, columns]."""
    higher_is_better: bool = True
    unit: str = "fraction"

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
        Metric("mae", mae, higher_is_better=False, unit="label"),
        Metric("rmse", rmse, higher_is_better=False, unit="label"),
    )
}
