"""Where a fit's work is queued: straight on the CPU, or on a CUDA stream of its own."""

import gc
import weakref
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor


class Lane:
    """Runs everything at once."""

    can_capture = False

    def active(self) -> AbstractContextManager:
        """Work inside this context goes to the lane."""
        return nullcontext()

    def upload(self, array: np.ndarray, target: Tensor) -> None:
        target.copy_(torch.from_numpy(array))

    def download(self, tensor: Tensor) -> np.ndarray:
        """Return an array that will hold the tensor's values once the lane is no longer busy."""
        return tensor.numpy().copy()

    def busy(self) -> bool:
        return False

    def drain(self) -> None:
        """Wait until the lane is no longer busy."""

    def capture(self, step: Callable[[], None]) -> Callable[[], None]:
        """Record `step` without running it, and return a function that replays it."""
        raise NotImplementedError


class CudaLane(Lane):
    """A stream, and a memory pool that its graphs share since they never overlap."""

    can_capture = True

    # Torch hands out 32 streams in turn, whether or not they are in use, so keep track of them.
    _unused: ClassVar[dict[int, list[torch.cuda.Stream]]] = defaultdict(list)

    def __init__(self) -> None:
        unused = self._unused[torch.cuda.current_device()]
        self._stream = unused.pop() if unused else torch.cuda.Stream()
        weakref.finalize(self, unused.append, self._stream)
        self._pool = torch.cuda.graph_pool_handle()

    def active(self) -> AbstractContextManager:
        return torch.cuda.stream(self._stream)

    def upload(self, array: np.ndarray, target: Tensor) -> None:
        target.copy_(torch.from_numpy(array).pin_memory(), non_blocking=True)

    def download(self, tensor: Tensor) -> np.ndarray:
        host = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True)
        return host.copy_(tensor, non_blocking=True).numpy()

    def busy(self) -> bool:
        return not self._stream.query()

    def drain(self) -> None:
        self._stream.synchronize()

    def capture(self, step: Callable[[], None]) -> Callable[[], None]:
        # Not `torch.cuda.graph`, which would wait for every other fit and empty the allocator's
        # cache. Capturing on the lane's own stream also gives each fit its own cuBLAS workspace.
        graph = torch.cuda.CUDAGraph()
        collecting = gc.isenabled()
        gc.disable()  # Freeing another graph in mid-capture would spoil this one.
        try:
            graph.capture_begin(pool=self._pool, capture_error_mode="thread_local")
            try:
                step()
            finally:
                graph.capture_end()
        finally:
            if collecting:
                gc.enable()
        return graph.replay


def open_lane(device: torch.device) -> Lane:
    return CudaLane() if device.type == "cuda" else Lane()
