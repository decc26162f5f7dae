"""64-bit hashes in place of dictionaries, so that a graph's features owe nothing to the others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


def mix(values: NDArray[Any], salt: int = 0) -> Hashes:
    """Scramble 64-bit values one to one (SplitMix64). Each salt gives another function."""
    mixed = values.view(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def hash_rows(table: NDArray[Any]) -> Hashes:
    """One hash for each row of 64-bit values; the same for all if there is no column."""
    hashes = np.zeros(len(table), np.uint64)
    for column in table.T:
        hashes = mix(mix(hashes) + column.view(np.uint64))
    return hashes


def uniform(hashes: Hashes) -> NDArray[np.float64]:
    """A number strictly between 0 and 1 for each hash."""
    return ((hashes >> np.uint64(12)) + 0.5) / 2**52
