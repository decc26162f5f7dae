"""The process-wide settings that a fit's result and speed depend on."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


@contextmanager
def fit_settings(device: torch.device, *, tf32: bool) -> Iterator[None]:
    """One thread, no denormal numbers and the chosen GPU precision; all undone on exit."""
    with ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        undo.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        # A diverged fit is reported as such, not through NumPy's warnings.
        undo.enter_context(np.errstate(all="ignore"))
        # Adam's moments for dead units decay into denormals, which some processors crawl through.
        undo.callback(torch.set_flush_denormal, bool(np.float32(1e-30) * np.float32(1e-10) == 0))
        torch.set_flush_denormal(True)
        if device.type == "cpu" and _HAS_GLIBC:
            undo.enter_context(_keep_freed_memory())
        if device.type == "cuda":
            matmul = torch.backends.cuda.matmul
            undo.callback(setattr, matmul, "fp32_precision", matmul.fp32_precision)
            matmul.fp32_precision = "tf32" if tf32 else "ieee"
            undo.enter_context(torch.cuda.device(device))
        yield


@contextmanager
def _keep_freed_memory() -> Iterator[None]:
    """Stop glibc handing each step's activations back to the system, to be faulted in again."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_MMAP_THRESHOLD, 2**25)  # Larger blocks still go back, or a big set's copies pile up.
    mallopt(_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        # They cannot be read. 2**25 and this are where glibc's own adjustment of them ends.
        mallopt(_TRIM_THRESHOLD, 2**26)
