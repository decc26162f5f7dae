"""A fit's validation results epoch by epoch, and the best epoch for each validation set."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from cosgnn.training.scorers import Scorer
from cosgnn.training.spec import Selection


class BestEpoch(NamedTuple):
    epoch: int
    score: float
    loss: float
    predictions: np.ndarray
    """Those for the validation graphs."""
    snapshot: Any
    """What the method needs to predict as it did after that epoch."""

    def selection(self, name: str, tests: Mapping[str, np.ndarray]) -> Selection:
        """This epoch as the result for the validation set `name`, with its test predictions."""
        predictions = {name: self.predictions, **tests}
        return Selection(
            epoch=self.epoch, score=self.score, loss=self.loss, probabilities=predictions
        )


class History:
    """Chooses epochs for networks, and stages for trees and kernels.

    Args:
        scorer: One that has been fitted to the training labels.
        labels: Those of each validation set, by its name.
        patience: The number of epochs without a gain after which a validation set is done.
        loss_is_gain: Whether a new lowest loss also renews the patience.
    """

    def __init__(
        self,
        scorer: Scorer,
        labels: Mapping[str, np.ndarray],
        patience: float,
        *,
        loss_is_gain: bool = False,
    ) -> None:
        self.scorer, self._labels = scorer, labels
        self._patience, self._loss_is_gain = patience, loss_is_gain
        self.epoch = 0
        self.curves: dict[str, list[float]] = defaultdict(list)
        self.best: dict[str, BestEpoch] = {}
        self.last_gain = dict.fromkeys(labels, 0)

    @property
    def out_of_patience(self) -> bool:
        return self.epoch - max(self.last_gain.values()) >= self._patience

    def add(
        self,
        predictions: Mapping[str, np.ndarray],
        snapshot: Callable[[], Any],
        raw: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """Score the next epoch. `snapshot` is called only if that epoch is the best so far."""
        self.epoch += 1
        for name, predicted in predictions.items():
            labels, losses = self._labels[name], self.curves[f"{name}_loss"]
            score = self.scorer.score(predicted, labels)
            loss = self.scorer.loss(raw[name] if raw else self.scorer.to_raw(predicted), labels)
            # A set that is out of patience gains nothing from the epochs that another asks for.
            if self.epoch - self.last_gain[name] <= self._patience:
                best = self.best.get(name)
                if not best or self._rank(self.epoch, score, loss) > self._rank(*best[:3]):
                    self.best[name] = BestEpoch(self.epoch, score, loss, predicted, snapshot())
                    self.last_gain[name] = self.epoch
                elif self._loss_is_gain and loss < min(losses):
                    self.last_gain[name] = self.epoch
            self.curves[f"{name}_score"].append(score)
            losses.append(loss)

    def _rank(self, epoch: int, score: float, loss: float) -> tuple[float, float]:
        return self.scorer.metric.signed(score), self.scorer.tie_break(loss, epoch)
