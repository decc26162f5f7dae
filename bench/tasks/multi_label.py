"""Several yes-or-no labels for each graph, any of which may be missing."""

import numpy as np

from bench.tasks.classification import Classification, best_threshold
from bench.tasks.task import Columns, Predicted, Task, by_column
from cosgnn.data.dataset import Dataset
from cosgnn.training.scorers import MultiLabelScorer


class MultiLabel(Task):
    name = Classification.name
    labels = targets = "tasks"
    noun = "several tasks at once"
    metrics = Classification.metrics
    scorer_type = MultiLabelScorer
    predicts_probabilities = weighs_classes = True

    def suited(self, dataset: Dataset, graphs: np.ndarray | slice) -> str:
        return "auroc"

    def thresholds(self, labels: np.ndarray, predicted: np.ndarray, metric: str) -> list[float]:
        columns = zip(labels.T, predicted.T, strict=True)
        return [] if metric == "accuracy" else [best_threshold(*pair, metric) for pair in columns]

    def answers(self, names: list[str], predicted: Predicted, thresholds: list[float]) -> Columns:
        called = (predicted.mean > (thresholds or 0.5)).astype(np.int64)
        return (
            by_column("prediction", names, called)
            | by_column("p", names, predicted.mean)
            | by_column("spread", names, predicted.spread)
        )
