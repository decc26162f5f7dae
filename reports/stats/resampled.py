"""Tests within one data set: of its folds, or of its resampled test graphs if it has one split."""

from collections.abc import Sequence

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


def paired_bootstrap_test(
    seeds: Sequence[Sequence[float]], resampled: Floats, graphs: int
) -> tuple[Floats, Floats]:
    """Test every pair of methods on one test set: t = difference / its standard error.

    The squared error is the variance of the difference over the resamples, plus that of each
    method's mean over its seeds. Without the seeds, a lucky training run would pass for a better
    method on any large test set. The degrees of freedom are Welch and Satterthwaite's.

    Args:
        seeds: For each method, its score under each seed.
        resampled: [methods, resamples], the mean over the seeds on the same resampled graphs.
        graphs: The size of the test set.

    Returns:
        Mean differences and two-sided p-values, each [methods, methods].
    """
    means, counts = np.array([(np.mean(own), len(own)) for own in seeds]).T
    gaps, _ = differences(means[:, None], means[None, :])
    resampled = resampled[:, ~np.isnan(resampled).any(axis=0)]
    if resampled.shape[1] < 2:
        return gaps, np.full(gaps.shape, np.nan)
    of_graphs = (resampled[:, None] - resampled[None, :]).var(axis=2, ddof=1)
    spare = np.maximum(counts - 1, 1)
    of_seeds = np.array([np.var(own) for own in seeds]) / spare
    variance = of_graphs + np.add.outer(of_seeds, of_seeds)
    shares = np.add.outer(of_seeds**2 / spare, of_seeds**2 / spare)
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = variance**2 / (of_graphs**2 / (resampled.shape[1] - 1) + shares)
        p_values = np.nan_to_num(2 * stdtr(freedom, -abs(gaps) / np.sqrt(variance)))
    # A few graphs that all favour one method leave no variance, but are no more than a sign test.
    return gaps, np.where(gaps == 0, 1.0, np.maximum(p_values, 2.0 ** max(1 - graphs, -1000)))
