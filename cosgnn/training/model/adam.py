"""Adam over one flat tensor, so that an update is one kernel and a snapshot one copy."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cosgnn.ops.backend import launch

BETAS, EPSILON = (0.9, 0.999), 1e-8
ALIGNMENT = 16
"""Each tensor starts on a multiple of this many floats, which vector loads need."""


class FlatAdam:
    """Equals `torch.optim.Adam`. It moves the model's parameters and float buffers into `state`.

    Args:
        averaging: Unless this is 0, it also keeps a running average of `state`. Step t moves that
            1 / (`averaging` t) of the way, so its window grows with training, and one value suits
            five steps an epoch as well as five hundred.
    """

    def __init__(self, model: nn.Module, averaging: float = 0.0) -> None:
        self._parameters = [p for p in model.parameters() if p.requires_grad]
        buffers = [b for b in model.buffers() if b.dtype == torch.float32]
        tensors = [*self._parameters, *buffers]
        self.state, views = _flat_like(tensors)
        for tensor, view in zip(tensors, views, strict=True):
            tensor.data = view.copy_(tensor.data)
        view_of = {id(tensor): view for tensor, view in zip(tensors, views, strict=True)}
        self._buffers = [
            (module._buffers, name, view_of[id(buffer)])
            for module in model.modules()
            for name, buffer in module._buffers.items()
            if id(buffer) in view_of
        ]
        self._grad, self._grad_views = _flat_like(self._parameters)
        self._mean, self._square = torch.zeros_like(self._grad), torch.zeros_like(self._grad)
        self.averaging, self._average_shown = float(averaging), False
        self._other = self.state.new_zeros(len(self.state) if averaging else 0)
        """The average, or the trained state while the model shows the average."""
        # In tensors, so that a replayed step sees new values.
        self._rates, self._rates_held = self.state.new_zeros(2), (0.0, 0.0)
        self._steps = self.state.new_zeros(1, dtype=torch.int64)

    @property
    def tensors(self) -> list[Tensor]:
        """All that training changes, with `state` first."""
        return [self.state, self._mean, self._square, self._other, self._steps]

    def reset(self) -> None:
        for tensor in self.tensors[1:]:
            tensor.zero_()
        self._average_shown = False

    def set_rates(self, lr: float, weight_decay: float) -> None:
        if (lr, weight_decay) != self._rates_held:
            self._rates_held = lr, weight_decay
            self._rates[0].fill_(lr)
            self._rates[1].fill_(weight_decay)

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

    def step(self, clip: float = 0.0) -> None:
        """Update the parameters, first shrinking the gradient's norm to `clip` unless that is 0."""
        self.reclaim_buffers()
        if clip:
            self._grad *= (clip / (self._grad.norm() + 1e-6)).clamp_(max=1)
        launch(
            "adam", self._grad, self._rates, self._steps.add_(1), *BETAS, EPSILON, self.averaging,
            self._mean, self._square, self.state, self._other,
        )  # fmt: skip


def _flat_like(tensors: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
    sizes = [-(-tensor.numel() // ALIGNMENT) * ALIGNMENT for tensor in tensors]
    flat = tensors[0].new_zeros(sum(sizes))
    parts = zip(flat.split(sizes), tensors, strict=True)
    return flat, [part[: tensor.numel()].view(tensor.shape) for part, tensor in parts]
