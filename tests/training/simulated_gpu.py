"""Stands in for CUDA streams and graphs, with the restrictions that make them hard to use.

Capture runs nothing and cannot read a value; a replay repeats the recorded operations on the same
memory, with the same Python arguments; a download arrives late.
"""

from types import SimpleNamespace

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from cosgnn.ops import backend, cpu
from cosgnn.training import engine
from cosgnn.training.lanes import Lane
from cosgnn.training.memory import Memory


def _like(tensor, device):
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.tape = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func.is_view:
            return func(*args, **kwargs)
        if func._schema.is_mutable:
            self.tape.append((func, args, kwargs, []))
            return kwargs.get("out", args[0]) if func._schema.returns else None
        meta_args, meta_kwargs = tree_map_only(
            torch.Tensor, lambda tensor: _like(tensor, "meta"), (args, kwargs)
        )
        if "device" in kwargs:
            meta_kwargs["device"] = "meta"
        shapes = func(*meta_args, **meta_kwargs)
        result = tree_map_only(torch.Tensor, lambda tensor: _like(tensor, "cpu"), shapes)
        self.tape.append((func, args, kwargs, tree_leaves(result)))
        return result

    def kernels(self, device_type):
        def record(kernel):
            return lambda *args: self.tape.append((kernel, args, {}, []))

        return SimpleNamespace(**{name: record(getattr(cpu, name)) for name in cpu.__all__})

    @torch.no_grad()
    def replay(self):
        for function, args, kwargs, targets in self.tape:
            for target, value in zip(targets, tree_leaves(function(*args, **kwargs)), strict=False):
                if target is not None:
                    target.data.copy_(value)


class SimulatedLane(Lane):
    can_capture = True

    def __init__(self):
        self._in_flight = []

    def download(self, tensor):
        target = np.full(tensor.shape, np.nan, np.float32)
        self._in_flight.append((target, super().download(tensor)))
        return target

    def busy(self):
        if not self._in_flight:
            return False
        np.copyto(*self._in_flight.pop(0))
        return True

    def capture(self, step):
        recorder, load = _Recorder(), backend._load
        backend._load = recorder.kernels
        try:
            with recorder:
                step()
        finally:
            backend._load = load
        return recorder.replay


class SimulatedMemory(Memory):
    max_fits = 4


def simulate_gpu(monkeypatch):
    monkeypatch.setattr(engine, "open_lane", lambda device: SimulatedLane())
    monkeypatch.setattr(engine, "find_memory", lambda device, share: SimulatedMemory())
