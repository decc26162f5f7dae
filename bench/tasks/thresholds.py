"""The probability above which an exported model says yes, from validation graphs."""

import numpy as np
from numpy.typing import NDArray


def best_thresholds(labels: np.ndarray, probabilities: NDArray[np.float32]) -> list[float]:
    """One for each task, or for the second of two classes; none for more classes."""
    if labels.ndim == 2:
        return [_best(*pair) for pair in zip(labels.T, probabilities.T, strict=True)]
    return [_best(labels, probabilities[:, 1])] if probabilities.shape[1] == 2 else []


def _best(labels: np.ndarray, scores: NDArray[np.float32]) -> float:
    """The one with the highest balanced accuracy, midway between two of the scores."""
    known = ~np.isnan(labels)
    levels, level = np.unique(scores[known].astype(float), return_inverse=True)
    positives, negatives = (np.bincount(level, labels[known] == label) for label in (1, 0))
    if len(levels) < 2 or not positives.any() or not negatives.any():
        # Nothing can be parted, so it says yes as often as the labels do.
        return float(np.quantile(scores, 1 - positives.sum() / max(known.sum(), 1)))
    merit = (negatives.cumsum() * positives.sum() - positives.cumsum() * negatives.sum())[:-1]
    best = np.flatnonzero(merit == merit.max())
    return float(levels[best[len(best) // 2] :][:2].mean())
