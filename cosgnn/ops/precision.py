"""Whether `linear` may round its factors to bfloat16 on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MIN_ROWS, MIN_CHANNELS = 256, 48
"""A smaller product gains little from rounding, and keeps float32."""

_allowed = ContextVar("bf16", default=False)


@contextmanager
def bf16_products(allowed: bool) -> Iterator[None]:
    """Allow or forbid rounding for this thread's products in the block, and their gradients."""
    token = _allowed.set(allowed)
    try:
        yield
    finally:
        _allowed.reset(token)


def may_round(rows: int, in_channels: int, out_channels: int) -> bool:
    return _allowed.get() and rows >= MIN_ROWS and min(in_channels, out_channels) >= MIN_CHANNELS
