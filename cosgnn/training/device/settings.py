"""The process-wide settings that a fit's result and speed depend on."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from cosgnn.errors import InputError
from cosgnn.gpu.levels import Level
from cosgnn.gpu.verdict import gpu_level
from cosgnn.training.spec import Precision

_thread_pools = cache(ThreadpoolController)
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def usable_device(name: str) -> torch.device:
    """The device of that name, or the CPU in place of a GPU that has failed its self-check."""
    if (device := torch.device(name)).type != "cuda":
        return device
    if not torch.cuda.is_available():
        raise InputError("Device cuda was asked for, but torch finds no GPU. Use device cpu.")
    index = torch.cuda.current_device() if device.index is None else device.index
    return torch.device("cuda", index) if gpu_level(index) > Level.CPU else torch.device("cpu")


@contextmanager
def fit_settings(device: torch.device, precision: Precision) -> Iterator[None]:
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
            matmul.fp32_precision = "ieee" if precision == "float32" else "tf32"
            undo.enter_context(torch.cuda.device(device))
            # Handing the backward pass to another thread takes longer than most of its kernels.
            undo.enter_context(torch.autograd.set_multithreading_enabled(False))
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
