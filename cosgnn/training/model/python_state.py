"""A snapshot of what a model keeps in Python, which a replayed step would not update."""

import pickle
import random
from collections import deque
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor, nn

MAX_DEPTH = 6
"""How far attributes are followed into other objects."""

_VALUES = (int, float, complex, str, bytes, np.generic, type(None))
_CHANGE_IN_PLACE = (np.ndarray, np.random.Generator, np.random.RandomState, random.Random)


class PythonState:
    """Two are equal unless an attribute changed or a global generator was drawn from between them.

    A tensor counts by its memory and not its values, since a replay does update those.
    """

    def __init__(self, model: nn.Module) -> None:
        self._kept: list[Any] = []  # While these live, no other object can take their addresses.
        roots: list[Any] = [random.getstate(), np.random.get_state()]  # noqa: NPY002
        for module in model.modules():
            roots += [vars(module), vars(type(module))]
        self._items = list(self._flatten(roots, MAX_DEPTH))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PythonState) and self._items == other._items

    def _flatten(self, value: Any, depth: int) -> Iterator[Any]:
        if isinstance(value, _VALUES):
            yield repr(value)
        elif isinstance(value, Tensor):
            self._kept.append(value.detach())
            yield value.data_ptr()
        elif isinstance(value, _CHANGE_IN_PLACE):
            yield pickle.dumps(value)
        elif isinstance(value, Mapping | list | tuple | set | deque):
            yield len(value)
            items = value.values() if isinstance(value, Mapping) else value
            for item in list(items) if depth else ():
                yield from self._flatten(item, depth - 1)
        else:
            self._kept.append(value)
            yield id(value)
            if depth and not isinstance(value, nn.Module | type | ModuleType | FunctionType):
                yield from self._flatten(getattr(value, "__dict__", None), depth - 1)
