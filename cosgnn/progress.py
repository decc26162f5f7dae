"""When this process last made progress, which tells a fit that hangs from a slow one."""

import time

_latest = time.monotonic()


def note_progress() -> None:
    global _latest
    _latest = time.monotonic()


def idle_seconds() -> float:
    return time.monotonic() - _latest
