"""One class for each graph."""

import re

import numpy as np

from bench.tasks.task import Columns, Predicted, Task
from cosgnn.data.classes import sorted_positions
from cosgnn.data.dataset import Dataset
from cosgnn.data.sources.tu_names import tu_name
from cosgnn.training.metrics import METRICS, Confusion
from cosgnn.training.scorers import ClassScorer

IMBALANCED = 0.8
"""Once one class has more than this share, accuracy mostly rewards ignoring the others."""
IMBALANCED_TU = 0.9
"""The literature scores TU sets by accuracy, but for those in which one class has this share."""
_MERITS = {"f1": Confusion.f1, "mcc": Confusion.mcc}


class Classification(Task):
    name = "classification"
    labels = targets = noun = "classes"
    metrics = tuple(
        METRICS[name] for name in ("accuracy", "auroc", "auprc", "f1", "balanced_accuracy", "mcc")
    )
    scorer_type = ClassScorer
    predicts_probabilities = weighs_classes = True

    def suited(self, dataset: Dataset, graphs: np.ndarray | slice) -> str:
        labels = dataset.labels[graphs]
        share = np.bincount(labels).max() / len(labels)
        is_imbalanced = share >= IMBALANCED_TU if tu_name(dataset.name) else share > IMBALANCED
        is_assay = dataset.is_molecular and len(dataset.classes) == 2
        return "auroc" if is_imbalanced or is_assay else "accuracy"

    def check_outputs(self, outputs: np.ndarray) -> None:
        """A last log_softmax does no harm here, as the loss applies it again."""

    def thresholds(self, labels: np.ndarray, predicted: np.ndarray, metric: str) -> list[float]:
        is_tuned = metric != "accuracy" and predicted.shape[1] == 2
        return [best_threshold(labels, predicted[:, 1], metric)] if is_tuned else []

    def answers(self, names: list[str], predicted: Predicted, thresholds: list[float]) -> Columns:
        mean, spread = predicted
        called = (mean[:, 1] > thresholds[0]).astype(int) if thresholds else mean.argmax(axis=1)
        # Labels that were whole numbers come back as such, so that the two compare equal.
        are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", name) for name in names)
        values = np.array(names).astype(np.int64 if are_whole else str)
        return {
            "prediction": values[called],
            **_probabilities(names, mean),
            "spread": spread[np.arange(len(called)), called],
        }

    def misses(self, labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The probability that went to the wrong classes."""
        return 1 - predicted[np.arange(len(labels)), labels].astype(float)

    def labelled(self, names: list[str], labels: np.ndarray, predicted: np.ndarray) -> Columns:
        return {"label": [names[label] for label in labels]} | _probabilities(names, predicted)


def best_threshold(labels: np.ndarray, scores: np.ndarray, metric: str = "") -> float:
    """The threshold with the highest F1 or MCC, and for any other metric balanced accuracy.

    It lies midway between two of the scores.
    """
    known = ~np.isnan(labels)
    levels, level = np.unique(scores[known].astype(float), return_inverse=True)
    positives, negatives = (np.bincount(level, labels[known] == label) for label in (1, 0))
    if len(levels) < 2 or not positives.any() or not negatives.any():
        # Nothing can be parted, so it says yes as often as the labels do.
        return float(np.quantile(scores, 1 - positives.sum() / max(known.sum(), 1)))
    tn, fn = negatives.cumsum()[:-1], positives.cumsum()[:-1]
    if metric in _MERITS:
        counts = Confusion.binary(tn, negatives.sum() - tn, fn, positives.sum() - fn)
        merit = _MERITS[metric](counts)
    else:  # In whole numbers, so that equal balanced accuracies tie exactly.
        merit = tn * positives.sum() - fn * negatives.sum()
    best = np.flatnonzero(merit == merit.max())
    return float(levels[best[len(best) // 2] :][:2].mean())


def _probabilities(names: list[str], predicted: np.ndarray) -> Columns:
    return {f"p({names[index]})": predicted[:, index] for index in sorted_positions(names)}
