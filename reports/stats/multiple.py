"""Comparisons of many methods at once."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from reports.stats.ties import Floats, rank_columns


def holm(p_values: Floats) -> Floats:
    """Holm's step-down correction. A NaN is a test that was not made, and does not count."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    corrected = np.full(len(p_values), np.nan)
    stepped = p_values[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(stepped), 1)
    return corrected


def holm_over_pairs(p_values: Floats) -> Floats:
    """Correct a symmetric matrix of p-values, counting each pair once."""
    upper = np.triu_indices(len(p_values), 1)
    corrected = np.full(p_values.shape, np.nan)
    corrected[upper] = corrected.T[upper] = holm(p_values[upper])
    return corrected


@dataclass(frozen=True)
class Friedman:
    statistic: float
    p_value: float
    methods: int
    datasets: int


def friedman(scores: Floats) -> Friedman | None:
    """Friedman's test, corrected for ties, on the data sets that every scored method has.

    Returns None below three methods or two such data sets.
    """
    scores = scores[~np.isnan(scores).all(axis=1)]
    scores = scores[:, ~np.isnan(scores).any(axis=0)]
    methods, datasets = scores.shape
    if methods < 3 or datasets < 2:
        return None
    centred = rank_columns(scores) - (methods + 1) / 2
    variation = float((centred**2).sum())
    between = float((centred.sum(axis=1) ** 2).sum())
    statistic = (methods - 1) * between / variation if variation else 0.0
    return Friedman(statistic, float(chdtrc(methods - 1, statistic)), methods, datasets)


def indistinct_groups(ranks: Floats, differs: NDArray[np.bool_]) -> list[list[int]]:
    """The widest stretches of the rank axis in which no two methods differ.

    A stretch holds every method whose rank it covers, so that a bar drawn over it touches no
    method outside the group, not even one tied with its end.
    """
    levels = np.unique(ranks[~np.isnan(ranks)])
    groups, reached = [], -math.inf
    for start, low in enumerate(levels):
        widest, end = [], low
        for high in levels[start:]:
            members = np.flatnonzero((ranks >= low) & (ranks <= high))
            if differs[np.ix_(members, members)].any():
                break
            widest, end = members.tolist(), high
        if len(widest) > 1 and end > reached:
            groups.append(widest)
            reached = end
    return groups
