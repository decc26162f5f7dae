"""What every whole model shares."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.data.prepared import Preparation, Synthesis
from cosgnn.nn.batch import GraphBatch, from_pyg
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, checked


class GraphNetwork(nn.Module):
    """Maps a batch of graphs to logits: a subclass's `embed`, then its `classifier`.

    In a sweep, the global random generators are seeded for each fit, and belong to that fit alone.
    """

    uses_structure: ClassVar[bool] = False
    """It reads `node_stats` and `graph_stats`, and takes their widths as arguments."""
    merges_twins: ClassVar[bool] = False
    """It gives nodes that colour refinement cannot tell apart equal embeddings, and honours
    row and edge weights, so one row may stand for them all."""
    capturable: ClassVar[bool] = False
    """Its step can be recorded and replayed: it ignores padding, never reads a tensor's value on
    the host, keeps no state in Python, and takes its noise from a key, as `ops.bias_relu` does."""
    rounds_products: ClassVar[bool] = True
    """A study's precision may round its large `ops.linear` products to bfloat16 in training."""

    classifier: nn.Module

    @checked
    def __init__(
        self, hidden_channels: Count, num_layers: Count, readout: Readout, dropout: Dropout
    ) -> None:
        super().__init__()
        self.hidden_channels, self.num_layers, self.readout = hidden_channels, num_layers, readout

    def forward(self, data: Any) -> Tensor:
        """Return logits [graphs, out_channels] for a PyG `Batch` or `Data`, or a `GraphBatch`."""
        return self.classifier(self.embed(self.convert(data)))

    def embed(self, batch: GraphBatch) -> Tensor:
        """Return one row a graph, the classifier's input."""
        raise NotImplementedError

    def loss(self, batch: GraphBatch, criterion: Callable[[Tensor], Tensor]) -> Tensor:
        """What training minimises, given the task's mean loss as a function of the logits."""
        return criterion(self(batch))

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> Preparation | None:
        """The preprocessing that a network built with these options needs."""
        return None

    @classmethod
    def synthesis(cls, options: Mapping[str, Any]) -> Synthesis | None:
        """What makes further training graphs, with soft labels, at the start of each fit."""
        return None

    def adapt(self, training: GraphBatch) -> None:
        """Fit what depends on the training graphs, all in one batch, before training starts.

        It may still add layers, such as those whose size follows the graphs'.
        """
        self.fit_scalers(training)

    def sizes(self) -> dict[str, Any]:
        """What `adapt` found that the state dict does not hold, as JSON values, for an export."""
        return {}

    def resize(self, sizes: Mapping[str, Any]) -> None:
        """Take the place of `adapt` when an export is loaded. The state dict follows."""

    def graph_bytes(self, rows: NDArray[np.int64]) -> NDArray[Any] | None:
        """A heavy model's estimate of the memory that graphs of so many rows take in training.

        Batches are then run in parts of bounded size, whose gradients are added.
        """
        return None

    def fit_scalers(self, data: Any) -> None:
        """Fit whatever scales the inputs, on one batch that holds all the training graphs."""

    def convert(self, data: Any) -> GraphBatch:
        if isinstance(data, GraphBatch):
            return data
        return from_pyg(data, next(self.parameters()).dtype)

    def pool_layers(
        self, layers: Iterable[nn.Module], x: Any, batch: GraphBatch, *, with_input: bool = False
    ) -> Tensor:
        """Apply the layers in turn, and join the readouts of their outputs."""
        pooled = [self.read_out(x, batch)] if with_input else []
        for depth, layer in enumerate(layers):
            x = layer(x, batch)
            x, batch = self.coarsen(depth, x, batch)
            pooled.append(self.read_out(x, batch))
        return torch.cat(pooled, dim=1)

    def coarsen(self, depth: int, x: Tensor, batch: GraphBatch) -> tuple[Tensor, GraphBatch]:
        """What is left of a layer's output and its graphs, for the readout and the next layer."""
        return x, batch

    def read_out(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return ops.pool(x, batch.segments, self.readout)
