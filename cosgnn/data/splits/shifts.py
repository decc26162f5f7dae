"""Splits whose test graphs differ from the training graphs, after GOOD (Gui et al. 2022)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.graphs import pointers
from cosgnn.data.splits.folds import random_words
from cosgnn.data.splits.split import Split
from cosgnn.errors import InputError

# Each pass takes a share of what is left, and the bias is how strongly it favours the graphs
# whose label agrees with their domain.
_CONCEPT_PASSES = (
    ("train", 0.95, 0.3),
    ("test", 0.95, 0.5),
    ("train", 0.9, 0.6),
    ("train", 0.85, 1.0),
)


def consecutive_sets(counts: Sequence[int]) -> Split:
    """Split graphs that are stored set after set, given the size of each set.

    The order is train, in-distribution validation and test, and out-of-distribution validation and
    test.
    """
    return _shifted_split(*(np.arange(start, stop) for start, stop in pairwise(pointers(counts))))


def covariate_split(domain: NDArray[np.int64], seed: int) -> Split:
    """Train on the lowest domains; validate on those past 80% of the graphs, and test past 90%.

    A cut moves on to the end of a domain. A tenth of all graphs goes to each in-distribution set.
    """
    ordered = np.sort(domain)
    first = ordered.searchsorted(ordered[max(int(0.8 * len(domain)), 1) - 1], "right")
    second = min(max(int(0.9 * len(domain)), first + 1), len(domain))
    last_seen, last_validated = ordered[first - 1], ordered[second - 1]
    return _from_pool(
        np.flatnonzero(domain <= last_seen),
        len(domain) // 10,
        np.flatnonzero((domain > last_seen) & (domain <= last_validated)),
        np.flatnonzero(domain > last_validated),
        random_words(seed, len(domain)),
    )


def concept_split(domain: NDArray[np.int64], labels: NDArray[np.float64], seed: int) -> Split:
    """Split so that the link between domain and label is reversed out of distribution.

    Low domains tend to have high labels in the training set, and low labels in `ood_test`.
    """
    _, domain, sizes = np.unique(domain, return_inverse=True, return_counts=True)
    sign = np.where(pointers(sizes)[:-1] < len(domain) / 2, 1, -1)[domain]
    words = random_words(seed, (len(_CONCEPT_PASSES) + 1) * len(domain)).reshape(-1, len(domain))
    left = np.ones(len(domain), bool)
    sets = {"train": ~left, "test": ~left}
    for (target, bias, share), draws in zip(_CONCEPT_PASSES, words[1:] / 2.0**64, strict=True):
        agrees = (sign if target == "train" else -sign) * (labels - labels.mean()) > 0
        taken = left & (draws < share * np.where(agrees, bias, 1 - bias))
        # A domain that gave only one kind also gives its last graph of the other, if it has one.
        gave = np.zeros((len(sizes), 2), bool)
        gave[domain[taken], agrees[taken].astype(int)] = True
        last = np.full((len(sizes), 2), -1)
        np.maximum.at(last, (domain[left], agrees[left].astype(int)), np.flatnonzero(left))
        taken[last[~gave & gave[:, ::-1] & (last >= 0)]] = True
        sets[target] |= taken
        left &= ~taken
    pool, validation, test = map(np.flatnonzero, (sets["train"], left, sets["test"]))
    return _from_pool(pool, int(0.15 * len(pool)), validation, test, words[0])


def _from_pool(
    pool: NDArray[np.int64],
    held_out: int,
    ood_validation: NDArray[np.int64],
    ood_test: NDArray[np.int64],
    words: NDArray[np.uint64],
) -> Split:
    """Draw the two in-distribution sets of `held_out` graphs from the pool. The rest trains."""
    shuffled = pool[np.argsort(words[pool], kind="stable")]
    validation, test, train = map(np.sort, np.split(shuffled, [held_out, 2 * held_out]))
    split = _shifted_split(train, validation, test, ood_validation, ood_test)
    for name, graphs in split.sets.items():
        if not len(graphs):
            raise InputError(
                f"the shift leaves no graph for the {name} set: there are too few graphs, or too "
                "many are alike in size or scaffold. Use another shift, or none."
            )
    return split


def _shifted_split(*sets: NDArray[np.int64]) -> Split:
    train, id_validation, id_test, ood_validation, ood_test = sets
    return Split(
        train=train,
        validation={"id_validation": id_validation, "ood_validation": ood_validation},
        test={"id_test": id_test, "ood_test": ood_test},
    )
