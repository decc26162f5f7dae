"""Classification metrics. They run after every epoch, so they skip scikit-learn's checks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cosgnn.errors import InputError

Labels = NDArray[np.int64]
Scores = NDArray[np.floating]


def accuracy(labels: Labels, probabilities: Scores) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == labels))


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
        return float(positives @ precision / positives.sum())

    return _one_against_rest(area, labels, probabilities)


def _one_against_rest(
    area: Callable[[Scores, Scores], float], labels: Labels, probabilities: Scores
) -> float:
    """Score class 1 of two, or the mean over the classes present; NaN if only one is present.

    `area` gets the counts of positives and negatives at each distinct score, highest first.
    """
    present = np.unique(labels)
    if len(present) < 2:
        return float("nan")
    areas = []
    for positive in [1] if probabilities.shape[1] == 2 else present:
        _, level = np.unique(-probabilities[:, positive], return_inverse=True)
        hits = labels == positive
        areas.append(area(np.bincount(level, hits) * 1.0, np.bincount(level, ~hits) * 1.0))
    return float(np.mean(areas))


@dataclass(frozen=True)
class Metric:
    compute: Callable[[Labels, Scores], float]
    """From class indices [graphs] and probabilities [graphs, classes]."""
    higher_is_better: bool = True
    unit: str = "fraction"

    def signed(self, score: float) -> float:
        """The score on a scale where more is better, and an undefined score is worst."""
        if np.isnan(score):
            return -np.inf
        return score if self.higher_is_better else -score


METRICS = {"accuracy": Metric(accuracy), "auroc": Metric(auroc), "auprc": Metric(auprc)}


def find_metric(name: str) -> Metric:
    if name not in METRICS:
        raise InputError(f"Unknown metric {name!r}. Choose from: {', '.join(METRICS)}.")
    return METRICS[name]
