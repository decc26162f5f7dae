"""Small pieces that this family's networks share."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.errors import InputError
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Dense, Linear, NormRelu
from cosgnn.nn.network import GraphNetwork


class SizedNetwork(GraphNetwork):
    """A network with layers whose sizes follow the training graphs; `add_layers` makes them."""

    adapted = False

    def measure(self, training: GraphBatch) -> dict[str, Any]:
        """What the layers' sizes depend on, as JSON values."""
        raise NotImplementedError

    def add_layers(self, sizes: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def adapt(self, training: GraphBatch) -> None:
        self.resize(self.measure(training))
        self.to(training.x.device, training.x.dtype)

    def sizes(self) -> dict[str, Any]:
        return self._sizes

    def resize(self, sizes: Mapping[str, Any]) -> None:
        self.add_layers(sizes)
        self._sizes, self.adapted = dict(sizes), True

    def convert(self, data: Any) -> GraphBatch:
        if not self.adapted:
            raise InputError(
                f"{type(self).__name__} takes its sizes from the training graphs. First call "
                "model.adapt(from_pyg(batch)) with all of them in one batch."
            )
        return super().convert(data)


class RowLinear(Linear):
    """A linear map of the last axis, without bias."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(end_dim=-2)).unflatten(0, x.shape[:-1])


class RowNormRelu(NormRelu):
    """Batch norm and ReLU of the last axis, over rows that need not be a batch's nodes."""

    def forward(self, x: Tensor, weight: Tensor | None = None) -> Tensor:  # type: ignore[override]
        flat = x.flatten(end_dim=-2)
        weight = flat.new_ones(len(flat)) if weight is None else weight
        return ops.norm_relu(flat, weight, self.affine, self.running, self.training).view(x.shape)


class Convolution(Dense):
    """Conv1d and ReLU along the middle axis of [G, length, channels].

    It is a matrix product because cuDNN's gradients do not repeat bit for bit.
    """

    def __init__(self, in_channels: int, out_channels: int, kernel: int) -> None:
        super().__init__(in_channels * kernel, out_channels, 0.0)
        self.kernel = kernel

    def forward(self, x: Tensor) -> Tensor:
        windows = x if self.kernel == 1 else x.unfold(1, self.kernel, 1).flatten(2)
        return super().forward(windows.flatten(end_dim=1)).unflatten(0, windows.shape[:2])


def head(in_channels: int, width: int, out_channels: int, dropout: float) -> nn.Sequential:
    """A classifier with one hidden layer."""
    return nn.Sequential(Dense(in_channels, width, dropout), nn.Linear(width, out_channels))


def first_rows(x: Tensor, ptr: Tensor, count: int, order: Tensor | None = None) -> Tensor:
    """Crop or zero-pad each graph's rows of x, or of x[order], to [G, count, channels]."""
    rows = ptr[:-1, None] + torch.arange(count, device=ptr.device)
    present = rows < ptr[1:, None]
    rows = rows.clamp_(max=len(x) - 1).flatten()
    taken = x.index_select(0, rows if order is None else order[rows])
    return taken.unflatten(0, present.shape).where(present[..., None], 0)
