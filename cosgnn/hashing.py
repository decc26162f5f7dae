"""64-bit hashes of arrays. Stored results depend on their values, so these must never change."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_INCREMENT = 0x9E3779B97F4A7C15


def splitmix(words: Any) -> Any:
    """Scramble uint64 values one to one, by a step of SplitMix64.

    It takes an array or, when compiled by Numba, a single value.
    """
    words = words + np.uint64(_INCREMENT)
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words


def mix(values: NDArray[Any], salt: int = 0) -> Hashes:
    """Hash 64-bit values of any type. Each salt gives another hash function."""
    words = values.view(np.uint64)
    return splitmix(words + np.uint64(salt * _INCREMENT % 2**64) if salt else words)


def hash_rows(table: NDArray[Any]) -> Hashes:
    """Hash each row of 64-bit values. If there is no column, all rows get the same hash."""
    hashes = np.zeros(len(table), np.uint64)
    for column in table.T:
        hashes = mix(mix(hashes) + column.view(np.uint64))
    return hashes


def uniform(hashes: Hashes) -> NDArray[np.float64]:
    """Turn each hash into a number strictly between 0 and 1."""
    return ((hashes >> np.uint64(12)) + 0.5) / 2**52
