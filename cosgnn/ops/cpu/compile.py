"""Turns a function over arrays into a compiled kernel over tensors."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import numpy as np
from torch import Tensor

Array = np.ndarray


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    # Not all of fastmath: NaN must survive, or a diverged fit would go unnoticed.
    compiled = numba.njit(
        function, cache=True, nogil=True, error_model="numpy", fastmath={"contract"}
    )

    @wraps(function)
    def launch(*arguments: Any) -> None:
        compiled(*[a.numpy() if isinstance(a, Tensor) else a for a in arguments])

    return launch
