"""The scaffold split of MoleculeNet and the Open Graph Benchmark."""

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.splits.folds import number_by_appearance
from cosgnn.data.splits.split import Split, usual_split


def scaffold_split(scaffolds: NDArray[np.int64]) -> Split:
    """Fill training to 80% and validation to 90% with whole scaffolds, and test on the rest.

    Large scaffolds go first and, of equal ones, that which first appears later. A negative number
    stands for a record that is no molecule, and is in no set.
    """
    rows = np.flatnonzero(scaffolds >= 0)
    groups = number_by_appearance(scaffolds[rows])
    sizes = np.bincount(groups)
    part, train, validation = np.full(len(sizes), 2), 0, 0
    for group in np.argsort(sizes, kind="stable")[::-1]:
        if train + sizes[group] <= 0.8 * len(rows):
            part[group], train = 0, train + sizes[group]
        elif train + validation + sizes[group] <= 0.9 * len(rows):
            part[group], validation = 1, validation + sizes[group]
    return usual_split(*(rows[part[groups] == number] for number in range(3)))
