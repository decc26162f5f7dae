"""Stands in for a GPU, below the engine's own streams, captures and levels.

CPU tensors go to the GPU's launcher, with Numba's kernels in Triton's place. A capture runs
nothing, a download arrives late, and destroying a graph spoils the others on its stream. As a
program, this runs the self-check on such a GPU, with the fault that its first argument names.
"""

import os
import sys
import time
from contextlib import nullcontext
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from cosgnn.gpu import verdict
from cosgnn.gpu.levels import Level, Verdict
from cosgnn.ops import backend, cpu, plain
from cosgnn.training import engine
from cosgnn.training.device import memory, streams
from cosgnn.training.device.recording.tape import Tape
from cosgnn.training.model import inference

DEVICE = torch.device("cpu", 0)


class Gpu:
    """What the tests may look at and break."""

    def __init__(self):
        self.kernels = SimpleNamespace(**{name: getattr(cpu, name) for name in cpu.__all__})
        self.current = self.capturing = None
        self.captures, self.free_bytes = 0, 100
        self.on_capture = lambda: None
        self.on_replay = lambda graph: None
        self.busy_streams = set()


class FakeStream:
    def __init__(self, gpu, device):
        self.gpu, self.in_flight, self.destructions = gpu, [], 0

    def __enter__(self):
        self.outer, self.gpu.current = self.gpu.current, self

    def __exit__(self, *_):
        self.gpu.current = self.outer

    def query(self):
        if not self.in_flight:
            self.gpu.busy_streams.discard(self)
            return True
        np.copyto(*self.in_flight.pop(0))
        return False

    def synchronize(self):
        while not self.query():
            pass


class FakeGraph:
    def __init__(self, gpu):
        self.gpu, self.steps = gpu, []

    def capture_begin(self, **_):
        self.stream, self.gpu.capturing = self.gpu.current, self
        self.workspace = self.stream.destructions

    def capture_end(self):
        self.gpu.capturing = None

    def replay(self):
        assert self.workspace == self.stream.destructions, "its workspace has been freed"
        assert self.gpu.current is self.stream
        self.gpu.on_replay(self)
        for step in self.steps:
            step()

    def reset(self):
        self.stream.destructions += 1


def simulate_gpu(monkeypatch, level=Level.STREAMS):
    """Engines on "cpu" or "cuda" then use the returned GPU. With no level, it is checked first."""
    gpu, bind, patch = Gpu(), Tape.bind, monkeypatch.setattr

    def capturable(tape, arena):
        step = bind(tape, arena)

        def run():
            if not gpu.capturing:
                return step()
            gpu.captures += 1
            gpu.on_capture()
            gpu.capturing.steps.append(step)

        return run

    def download(stream, tensor):
        late = np.full(tensor.shape, np.nan, np.float32)
        gpu.current.in_flight.append((late, tensor.numpy().copy()))
        gpu.busy_streams.add(gpu.current)
        return late

    def launch(name, arguments):
        if verdict.gpu_level(0) == Level.CPU:
            return backend._run("cpu", name, arguments)
        backend._launch_at_level(0, name, arguments)

    def usable_device(name):
        return DEVICE if verdict.gpu_level(0) > Level.CPU else torch.device("cpu")

    def on_gpu(real, simulated):
        return lambda device, *rest: (simulated if device == DEVICE else real)(device, *rest)

    for name, value in {
        "Stream": partial(FakeStream, gpu),
        "CUDAGraph": partial(FakeGraph, gpu),
        "stream": lambda stream: stream,
        "graph_pool_handle": object,
        "mem_get_info": lambda device: (gpu.free_bytes, 100),
        "memory_reserved": lambda device: 0,
        "synchronize": lambda device: None,
        "get_device_name": lambda index: "Simulated",
    }.items():
        patch(torch.cuda, name, value)
    patch(torch._C, "_cuda_endAllocateToPool", lambda *_: None, raising=False)
    patch(Tape, "bind", capturable)
    patch(streams, "_noting_synchronisation", lambda: nullcontext([]))
    patch(streams.CudaStream, "upload", streams.Stream.upload)
    patch(streams.CudaStream, "download", download)
    pool = on_gpu(streams.stream_pool, cache(streams.CudaStreamPool))
    patch(engine, "stream_pool", pool)
    patch(inference, "stream_pool", pool)
    patch(engine, "find_memory", on_gpu(memory.find_memory, memory.CudaMemory))
    patch(engine, "usable_device", usable_device)
    patch(backend, "_load", {"cpu": cpu, "cuda": gpu.kernels, "plain": plain}.get)
    monkeypatch.setitem(backend._LAUNCHERS, "cpu", launch)
    patch(verdict, "_verdicts", {} if level is None else {0: Verdict(level)})
    return gpu


def _raise(error):
    def fail(*_):
        raise error

    return fail


def _spoil(gpu, name):
    kernel = getattr(gpu.kernels, name)

    def slightly_wrong(*arguments):
        kernel(*arguments)
        arguments[-1].detach()[-80:] += 0.01

    setattr(gpu.kernels, name, slightly_wrong)


def _race(gpu):
    adam = gpu.kernels.adam

    def disturbed(grad, *arguments):
        adam(grad * (1.5 if gpu.busy_streams - {gpu.current} else 1), *arguments)

    gpu.kernels.adam = disturbed


def inject(gpu, monkeypatch, fault):
    """Break the GPU in one of the ways that real ones are broken."""
    match fault:
        case "unsupported":
            error = RuntimeError("CUDA error: no kernel image is available")
            monkeypatch.setattr(torch.Tensor, "__matmul__", _raise(error))
        case "no-compiler":
            for name in cpu.__all__:
                setattr(gpu.kernels, name, _raise(RuntimeError("Failed to find C compiler.")))
        case "wrong-kernel":
            _spoil(gpu, "neighbour_sum")
        case "crash":
            gpu.kernels.attend = lambda *_: os._exit(11)
        case "hang":
            gpu.kernels.locate = lambda *_: time.sleep(600)
        case "failed-capture":
            gpu.on_capture = _raise(RuntimeError("operation not permitted when capturing"))
        case "wrong-replay":
            gpu.on_replay = lambda graph: graph.steps.clear()
        case "race":
            _race(gpu)
        case _:
            assert fault == "none"


if __name__ == "__main__":
    from cosgnn.training.self_check import run_checks

    with pytest.MonkeyPatch.context() as patches:
        inject(simulate_gpu(patches, None), patches, sys.argv[1])
        run_checks(DEVICE, 0)
