"""Runs a step for real, and notes down each operator and kernel that it calls.

It refuses whatever a CUDA graph could not hold, on a CPU too. What it cannot see at all, such as
NumPy calls and Python's own state, `cosgnn.training.model.claims` looks for in users' models.
"""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from cosgnn.ops import backend
from cosgnn.training.device.recording.operators import Operator, copying, describe, tensors_in
from cosgnn.training.device.recording.tape import Buffer, Call, Tape, View

_one_at_a_time = threading.RLock()
"""Torch keeps some of a dispatch mode's state for the whole process."""


def record(step: Callable[[], None], device: torch.device) -> Tape | str:
    """Run the step once. Return its tape, or else the reason why it cannot be replayed."""
    recorder = _Recorder(device)
    token = backend.listener.set(recorder.run_kernel)
    try:
        # On autograd's own threads, the backward pass would not find the listener.
        with _one_at_a_time, torch.autograd.set_multithreading_enabled(False), recorder:
            step()
    finally:
        backend.listener.reset(token)
    return recorder.refusal or Tape(recorder.calls, recorder.buffers)


class _Recorder(TorchDispatchMode):
    """It holds no intermediate result, so recording takes no more memory than an eager step."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.buffers: list[Buffer] = []
        self.refusal = ""
        self._device_type = device.type
        # A freed storage's address comes round again, and its entry is then replaced.
        self._allocated: dict[int, Buffer] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise torch imports its compiler, which takes over a second."""
        return False

    def run_kernel(self, kernel: backend.Kernel, arguments: tuple) -> None:
        with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
            kernel(*arguments)
            self._note(kernel, arguments, {})

    def __torch_dispatch__(
        self, func: OpOverload, types: Any, args: tuple = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        result, operator = func(*args, **kwargs), describe(func)
        self.refusal = self.refusal or operator.refusal
        if operator.indexes and any(i is not None and i.element_size() == 1 for i in args[1]):
            self.refusal = self.refusal or "it indexes with a mask"
        # In inference mode `reshape` arrives whole, and is declared a view even when it copies.
        is_view = func.is_view and isinstance(result, Tensor) and _shares(result, args[0])
        if not (self.refusal or is_view):
            self._take(operator, args, kwargs, result)
        return result

    def _take(self, operator: Operator, args: tuple, kwargs: dict[str, Any], result: Any) -> None:
        outputs, inputs = tensors_in(result), tensors_in([*args, *kwargs.values()])
        for tensor in (*inputs, *outputs):
            if type(tensor) not in (Tensor, torch.nn.Parameter) or tensor.layout != torch.strided:
                self.refusal = "it uses a sparse tensor or a subclass of Tensor"
            elif tensor.device.type != self._device_type:
                self.refusal = "it uses a tensor on another device"
        if self.refusal:
            return
        if operator.mutates:
            if operator.computes:
                self._note(operator.call, args, kwargs)
            return
        # Some operators return a view without declaring it, and `split` returns several.
        known = {_address(tensor) for tensor in inputs}
        fresh = [tensor for tensor in outputs if _address(tensor) not in known]
        for tensor in fresh:
            buffer = Buffer(tensor.untyped_storage().nbytes(), len(self.calls), len(self.calls))
            self._allocated[_address(tensor)] = buffer
            self.buffers.append(buffer)
        if not (operator.computes and any(tensor.numel() for tensor in fresh)):
            return
        results = result if type(result) is tuple else (result,)
        if operator.fill is not None:
            self._note(Tensor.fill_, (result, operator.fill), {})
        elif operator.out_call and len(fresh) == len(results) == len(operator.out_names):
            kept = {key: value for key, value in kwargs.items() if key not in operator.out_drops}
            outs = dict(zip(operator.out_names, results, strict=True))
            self._note(operator.out_call, args, kept | outs)
        else:
            self._note(copying(operator.call), (outputs, *args), kwargs)

    def _note(self, function: Callable[..., Any], args: tuple, kwargs: dict[str, Any]) -> None:
        keywords = {name: self._refer(value) for name, value in kwargs.items()}
        self.calls.append(Call(function, tuple(map(self._refer, args)), keywords))

    def _refer(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._refer(item) for item in value]
        if not isinstance(value, Tensor):
            return value
        if (buffer := self._allocated.get(_address(value))) is None:
            return value.detach()
        buffer.last = len(self.calls)
        buffer.size = max(buffer.size, value.untyped_storage().nbytes())  # `out=` may enlarge it.
        return View(buffer, value.dtype, value.shape, value.stride(), int(value.storage_offset()))


def _shares(one: Tensor, other: Tensor) -> bool:
    return one.layout == other.layout == torch.strided and _address(one) == _address(other)


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage()._cdata
