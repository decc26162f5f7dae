"""Keeps Python's cycle collector away from imported code, in the processes that are our own.

torch, Ray, Numba, pandas and Matplotlib make a million objects that live as long as the process.
Left alone, the collector scans them again and again, which takes a third of a short command's time.
"""

import atexit
import gc
import sys
from functools import cache

_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


@cache
def spare_imports() -> None:
    """From now on only full collections scan what imports make, and the exit scans nothing."""
    modules = 0

    def promote_after_imports(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and modules != len(sys.modules):
            modules = len(sys.modules)
            # Together these move every object to the oldest generation, without a scan.
            gc.freeze()
            gc.unfreeze()

    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    gc.callbacks.append(promote_after_imports)
    atexit.register(_skip_last_collections)
    atexit.register(gc.callbacks.remove, promote_after_imports)


def _skip_last_collections() -> None:
    # Extensions made with nanobind, such as Triton's, would print all that is left as leaks.
    if not any(metaclass.__module__ == "nanobind" for metaclass in type.__subclasses__(type)):
        gc.freeze()
