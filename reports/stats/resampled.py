"""Nadeau and Bengio's corrected resampled t-test, for the folds of one data set."""

import numpy as np
from scipy.special import stdtr

from reports.stats.ties import Floats, differences


def corrected_t_test(scores: Floats, folds: int) -> tuple[Floats, Floats]:
    """Test every pair of methods: t = mean / sqrt((1/n + 1/(folds - 1)) * variance).

    Training sets overlap, so the plain t-test understates the variance. The correction adds the
    ratio of a test fold to the rest of the data.

    Args:
        scores: [methods, n], one score a fold, n >= 2.
        folds: The number of folds into which the data set was split.

    Returns:
        Mean differences and two-sided p-values, each [methods, methods].
    """
    count = scores.shape[1]
    gaps, tolerance = differences(scores[:, None], scores[None, :])
    mean = gaps.mean(axis=2)
    constant = np.ptp(gaps, axis=2) <= tolerance.max(axis=2)
    variance = np.where(constant, 1.0, gaps.var(axis=2, ddof=1)) * (1 / count + 1 / (folds - 1))
    p_values = 2 * stdtr(count - 1, -abs(mean) / np.sqrt(variance))
    # Small folds can all differ by the same one graph. The t-test would then claim certainty,
    # so the sign test answers instead.
    return mean, np.where(constant, np.where(mean == 0, 1.0, 2.0 ** (1 - count)), p_values)
