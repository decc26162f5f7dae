"""Decides whether the device has room for one more fit."""

import math

import torch

from cosgnn.gpu.levels import MAX_FITS_AT_ONCE, Level
from cosgnn.gpu.verdict import gpu_level

HEADROOM = 0.15


def is_out_of_memory(error: BaseException) -> bool:
    # The CPU allocator, cuBLAS and graph instantiation raise plain RuntimeErrors.
    signs = ("can't allocate memory", "out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)


class Memory:
    """A CPU's: fits run one at a time, so there is nothing to decide."""

    max_fits = 1
    idle_bytes: float = 2**27
    """The most that trainers may hold between fits."""

    def has_room(self, fits_held: int) -> bool:
        return True

    def release(self) -> None:
        """Give back what ended fits held."""

    def check_device(self) -> None:
        """Raise if a fault has left the device unusable for this whole process."""


class CudaMemory(Memory):
    """A GPU's, of which this process may take `share`."""

    idle_bytes = math.inf  # They give way when `has_room` says so.

    def __init__(self, device: torch.device, share: float) -> None:
        self._device, self._share = device, share
        self.max_fits = MAX_FITS_AT_ONCE if gpu_level(device.index) == Level.STREAMS else 1
        if share < 1:
            torch.cuda.set_per_process_memory_fraction(float(share), device)

    def has_room(self, fits_held: int) -> bool:
        """Whether two more fits of the average size would leave some memory free."""
        free, total = torch.cuda.mem_get_info(self._device)
        held = torch.cuda.memory_reserved(self._device)
        room = min(free, self._share * total - held) - HEADROOM * self._share * total
        return room > 2 * held / max(fits_held, 1)

    def release(self) -> None:
        torch.cuda.empty_cache()

    def check_device(self) -> None:
        torch.cuda.synchronize(self._device)


def find_memory(device: torch.device, share: float) -> Memory:
    return CudaMemory(device, share) if device.type == "cuda" else Memory()
