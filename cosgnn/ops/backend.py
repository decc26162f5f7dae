"""Launches a kernel on its tensors' device.

`cosgnn.ops.cpu`, `cosgnn.ops.cuda` and `cosgnn.ops.plain` offer the same functions. Each takes its
inputs, then the outputs to fill.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from cosgnn.errors import InputError, summary
from cosgnn.gpu.levels import Level, Verdict
from cosgnn.gpu.verdict import gpu_level, lower

Kernel = Callable[..., None]

listener: ContextVar[Callable[[Kernel, tuple], None] | None] = ContextVar("listener", default=None)
"""While a step is being recorded, this runs the kernels, which torch's dispatcher cannot see."""

_TAKE_STRIDES = {"linear", "linear_weight_gradient"}


def launch(name: str, *arguments: Any) -> None:
    """Run a kernel. The first argument is a tensor, and all that it writes must be contiguous."""
    if name not in _TAKE_STRIDES:
        arguments = tuple([a.contiguous() if isinstance(a, Tensor) else a for a in arguments])
    if (launcher := _LAUNCHERS.get(kind := arguments[0].device.type)) is None:
        raise InputError(f"There are no kernels for device {kind!r}. Use cpu or cuda.")
    launcher(name, arguments)


def _launch_on_own_gpu(name: str, arguments: tuple) -> None:
    """Triton launches on the current GPU, wherever the tensors are."""
    with torch.cuda.device(index := arguments[0].device.index):
        _launch_at_level(index, name, arguments)


def _launch_at_level(index: int, name: str, arguments: tuple) -> None:
    if gpu_level(index) < Level.KERNELS:
        return _run("plain", name, arguments)
    try:
        _run("cuda", name, arguments)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        # If this fails too, the arguments were at fault, and the level stays.
        _run("plain", name, arguments)
        lower(index, Verdict(Level.PLAIN, summary(error)))


def _run(backend: str, name: str, arguments: tuple) -> None:
    kernel = getattr(_load(backend), name)
    if backend != "plain" and (record := listener.get()):
        record(kernel, arguments)
    else:
        kernel(*arguments)


@cache
def _load(backend: str) -> ModuleType:
    return import_module(f"cosgnn.ops.{backend}")


_LAUNCHERS: dict[str, Callable[[str, tuple], None]] = {
    "cpu": partial(_run, "cpu"),
    "cuda": _launch_on_own_gpu,
}
