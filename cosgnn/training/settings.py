"""The process-wide settings that a fit's result and speed depend on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)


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
        if device.type == "cuda":
            matmul = torch.backends.cuda.matmul
            undo.callback(setattr, matmul, "fp32_precision", matmul.fp32_precision)
            matmul.fp32_precision = "tf32" if tf32 else "ieee"
            undo.enter_context(torch.cuda.device(device))
        yield
