"""Where a fit's work is queued: straight on the CPU, or on a CUDA stream of its own."""

import gc
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from cosgnn.errors import summary
from cosgnn.gpu.levels import MAX_FITS_AT_ONCE, Level
from cosgnn.gpu.verdict import SlowerPathWarning, gpu_level
from cosgnn.training.device.memory import is_out_of_memory
from cosgnn.training.device.recording.recorder import record
from cosgnn.training.device.recording.tape import ALIGNMENT, Tape

Step = Callable[[], None]

CPU_ARENA_BYTES = 2**27
"""A step that needs more runs eagerly. It is so long that replaying would save next to nothing."""


class Stream:
    """The CPU's, which runs everything at once. Its steps never overlap, so they share an arena."""

    asynchronous = False
    replays = True
    """Whether it is worth recording a step."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._arena = torch.empty(0, dtype=torch.uint8, device=device)

    def active(self) -> AbstractContextManager:
        """Work inside this context goes to the stream."""
        return nullcontext()

    def upload(self, array: np.ndarray, target: Tensor) -> None:
        target.numpy()[...] = array

    def download(self, tensor: Tensor) -> np.ndarray:
        """Return an array that will hold the tensor's values once the stream is no longer busy."""
        return tensor.numpy().copy()

    def busy(self) -> bool:
        return False

    def drain(self) -> None:
        """Wait until the stream is no longer busy."""

    def close(self) -> None:
        """Wait for the stream and give it back. Its recorded steps can no longer be replayed."""

    def record(self, step: Step) -> Step | str:
        """Run the step. Return a function that runs it again, or the reason why there is none."""
        tape = record(step, self.device)
        return tape if isinstance(tape, str) else self._prepare(tape)

    def _prepare(self, tape: Tape) -> Step | str:
        if tape.size > CPU_ARENA_BYTES:
            return "it is too large to gain from that"
        return self._bind(tape, CPU_ARENA_BYTES)  # Pages that are never touched cost nothing.

    def _bind(self, tape: Tape, room: int) -> Step:
        """If the arena is too small, a new one of `room` bytes serves this and later tapes."""
        if len(self._arena) < tape.size:
            self._arena = self._allocate(-(-room // ALIGNMENT) * ALIGNMENT)
        return tape.bind(self._arena)

    def _allocate(self, size: int) -> Tensor:
        # NumPy, unlike torch, asks Linux for huge pages.
        block = np.empty(size + ALIGNMENT, np.uint8)
        return torch.from_numpy(block[-block.ctypes.data % ALIGNMENT :][:size])


class CudaStream(Stream):
    """A stream that replays its tapes from CUDA graphs.

    Destroying a graph frees the cuBLAS workspace of all graphs on its stream, so they all live
    until the stream is closed.
    """

    asynchronous = True

    def __init__(self, device: torch.device, stream: torch.cuda.Stream, free: list | None) -> None:
        super().__init__(device)
        self._stream, self._owned, self._pool = (
            stream,
            free is not None,
            torch.cuda.graph_pool_handle(),
        )
        self._graphs: list[tuple[torch.cuda.CUDAGraph, Step]] = []
        self._release = weakref.finalize(self, _release, self._graphs, stream, free)
        self._release.atexit = False

    @property
    def replays(self) -> bool:  # type: ignore[override]
        return self._owned and gpu_level(self.device.index) >= Level.GRAPHS

    def active(self) -> AbstractContextManager:
        return torch.cuda.stream(self._stream)

    def upload(self, array: np.ndarray, target: Tensor) -> None:
        pinned = torch.empty(target.shape, dtype=target.dtype, pin_memory=True)
        pinned.numpy()[...] = array
        target.copy_(pinned, non_blocking=True)

    def download(self, tensor: Tensor) -> np.ndarray:
        host = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True)
        return host.copy_(tensor, non_blocking=True).numpy()

    def busy(self) -> bool:
        return not self._stream.query()

    def drain(self) -> None:
        self._stream.synchronize()

    def close(self) -> None:
        if self._owned:
            self._release()

    def record(self, step: Step) -> Step | str:
        with _noting_synchronisation() as synchronised:
            tape = record(step, self.device)
        if isinstance(tape, str):
            return tape
        return "it waits for the GPU" if synchronised else self._prepare(tape)

    def _prepare(self, tape: Tape) -> Step | str:
        for _ in range(2):
            try:
                # Room to spare, since the next batch may be larger and this arena then stays too.
                return self._capture(self._bind(tape, tape.size * 3 // 2))
            except Exception as error:
                self.drain()  # This raises if the device itself is at fault.
                reason = f"its capture failed ({summary(error)})"
                if not is_out_of_memory(error):
                    break
                torch.cuda.empty_cache()
        warnings.warn(SlowerPathWarning(f"A step runs eagerly, since {reason}."), stacklevel=1)
        return reason

    def _allocate(self, size: int) -> Tensor:
        return self._arena.new_empty(size)

    def _capture(self, step: Step) -> Step:
        # Not `torch.cuda.graph`, which would wait for every other fit and empty the allocator's
        # cache. Capturing on this stream also gives each fit its own cuBLAS workspace.
        graph = torch.cuda.CUDAGraph()
        self._graphs.append((graph, step))
        with _without_collection():
            graph.capture_begin(pool=self._pool, capture_error_mode="thread_local")
            try:
                try:
                    step()
                finally:
                    graph.capture_end()
            except BaseException:
                self._recover()
                raise
        return graph.replay

    def _recover(self) -> None:
        """After a failed capture, torch's allocator and generator still believe it is going on."""
        with suppress(RuntimeError):
            torch._C._cuda_endAllocateToPool(self.device.index, self._pool)
        self._pool, graph = torch.cuda.graph_pool_handle(), torch.cuda.CUDAGraph()
        self._graphs.append((graph, graph.replay))
        graph.capture_begin(capture_error_mode="thread_local")
        self._arena[:1].zero_()
        graph.capture_end()


def _release(graphs: list, stream: torch.cuda.Stream, free: list | None) -> None:
    with suppress(RuntimeError):  # A device fault is reported where a fit meets it.
        stream.synchronize()
        for graph, _ in graphs:
            graph.reset()
    graphs.clear()
    if free is not None:
        free.append(stream)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Freeing another graph in mid-capture would spoil this one."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def _noting_synchronisation() -> Iterator[list[warnings.WarningMessage]]:
    """Some operators wait for the GPU without saying so in their tags, and spoil a capture."""
    mode, found = torch.cuda.get_sync_debug_mode(), list[warnings.WarningMessage]()
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", ".*synchronizing CUDA operation")
        warnings.filterwarnings("ignore", "Synchronization debug mode")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield found
        finally:
            torch.cuda.set_sync_debug_mode(mode)
    for warning in caught:
        if "synchronizing CUDA operation" in str(warning.message):
            found.append(warning)
        else:
            warnings.warn(warning.message, stacklevel=1)


class StreamPool:
    """A CPU's: one stream, since its fits run one at a time."""

    def __init__(self, device: torch.device) -> None:
        self.building = Stream(device)
        """Where models are built, so that all reuse the memory for gathering a training set."""

    @property
    def exhausted(self) -> bool:
        return False

    @property
    def in_use(self) -> int:
        return 1

    def open(self) -> Stream:
        return self.building


class CudaStreamPool(StreamPool):
    def __init__(self, device: torch.device) -> None:
        # Torch hands its streams out in turn, in use or not. Only those drawn together differ.
        first, *self._free = (torch.cuda.Stream(device) for _ in range(1 + MAX_FITS_AT_ONCE))
        self.building = CudaStream(device, first, None)
        self._open = partial(CudaStream, device)

    @property
    def exhausted(self) -> bool:
        return not self._free

    @property
    def in_use(self) -> int:
        return MAX_FITS_AT_ONCE - len(self._free)

    def open(self) -> Stream:
        """A stream of the caller's own. If none is free, it shares one, and runs eagerly."""
        if self.exhausted:
            gc.collect()
        return self.building if self.exhausted else self._open(self._free.pop(), self._free)


_cuda_pool = cache(CudaStreamPool)


def stream_pool(device: torch.device) -> StreamPool:
    """A GPU's streams belong to the whole process."""
    return _cuda_pool(device) if device.type == "cuda" else StreamPool(device)
