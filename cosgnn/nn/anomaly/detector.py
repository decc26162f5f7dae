"""What the neural anomaly detectors share."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field
from torch import Tensor

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.network import GraphNetwork

SizePower = Annotated[float, Field(ge=-2, le=2)]


class Detector(GraphNetwork):
    """Training lowers a subclass's `error`. A graph of n nodes scores error * n^size_power.

    An error that is pooled over nodes is the noisier the fewer they are, so by itself it flags
    small graphs and passes large ones. With a power of 1, each node adds its evidence.
    """

    capturable = True
    rounds_products = False  # The error is a small difference of large vectors.
    size_power: float = 0.0

    def error(self, batch: GraphBatch) -> Tensor:
        """Return [graphs, 1]."""
        raise NotImplementedError

    def loss(self, batch: GraphBatch, criterion: Callable[[Tensor], Tensor]) -> Tensor:
        return criterion(self.error(batch))

    def forward(self, data: Any) -> Tensor:
        batch = self.convert(data)
        nodes = ops.pool(batch.x.new_ones((len(batch.x), 1)), batch.segments, "sum")
        return self.error(batch) * nodes.clamp(min=1) ** self.size_power
