"""Random node features: rGIN (Sato, Yamada and Kashima, 2021)."""

from typing import Any

import torch
from torch import Tensor

from cosgnn.augment.combine import AddOn
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.noise import Noise

LEVELS = 100


class Random(AddOn):
    """Gives each node one more input, drawn from 0, 0.01, ..., 0.99, in prediction too."""

    merges_twins = False

    def __init__(self, in_channels: int, *sizes: int, **options: Any) -> None:
        super().__init__(in_channels + 1, *sizes, **options)
        self.noise = Noise()

    def embed(self, batch: GraphBatch) -> Tensor:
        drawn = self.noise(batch, 1).mul_(LEVELS).floor_().div_(LEVELS)
        return super().embed(batch._replace(x=torch.cat([batch.x, drawn], dim=1)))
