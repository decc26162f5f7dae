"""What a network's outputs mean: the loss that trains them, and the predictions they give."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from cosgnn.errors import InputError
from cosgnn.training.metrics import find_metric

UNLABELLED = -100


class Objective(nn.Module):
    """Calling it turns outputs into the raw predictions that leave the device.

    Args:
        outputs: The number of classes or label columns.
        metric: What epochs are chosen by.
        raw_units: Score several regression targets in their own units, as the runs of data
            version 1 did. The target with the largest unit then decides.
    """

    def __init__(self, outputs: int, metric: str, *, raw_units: bool = False) -> None:
        super().__init__()
        self.outputs, self.metric, self.raw_units = outputs, metric, raw_units

    def fit(self, labels: np.ndarray) -> None:
        """Learn what is needed from the training labels."""

    def unknown(self, graphs: int) -> np.ndarray:
        """Targets for so many graphs, which the loss ignores until labels are written in."""
        return np.full((graphs, self.outputs), np.nan, np.float32)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The mean over the known targets."""
        known = ~targets.isnan()
        losses = self._losses(outputs, torch.where(known, targets, 0.0))
        return torch.where(known, losses, 0.0).sum() / known.sum().clamp(min=1)

    def _losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs

    def predictions(self, raw: np.ndarray) -> NDArray[np.float32]:
        return raw

    def validation_score(self, raw: np.ndarray, labels: np.ndarray) -> float:
        return find_metric(self.metric).compute(labels, self.predictions(raw))

    def validation_loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        raise NotImplementedError

    def tie_break(self, loss: float, epoch: int) -> float:
        """Of two epochs with equal scores, the one with more of this is better."""
        return -loss


class Classes(Objective):
    """One class a graph: cross-entropy, and class probabilities."""

    def unknown(self, graphs: int) -> np.ndarray:
        return np.full(graphs, UNLABELLED)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Targets are class indices, or rows of probabilities or of zeros."""
        if targets.dim() == 1:
            return cross_entropy(outputs, targets, ignore_index=UNLABELLED)
        return cross_entropy(outputs, targets, reduction="sum") / targets.sum()

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs.log_softmax(dim=1)

    def predictions(self, raw: np.ndarray) -> NDArray[np.float32]:
        return np.exp(raw)

    def validation_loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        return -float(raw[np.arange(len(labels)), labels].mean(dtype=np.float64))


class Tasks(Objective):
    """Several yes-or-no labels, with gaps: binary cross-entropy, and a probability for each."""

    def _losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(outputs, targets, reduction="none")

    def predictions(self, raw: np.ndarray) -> NDArray[np.float32]:
        return np.exp(-np.logaddexp(0, -raw))

    def validation_loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        return _known_mean(np.logaddexp(0, raw) - labels * raw)


class Values(Objective):
    """Regression. The network sees standardised targets; predictions are in the labels' units.

    The loss is the absolute error if the metric is, and otherwise the squared error. Several
    columns are also scored on validation graphs in training deviations, so that no unit decides.
    """

    mean: Tensor
    deviation: Tensor
    """0 for one of several columns that is constant in training. It has no scale to score it on."""

    def __init__(self, outputs: int, metric: str, *, raw_units: bool = False) -> None:
        super().__init__(outputs, metric, raw_units=raw_units or outputs == 1)
        self.register_buffer("mean", torch.zeros(outputs))
        self.register_buffer("deviation", torch.ones(outputs))
        self._power = 1 if metric == "mae" else 2

    def fit(self, labels: np.ndarray) -> None:
        known = np.ma.masked_invalid(labels.astype(np.float64))
        deviation = np.ma.masked_equal(known.std(axis=0), 0).filled(float(self.raw_units))
        self.mean.copy_(torch.from_numpy(known.mean(axis=0).filled(0)))
        self.deviation.copy_(torch.from_numpy(deviation))

    def _losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        unit = self.deviation if self.raw_units else self.deviation + (self.deviation == 0)
        return (outputs - (targets - self.mean) / unit).abs() ** self._power

    def forward(self, outputs: Tensor) -> Tensor:
        return torch.addcmul(self.mean, outputs, self.deviation)

    def validation_score(self, raw: np.ndarray, labels: np.ndarray) -> float:
        if self.raw_units:
            return super().validation_score(raw, labels)
        errors = self._errors(raw, labels)
        return super().validation_score(np.zeros_like(errors), errors)

    def validation_loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        return _known_mean(np.abs(self._errors(raw, labels)) ** self._power)

    def _errors(self, raw: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """In training deviations; NaN where the label or the deviation is missing."""
        deviation = self.deviation.cpu().numpy()
        return (raw - labels) / np.where(deviation > 0, deviation, np.float32("nan"))


class Anomaly(Objective):
    """The network's one output is an anomaly score, which training lowers on normal graphs."""

    def __init__(self, outputs: int, metric: str, *, raw_units: bool = False) -> None:
        super().__init__(1, metric)

    def fit(self, labels: np.ndarray) -> None:
        if labels.any():
            raise InputError("Anomaly detection trains on normal graphs only.")

    def _losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return outputs

    def validation_loss(self, raw: np.ndarray, labels: np.ndarray) -> float:
        return _known_mean(raw[labels == 0])

    def tie_break(self, loss: float, epoch: int) -> float:
        # The lowest loss belongs to a collapsed model. With no anomalies to score, all epochs tie.
        return epoch


OBJECTIVES = {"classes": Classes, "tasks": Tasks, "values": Values, "anomaly": Anomaly}


def _known_mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean(dtype=np.float64)) if known.size else 0.0
