"""What the neural anomaly detectors share."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor

from cosgnn.nn.batch import GraphBatch, node_counts
from cosgnn.nn.network import GraphNetwork
from cosgnn.ops import Readout
from cosgnn.options import Flag, checked

MIN_DEVIATION = 0.01
"""That of the sizes' logarithms, which is 0 where all training graphs have one size."""
SizePrior = Flag | Literal["larger", "smaller"]


class Detector(GraphNetwork):
    """Training lowers a subclass's `error`, which is also the score.

    An error that is pooled over the nodes says how strange a graph is for its size, but not how
    strange that size is, and it is noisier in small graphs. So large anomalies pass as normal.
    With `size_prior`, a graph of n nodes scores log(error) - log p(n), up to a constant, where p
    is the log-normal density of the training graphs' sizes. If it is "larger" or "smaller", only
    that side is strange, and p is the chance of a size that lies at least as far to it.
    """

    capturable = True
    rounds_products = False  # The error is a small difference of large vectors.

    log_sizes: Tensor | None
    """Their mean and deviation."""

    @checked
    def __init__(
        self, width: int, depth: int, readout: Readout, dropout: float, size_prior: SizePrior
    ) -> None:
        super().__init__(width, depth, readout, dropout)
        self.size_prior = size_prior
        self.register_buffer("log_sizes", torch.tensor([0.0, 1.0]) if size_prior else None)

    def error(self, batch: GraphBatch) -> Tensor:
        """Return [graphs, 1]."""
        raise NotImplementedError

    def loss(self, batch: GraphBatch, criterion: Callable[[Tensor], Tensor]) -> Tensor:
        return criterion(self.error(batch))

    def adapt(self, training: GraphBatch) -> None:
        super().adapt(training)
        if self.log_sizes is not None:
            deviation, mean = torch.std_mean(_log_size(training), correction=0)
            self.log_sizes.copy_(torch.stack([mean, deviation.clamp(min=MIN_DEVIATION)]))

    def forward(self, data: Any) -> Tensor:
        batch = self.convert(data)
        if self.log_sizes is None:
            return self.error(batch)
        (mean, deviation), size = self.log_sizes, _log_size(batch)
        z = (size - mean) / deviation
        if self.size_prior in ("smaller", "larger"):
            surprise = -torch.special.log_ndtr(z if self.size_prior == "smaller" else -z)
        else:
            surprise = size + z.square() / 2
        return self.error(batch).clamp(min=1e-30).log() + surprise


def _log_size(batch: GraphBatch) -> Tensor:
    return node_counts(batch)[:, None].clamp(min=1).log()
