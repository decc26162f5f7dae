"""The losses that train a network, and how its outputs become raw predictions."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from cosgnn.training.scorers import Scorer, ValueScorer

UNLABELLED = -100


class Objective(nn.Module):
    """Calling it turns a network's outputs into the raw predictions that `scorer` judges.

    A subclass defines `losses`. Whatever it takes from the training labels goes into buffers, since
    a later fit may reuse this module and its recorded steps.
    """

    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self.outputs, self.from_raw = scorer.outputs, scorer.from_raw

    def unknown(self, graphs: int) -> np.ndarray:
        """Targets for so many graphs, which the loss ignores until labels are written in."""
        return np.full((graphs, self.outputs), np.nan, np.float32)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The mean of `losses` over the known targets."""
        return _known_mean(self.losses, outputs, targets)

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The loss of each graph and column, [graphs, outputs]."""
        raise NotImplementedError

    def weighted_loss(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """As `loss`, with the scorer's `class_weights`."""
        raise NotImplementedError

    def total_weight(self, targets: Tensor, weights: Tensor) -> Tensor:
        """What `weighted_loss` divides its sum by, so that the parts of a batch can be joined."""
        return (~targets.isnan()).sum().clamp(min=1)

    def standardised(self, targets: Tensor) -> Tensor:
        """The targets on the scale of the network's outputs."""
        return targets

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs


class ClassObjective(Objective):
    """Cross-entropy. The raw predictions are log-probabilities."""

    def unknown(self, graphs: int) -> np.ndarray:
        return np.full(graphs, UNLABELLED)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Targets are class indices, or rows of probabilities or of zeros."""
        if targets.dim() == 1:
            return cross_entropy(outputs, targets, ignore_index=UNLABELLED)
        return cross_entropy(outputs, targets, reduction="sum") / targets.sum()

    def weighted_loss(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        total = cross_entropy(outputs, targets, weights, ignore_index=UNLABELLED, reduction="sum")
        return total / self.total_weight(targets, weights)

    def total_weight(self, targets: Tensor, weights: Tensor) -> Tensor:
        if targets.dim() == 1:
            return (weights.index_select(0, targets.clamp(min=0)) * (targets >= 0)).sum()
        return (targets * weights).sum()

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs.log_softmax(dim=1)


class MultiLabelObjective(Objective):
    """Binary cross-entropy. The raw predictions are logits."""

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(outputs, targets, reduction="none")

    def weighted_loss(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        def losses(outputs: Tensor, answers: Tensor) -> Tensor:
            return self.losses(outputs, answers) * torch.where(answers > 0, weights, 1.0)

        return _known_mean(losses, outputs, targets)


class ValueObjective(Objective):
    """The network learns standardised targets, and the predictions are in the labels' units."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, scorer: ValueScorer) -> None:
        super().__init__(scorer)
        for name in ("mean", "deviation"):
            self.register_buffer(name, torch.tensor(np.resize(getattr(scorer, name), self.outputs)))
        self._power = scorer.power

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - self.standardised(targets)).abs() ** self._power

    def standardised(self, targets: Tensor) -> Tensor:
        return (targets - self.mean) / (self.deviation + (self.deviation == 0))

    def forward(self, outputs: Tensor) -> Tensor:
        return torch.addcmul(self.mean, outputs, self.deviation)


class AnomalyObjective(Objective):
    """The network's one output is an anomaly score, which training lowers on normal graphs."""

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return outputs


def _known_mean(
    losses: Callable[[Tensor, Tensor], Tensor], outputs: Tensor, targets: Tensor
) -> Tensor:
    known = ~targets.isnan()
    each = losses(outputs, torch.where(known, targets, 0.0))
    return torch.where(known, each, 0.0).sum() / known.sum().clamp(min=1)
