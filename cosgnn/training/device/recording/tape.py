"""A recorded step: its calls, and where in one block of memory its intermediate results go."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

ALIGNMENT = 512
"""In bytes. Torch aligns a GPU's tensors so, and a kernel's rounding can depend on it."""


@dataclass(eq=False, slots=True)
class Buffer:
    """Memory that the step allocated, with the first and last call that use it."""

    size: int
    first: int
    last: int


class View(NamedTuple):
    """A tensor in a buffer."""

    buffer: Buffer
    dtype: torch.dtype
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    offset: int


class Call(NamedTuple):
    function: Callable[..., Any]
    """If it has a method `bind`, that turns its arguments into a call that takes none."""
    arguments: tuple
    keywords: dict[str, Any]


class Tape:
    """Calls on `View`s, and on tensors that outlive the step, such as weights and the data set."""

    def __init__(self, calls: list[Call], buffers: list[Buffer]) -> None:
        self.calls = calls
        self._starts, self.size = _lay_out(buffers)

    def bind(self, arena: Tensor) -> Callable[[], None]:
        """Return a function that runs the step in `arena`, which has at least `size` bytes."""
        typed = cache(arena.view)

        @cache
        def tensor(view: View) -> Tensor:
            offset = self._starts[view.buffer] // view.dtype.itemsize + view.offset
            return typed(view.dtype).as_strided(view.shape, view.stride, offset)

        def place(value: Any) -> Any:
            if type(value) is list:
                return [place(item) for item in value]
            return tensor(value) if type(value) is View else value

        bound = [
            getattr(function, "bind", partial(partial, function))(
                *map(place, arguments), **{name: place(value) for name, value in keywords.items()}
            )
            for function, arguments, keywords in self.calls
        ]

        def replay() -> None:
            with torch.inference_mode():
                for call in bound:
                    call()

        return replay


def _lay_out(buffers: list[Buffer]) -> tuple[dict[Buffer, int], int]:
    """Give each buffer the place of the last one of its size to end, which is still in the cache.

    Returns:
        Where each starts, and the bytes that all need.
    """
    starts: dict[Buffer, int] = {}
    free: dict[int, list[int]] = defaultdict(list)
    ending, total = sorted(buffers, key=lambda buffer: -buffer.last), 0
    for buffer in buffers:
        while ending[-1].last < buffer.first:
            ended = ending.pop()
            free[ended.size].append(starts[ended])
        if free[buffer.size]:
            starts[buffer] = free[buffer.size].pop()
        else:
            starts[buffer] = total
            total += (buffer.size // ALIGNMENT + 1) * ALIGNMENT
    return starts, total
