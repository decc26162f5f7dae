"""One number for each graph, or several."""

from collections.abc import Sequence

import numpy as np

from bench.tasks.task import Columns, Predicted, Task, by_column
from cosgnn.training.metrics import METRICS
from cosgnn.training.scorers import ValueScorer


class Regression(Task):
    name = "regression"
    labels = targets = "values"
    noun = "numbers"
    metrics = (METRICS["mae"], METRICS["rmse"], METRICS["r2"])
    scorer_type: type[ValueScorer] = ValueScorer  # type: ignore[misc]

    def scorer(self, classes: Sequence[str], metric: str, version: int) -> ValueScorer:
        return self.scorer_type(len(classes), self.find_metric(metric), raw_units=version == 1)

    def misses(self, labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """In standard deviations of each column's labels."""
        deviation = np.ma.masked_invalid(labels).std(axis=0).filled(0)
        return abs(predicted - labels) / np.where(deviation > 0, deviation, 1)

    def answers(self, names: list[str], predicted: Predicted, thresholds: list[float]) -> Columns:
        mean, spread = predicted
        if len(names) == 1:
            return {"prediction": mean[:, 0], "spread": spread[:, 0]}
        return by_column("prediction", names, mean) | by_column("spread", names, spread)
