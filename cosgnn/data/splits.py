"""Which graphs train, validate and test."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    """One fold, as graph indices.

    Set names are unique across `validation` and `test`. The usual fold has one of each, named
    "validation" and "test". The first validation set is the one that a search sees.
    """

    train: NDArray[np.int64]
    validation: Mapping[str, NDArray[np.int64]]
    test: Mapping[str, NDArray[np.int64]]
