"""Turns a function over arrays into a compiled kernel over tensors."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

import numpy as np
from torch import Tensor

from cosgnn.jit import jit

Array = np.ndarray
Call = Callable[[], None]


class Kernel:
    """`bind` turns the kernel's arguments into a call that takes none, which a replay keeps."""

    def __init__(self, bind: Callable[..., Call]) -> None:
        self.bind = bind

    def __call__(self, *arguments: Any) -> None:
        self.bind(*arguments)()


def kernel(function: Callable[..., None]) -> Kernel:
    # Not all of fastmath: NaN must survive, or a diverged fit would go unnoticed.
    compiled = jit(error_model="numpy", fastmath={"contract"})(function)

    def bind(*arguments: Any) -> Call:
        return partial(compiled, *[a.numpy() if isinstance(a, Tensor) else a for a in arguments])

    return Kernel(update_wrapper(bind, function))
