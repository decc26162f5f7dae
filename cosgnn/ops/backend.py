"""Finds the kernels for a tensor's device.

`cosgnn.ops.cpu` and `cosgnn.ops.cuda` offer the same functions. Each takes its inputs, then the
outputs to fill.
"""

from functools import cache
from importlib import import_module
from types import ModuleType

from torch import Tensor

from cosgnn.errors import InputError


def kernels(tensor: Tensor) -> ModuleType:
    return _load("cpu" if tensor.is_cpu else tensor.device.type)


@cache
def _load(device_type: str) -> ModuleType:
    if device_type not in ("cpu", "cuda"):
        raise InputError(f"There are no kernels for device {device_type!r}. Use cpu or cuda.")
    return import_module(f"cosgnn.ops.{device_type}")
