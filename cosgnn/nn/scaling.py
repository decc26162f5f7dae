"""Standardisation that is fitted on training graphs and saved with the model."""

import torch
from torch import Tensor, nn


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
        # A column at a time, so that the double-precision copy stays small.
        for channel, column in enumerate(x.detach().T):
            values = (column.log1p() if self.log else column).double()
            mean = (weight * values).sum()
            deviation = (weight * (values - mean).square()).sum().sqrt()
            varies = deviation > 1e-7 * mean.abs() + 1e-30
            # A constant becomes 1, not 0: a column of ones is how many sets let a sum count nodes.
            unit = torch.where(varies, deviation, mean.abs().clamp(min=1))
            self.mean[channel] = torch.where(varies, mean, mean - unit)
            self.scale[channel] = 1 / unit

    def forward(self, x: Tensor) -> Tensor:
        return ((x.log1p() if self.log else x) - self.mean).mul_(self.scale)
