"""What all optimisers share: weights in one flat tensor, so that a snapshot is one copy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

ALIGNMENT = 16
"""Each tensor starts on a multiple of this many floats, which vector loads need."""


class Optimiser(ABC):
    """It moves the model's parameters and float buffers into `state`.

    Args:
        averaging: Unless this is 0, it also keeps a running average of `state`. Step t moves that
            1 / (`averaging` t) of the way, so its window grows with training, and one value suits
            five steps an epoch as well as five hundred.
    """

    def __init__(self, model: nn.Module, averaging: float = 0.0) -> None:
        self._parameters = [p for p in model.parameters() if p.requires_grad]
        buffers = [b for b in model.buffers() if b.dtype == torch.float32]
        tensors = [*self._parameters, *buffers]
        self.state, self._views = _flat_like(tensors)
        for tensor, view in zip(tensors, self._views, strict=True):
            tensor.data = view.copy_(tensor.data)
        view_of = {id(tensor): view for tensor, view in zip(tensors, self._views, strict=True)}
        self._buffers = [
            (module._buffers, name, view_of[id(buffer)])
            for module in model.modules()
            for name, buffer in module._buffers.items()
            if id(buffer) in view_of
        ]
        self._grad, self._grad_views = _flat_like(self._parameters)
        self.averaging, self._average_shown = float(averaging), False
        self._other = self.state.new_zeros(len(self.state) if averaging else 0)
        """The average, or the trained state while the model shows the average."""

    @property
    def tensors(self) -> list[Tensor]:
        """Those that training changes in place, with `state` first."""
        return [self.state, self._other]

    def reset(self) -> None:
        for tensor in self.tensors[1:]:
            tensor.zero_()
        self._average_shown = False

    def show_average(self, shown: bool) -> None:
        """Put the average into the model, or the trained weights back."""
        if self.averaging and shown != self._average_shown:
            held = self.state.clone()
            self.state.copy_(self._other)
            self._other.copy_(held)
            self._average_shown = shown

    def reclaim_buffers(self) -> None:
        """Bring back into `state` the buffers that were assigned to, as PyG's `InstanceNorm` does.

        They would otherwise be left out of the average, and of the best epoch's snapshot.
        """
        for owner, name, view in self._buffers:
            if (buffer := owner[name]) is None or buffer.data_ptr() == view.data_ptr():
                continue
            if (buffer.shape, buffer.dtype) == (view.shape, view.dtype):
                owner[name] = view.copy_(buffer.detach()).data

    def backward(self, loss: Tensor, *, accumulate: bool = False) -> None:
        grads = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        if accumulate:
            torch._foreach_add_(self._grad_views, grads)
        else:
            torch._foreach_copy_(self._grad_views, grads)

    @abstractmethod
    def step(self, clip: float = 0.0) -> None:
        """End a step, which may be recorded. Unless `clip` is 0, it limits the gradient's norm."""

    def after_step(self) -> None:  # noqa: B027
        """Do the part of a step that cannot be recorded."""

    def set_rates(self, lr: float, weight_decay: float, *, decoupled: bool = False) -> None:  # noqa: B027
        """Take the loop's rates, unless it has its own. A `decoupled` decay is AdamW's."""

    def end_epoch(self, train_loss: float, loss: float, score: float) -> None:  # noqa: B027
        """Advance a schedule of its own, given the epoch's validation loss and score."""

    def checkpoint(self) -> Any:
        """Return what training has changed besides `tensors`."""
        return None

    def restore(self, checkpoint: Any) -> None:  # noqa: B027
        """Go on from what `checkpoint` gave."""


def _flat_like(tensors: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
    sizes = [-(-tensor.numel() // ALIGNMENT) * ALIGNMENT for tensor in tensors]
    flat = tensors[0].new_zeros(sum(sizes))
    parts = zip(flat.split(sizes), tensors, strict=True)
    return flat, [part[: tensor.numel()].view(tensor.shape) for part, tensor in parts]
