"""Cross-validation, by class or by group."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.graphs import pointers
from cosgnn.data.splits.split import Split, usual_split
from cosgnn.errors import InputError

MIN_FOLDS = 3


def random_words(seed: int, count: int) -> NDArray[np.uint64]:
    """Draw 64-bit random numbers that are the same on every machine."""
    # NumPy keeps a bit generator's raw stream fixed across versions, unlike Generator's shuffles.
    if seed < 0:
        raise InputError(f"--split-seed must be 0 or more, got {seed}.")
    return np.random.PCG64(seed).random_raw(count)


def number_by_appearance(values: NDArray[Any]) -> NDArray[np.int64]:
    """Number the distinct values from 0, as they first appear."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def _check_folds(folds: int, available: int, what: str = "graphs") -> None:
    if folds < MIN_FOLDS:
        raise InputError(
            f"--folds must be at least {MIN_FOLDS} (to train, validate and test), got {folds}."
        )
    if folds > available:
        raise InputError(f"Cannot make {folds} folds of {available} {what}. Lower --folds.")


def stratified_folds(labels: NDArray[np.int64], folds: int, seed: int) -> list[Split]:
    """Cross-validation whose parts differ by at most one graph, in all and in each class.

    A class with fewer graphs than there are folds is absent from some.
    """
    _check_folds(folds, len(labels))
    shuffled_by_class = np.lexsort((random_words(seed, len(labels)), labels))
    part = np.empty(len(labels), np.int64)
    part[shuffled_by_class] = np.arange(len(labels)) % folds
    return rotate_parts(part, folds)


def grouped_folds(
    strata: NDArray[np.int64], groups: NDArray[np.int64], folds: int, seed: int
) -> list[Split]:
    """Cross-validation that keeps groups whole.

    The groups are dealt largest first, each to the part that so far has least of the group's
    strata.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    _, strata, totals = np.unique(strata, return_inverse=True, return_counts=True)
    _check_folds(folds, len(sizes), "groups")
    members, starts = strata[np.argsort(groups, kind="stable")], pointers(sizes)
    # The weights are whole numbers, so that ties fall the same way on every machine.
    weights = (1 << 30) // totals
    filled, part_sizes = np.zeros((len(totals), folds), np.int64), np.zeros(folds, np.int64)
    part = np.empty(len(sizes), np.int64)
    for group in np.lexsort((random_words(seed, len(sizes)), -sizes)):
        own = members[starts[group] : starts[group + 1]]
        part[group] = best = np.lexsort((part_sizes, filled[own].sum(axis=0)))[0]
        np.add.at(filled[:, best], own, weights[own])
        part_sizes[best] += len(own)
    return rotate_parts(part[groups], folds)


def rotate_parts(part: NDArray[np.int64], folds: int) -> list[Split]:
    """The folds in which part i tests, part i - 1 validates and the others train."""
    splits = []
    for fold in range(folds):
        tests, validates = part == fold, part == (fold - 1) % folds
        splits.append(usual_split(*map(np.flatnonzero, (~(tests | validates), validates, tests))))
    return splits
