"""Ranks in which floating-point noise does not break ties."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NOISE = 2e-7
"""Numbers closer than this share of their size are equal. It covers single precision."""


def tied_ranks(values: Floats, tolerance: Floats, ties: str = "average") -> Floats:
    """Rank from 1 for the smallest. Neighbours tie if the tolerance of either covers their gap."""
    order = np.lexsort((tolerance, values))
    slack = np.maximum(tolerance[order][1:], tolerance[order][:-1])
    starts = np.flatnonzero(np.append(True, np.diff(values[order]) > slack))
    sizes = np.diff(np.append(starts, len(values)))
    shared = starts + (1 if ties == "min" else (sizes + 1) / 2)
    ranks = np.empty(len(values))
    ranks[order] = np.repeat(shared, sizes)
    return ranks


def rank_columns(scores: Floats, ties: str = "average", gaps: str = "skip") -> Floats:
    """Rank the methods on each data set, from 1 for the highest score.

    Args:
        scores: [methods, data sets], NaN where missing.
        gaps: A missing score has no rank ("skip"), or ties for the last ("last").
    """
    ranks = np.full(scores.shape, np.nan)
    for column, values in enumerate(scores.T):
        present = ~np.isnan(values)
        count = int(present.sum())
        # A method that is alone on a data set has beaten nobody there.
        if count == 0 or (count == 1 < len(values) and gaps == "skip"):
            continue
        ranks[present, column] = tied_ranks(-values[present], NOISE * abs(values[present]), ties)
        if gaps == "last":
            ranks[~present, column] = count + 1 if ties == "min" else (count + 1 + len(values)) / 2
    return ranks


def differences(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """`first - second` with noise set to zero, and the size of noise in each difference."""
    tolerance = NOISE * np.maximum(abs(first), abs(second))
    gaps = first - second
    return np.where(abs(gaps) <= tolerance, 0.0, gaps), tolerance
