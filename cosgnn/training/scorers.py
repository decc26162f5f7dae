"""How a fit's predictions are judged on validation graphs, whichever method made them.

Nothing here needs torch, so trees and kernels are judged by the same code as networks.
"""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from cosgnn.errors import InputError
from cosgnn.training.metrics import METRICS, Metric


@dataclass(frozen=True, eq=False)
class Scorer:
    """Gives the validation score and loss for one kind of label.

    A loss is computed from raw predictions, such as log-probabilities, which keep the precision
    that probabilities near 0 and 1 lose.

    Args:
        outputs: The number of classes or label columns.
        metric: What epochs and configurations are chosen by.
    """

    outputs: int
    metric: Metric = METRICS["accuracy"]

    objective: ClassVar[str]
    """The `Objective` that trains a network to lower this loss, as "module:Class"."""

    def fitted(self, labels: np.ndarray) -> Self:
        """Return a scorer that knows what it needs of the training labels."""
        return self

    def class_weights(self, labels: np.ndarray) -> np.ndarray:
        """Return a weight for each output, with which these training labels are balanced."""
        raise InputError("class_weights is for classification. Leave it out.")

    def from_raw(self, raw: np.ndarray) -> NDArray[np.float32]:
        return raw

    def to_raw(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def score(self, predictions: np.ndarray, labels: np.ndarray) -> float:
        return self.metric.compute(labels, predictions)

    def loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        raise NotImplementedError

    def tie_break(self, loss: float, epoch: int) -> float:
        """Of two epochs with equal scores, the one with the larger value here is better."""
        return -loss


class ClassScorer(Scorer):
    """One class for each graph. The loss is the cross-entropy."""

    objective = "cosgnn.training.model.objectives:ClassObjective"

    def class_weights(self, labels: np.ndarray) -> np.ndarray:
        """scikit-learn's "balanced" weights, with which each class weighs the same in all."""
        counts = np.bincount(labels, minlength=self.outputs)
        return len(labels) / (np.count_nonzero(counts) * counts.clip(min=1))

    def from_raw(self, raw: np.ndarray) -> NDArray[np.float32]:
        return np.exp(raw)

    def to_raw(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(predictions, dtype=np.float64)

    def loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        return -float(raw[np.arange(len(labels)), labels].mean(dtype=np.float64))


class MultiLabelScorer(Scorer):
    """Several yes-or-no labels, with gaps. The loss is the binary cross-entropy."""

    objective = "cosgnn.training.model.objectives:MultiLabelObjective"

    def class_weights(self, labels: np.ndarray) -> np.ndarray:
        """The weight of each column's positives, which is 1 unless it has both answers."""
        negatives, positives = ((labels == answer).sum(axis=0) for answer in (0, 1))
        return np.where(negatives * positives > 0, negatives / positives.clip(min=1), 1)

    def from_raw(self, raw: np.ndarray) -> NDArray[np.float32]:
        return np.exp(-np.logaddexp(0, -raw))

    def to_raw(self, predictions: np.ndarray) -> np.ndarray:
        # A probability that was rounded to 0 or 1 must not give an infinite loss.
        inside = predictions.astype(np.float64).clip(1e-38, 1 - 2.0**-25)
        return np.log(inside) - np.log1p(-inside)

    def loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        return known_mean(np.logaddexp(0, raw) - labels * raw)


@dataclass(frozen=True, eq=False)
class ValueScorer(Scorer):
    """Regression. The loss is the absolute error if the metric is, and otherwise the squared one.

    Errors are measured in standard deviations of the training labels. So is the score of several
    columns, if it is an error, since the column with the largest unit would otherwise decide.

    Args:
        raw_units: Score several columns in their own units, as the runs of data version 1 did.
    """

    raw_units: bool = False
    mean: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))
    deviation: np.ndarray = field(default_factory=lambda: np.ones(1, np.float32))
    """It is 0 for one of several columns that is constant in training, which is then not scored."""

    objective = "cosgnn.training.model.objectives:ValueObjective"

    @property
    def power(self) -> int:
        return 1 if self.metric.name == "mae" else 2

    def fitted(self, labels: np.ndarray) -> Self:
        raw_units = self.raw_units or self.outputs == 1
        known = np.ma.masked_invalid(labels.astype(np.float64))
        mean = known.mean(axis=0).filled(0).astype(np.float32)
        deviation = np.ma.masked_equal(known.std(axis=0), 0).filled(float(raw_units))
        return replace(self, raw_units=raw_units, mean=mean, deviation=deviation.astype(np.float32))

    def score(self, predictions: np.ndarray, labels: np.ndarray) -> float:
        if self.raw_units:
            return super().score(predictions, labels)
        if self.metric.higher_is_better:  # Such a score, as R², needs the labels themselves.
            return super().score(predictions, np.where(self.deviation > 0, labels, np.nan))
        errors = self._errors(predictions, labels)
        return super().score(np.zeros_like(errors), errors)

    def loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        return known_mean(np.abs(self._errors(raw, labels)) ** self.power)

    def _errors(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """An error is NaN where the label or the deviation is missing."""
        unit = np.where(self.deviation > 0, self.deviation, np.float32("nan"))
        return (predictions - labels) / unit


class AnomalyScorer(Scorer):
    """One anomaly score for each graph. The loss is its mean over the normal graphs."""

    objective = "cosgnn.training.model.objectives:AnomalyObjective"

    def fitted(self, labels: np.ndarray) -> Self:
        if labels.any():
            raise InputError("Anomaly detection trains on normal graphs only.")
        return self

    def loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        return known_mean(raw[labels == 0])

    def tie_break(self, loss: float, epoch: int) -> float:
        # The lowest loss belongs to a collapsed model, so the later epoch wins a tie.
        return epoch


def known_mean(values: np.ndarray) -> float:
    """The mean of the values that are not NaN, or 0 if there are none."""
    known = values[~np.isnan(values)]
    return float(known.mean(dtype=np.float64)) if known.size else 0.0
