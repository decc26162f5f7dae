"""Anomaly detection: one class is declared anomalous, and training sees only the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bench.tasks.task import Columns, Predicted, Task
from cosgnn.data.classes import class_listing, find_class
from cosgnn.data.dataset import Dataset
from cosgnn.data.splits import Split
from cosgnn.errors import InputError
from cosgnn.training.metrics import METRICS
from cosgnn.training.scorers import AnomalyScorer, Scorer
from search_spaces.space import Space
from search_spaces.study import DataSettings, Study

FIRST_GRAPH = "first-graph"
"""As an anomalous class, it means that of the data set's first graph, which GLocalKD uses."""
NORMAL_SHARE = 0.95
"""This share of the normal validation graphs scores below an exported model's threshold."""
REFERENCE_SIZE = 256
"""So many quantiles stand for the scores of more normal validation graphs than that."""


class AnomalyDetection(Task):
    name = targets = "anomaly"
    labels = "classes"
    noun = "anomalies"
    metrics = (METRICS["auroc"], METRICS["auprc"])
    scorer_type = AnomalyScorer
    is_supervised = False
    blends_ranks = True

    def scorer(self, classes: Sequence[str], metric: str, version: int) -> Scorer:
        return self.scorer_type(1, self.find_metric(metric))

    def searched(self, space: Space, study: Study) -> Space:
        """Without labelled anomalies nothing can select: a collapsed model has the least loss."""
        self._check_class_weights(space)
        return space if study.anomaly_validation == "labelled" else space.fixed()

    def relabel(self, dataset: Dataset, settings: DataSettings) -> tuple[Dataset, DataSettings]:
        if settings.positive_class is not None:
            raise InputError("Anomalies are the positive class. Leave --positive-class out.")
        anomalous = _anomalous_class(dataset, settings.anomalous_class)
        labels = (dataset.labels == anomalous).astype(np.int64)
        return (
            replace(dataset, labels=labels, classes=("normal", "anomalous")),
            settings.model_copy(update={"anomalous_class": dataset.classes[anomalous]}),
        )

    def restrict(self, dataset: Dataset, split: Split, study: Study) -> Split:
        """Training sees normal graphs only, and so does validation unless it is labelled."""

        def normal(graphs: NDArray[np.int64]) -> NDArray[np.int64]:
            return graphs[dataset.labels[graphs] == 0]

        for name, graphs in {"training": split.train, **split.validation}.items():
            if not len(normal(graphs)):
                raise InputError(
                    f"A {name} set of {dataset.name} has no normal graph. "
                    "Lower --folds, or check --anomalous-class."
                )
        if study.anomaly_validation != "labelled":
            validation = {name: normal(graphs) for name, graphs in split.validation.items()}
            return replace(split, train=normal(split.train), validation=validation)
        if not all(dataset.labels[graphs].any() for graphs in split.validation.values()):
            raise InputError(
                f"A validation set of {dataset.name} has none of its {dataset.labels.sum()} "
                "anomalies to select on. Lower --folds, or pass --anomaly-validation unlabelled."
            )
        return replace(split, train=normal(split.train))

    def ensemble_loss(self, score: float, loss: float) -> float:
        """Detectors' losses share no scale. Without labelled anomalies, all fits count the same."""
        return 1.0 if np.isnan(score) else 1 - score

    def reference(self, labels: np.ndarray, predicted: np.ndarray) -> list[float]:
        normal = predicted[labels == 0]
        shares = np.linspace(0, 1, min(len(normal), REFERENCE_SIZE))
        return np.quantile(normal, shares, method="nearest").tolist()

    def thresholds(self, labels: np.ndarray, predicted: np.ndarray, metric: str) -> list[float]:
        return [float(np.quantile(predicted[labels == 0], NORMAL_SHARE))]

    def answers(self, names: list[str], predicted: Predicted, thresholds: list[float]) -> Columns:
        score, spread = predicted.mean[:, 0], predicted.spread[:, 0]
        called = np.array(names)[(score > thresholds[0]).astype(int)]
        return {"prediction": called, "anomaly_score": score, "spread": spread}

    def misses(self, labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The share of the other class that is ranked on the graph's wrong side."""
        scores = predicted[:, 0]
        normal, anomalous = (np.sort(scores[labels == label]) for label in (0, 1))
        above = (len(normal) - normal.searchsorted(scores)) / max(len(normal), 1)
        below = anomalous.searchsorted(scores, "right") / max(len(anomalous), 1)
        return np.where(labels == 1, above, below)

    def labelled(self, names: list[str], labels: np.ndarray, predicted: np.ndarray) -> Columns:
        return {"label": [names[label] for label in labels], "score": predicted[:, 0]}


def _anomalous_class(dataset: Dataset, given: str | None) -> int:
    if given and (found := find_class(dataset, given)) is not None:
        return found
    if given and given.strip().lower() == FIRST_GRAPH:
        return int(dataset.labels[0])
    problem = f"has no class {given!r}" if given else "needs its anomalous class named"
    raise InputError(
        f"{dataset.name} {problem}. Pass --anomalous-class with one of: {class_listing(dataset)}."
    )
