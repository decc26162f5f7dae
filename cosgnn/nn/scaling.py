"""Standardisation that is fitted on training graphs and saved with the model."""

import torch
from torch import Tensor, nn

BLOCK_VALUES = 2**20


class Scaler(nn.Module):
    """Takes log(1 + x) if asked, then standardises. Until `fit`, it only takes the logarithm."""

    mean: Tensor
    scale: Tensor

    def __init__(self, channels: int, *, log: bool = False) -> None:
        super().__init__()
        self.log = log
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))

    def fit(self, x: Tensor, row_weight: Tensor | None = None) -> None:
        """Fit on [rows, channels], each row counting as often as its weight says."""
        weight = (x.new_ones(len(x)) if row_weight is None else row_weight).double()
        weight = weight / weight.sum().clamp(min=1)
        # A few columns at a time, so that the double-precision copy stays small.
        step = max(BLOCK_VALUES // max(len(x), 1), 1)
        for first in range(0, x.shape[1], step):
            columns = x.detach().T[first : first + step].contiguous()
            values = (columns.log1p() if self.log else columns).double()
            mean = (weight * values).sum(dim=1)
            deviation = (weight * (values - mean[:, None]).square()).sum(dim=1).sqrt()
            varies = deviation > 1e-7 * mean.abs() + 1e-30
            # A constant becomes 1, not 0: a column of ones is how many sets let a sum count nodes.
            unit = torch.where(varies, deviation, mean.abs().clamp(min=1))
            self.mean[first : first + step] = torch.where(varies, mean, mean - unit)
            self.scale[first : first + step] = 1 / unit

    def forward(self, x: Tensor) -> Tensor:
        return ((x.log1p() if self.log else x) - self.mean).mul_(self.scale)
