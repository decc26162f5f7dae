"""The base class of every network that the training loop can train."""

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

    Args:
        hidden_channels: Width of the hidden layers.
        num_layers: Number of message-passing layers.
        readout: How `read_out` pools a graph's nodes: "mean", "max" or "sum".
        dropout: Probability of dropout. It is only checked here; the subclass applies it.

    Example:
        >>> from torch_geometric.data import Data
        >>> class FeatureSum(GraphNetwork):
        ...     def __init__(self, in_channels, out_channels):
        ...         super().__init__(in_channels, num_layers=1, readout="sum", dropout=0.0)
        ...         self.classifier = nn.Linear(in_channels, out_channels)
        ...     def embed(self, batch):
        ...         return self.read_out(batch.x, batch)
        >>> FeatureSum(4, 3)(Data(x=torch.ones(5, 4))).shape
        torch.Size([1, 3])
    """

    uses_structure: ClassVar[bool] = False
    """Whether it reads `node_stats` and `graph_stats`, and takes their widths as arguments."""
    merges_twins: ClassVar[bool] = False
    """Whether one row may stand for a set of twins: nodes that colour refinement cannot tell apart.
    The network must give twins equal embeddings, and honour the weights of rows and edges."""
    capturable: ClassVar[bool] = False
    """Whether its step can be recorded and replayed. The network must ignore padding, never read a
    tensor's value on the host, keep no state in Python, and draw noise as `ops.bias_relu` does."""
    rounds_products: ClassVar[bool] = True
    """Whether a study's precision may round its large products to bfloat16 in training."""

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
        """Return the training loss. `criterion` maps logits to the task's mean loss."""
        return criterion(self(batch))

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> Preparation | None:
        """Return the preprocessing that a network with these options needs, if any."""
        return None

    @classmethod
    def tells_twins_apart(cls, options: Mapping[str, Any]) -> bool:
        """Whether these options rule `merges_twins` out, as dropout on node rows does."""
        return False

    @classmethod
    def synthesis(cls, options: Mapping[str, Any]) -> Synthesis | None:
        """Return what makes extra training graphs with soft labels for each fit, if anything."""
        return None

    def adapt(self, training: GraphBatch) -> None:
        """Fit what depends on the training graphs, all in one batch, before training starts.

        It may still add layers, such as those whose size follows the graphs'.
        """
        self.fit_scalers(training)

    def sizes(self) -> dict[str, Any]:
        """Return what `adapt` found and the state dict lacks, as JSON values for an export."""
        return {}

    def resize(self, sizes: Mapping[str, Any]) -> None:
        """Restore `sizes` in place of `adapt`, before an export's state dict is loaded."""

    def graph_bytes(self, rows: NDArray[np.int64]) -> NDArray[Any] | None:
        """A heavy model's estimate of the memory that graphs of so many rows take in training.

        Batches are then run in parts of bounded size, whose gradients are added.
        """
        return None

    def fit_scalers(self, data: Any) -> None:
        """Fit whatever scales the inputs, on one batch that holds all the training graphs."""

    def convert(self, data: Any) -> GraphBatch:
        """Return a PyG `Batch` or `Data` as a `GraphBatch`, in this network's precision."""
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
        """Drop or pool nodes after the layer at `depth`. By default, all of them stay."""
        return x, batch

    def read_out(self, x: Tensor, batch: GraphBatch) -> Tensor:
        """Pool the node rows to one row for each graph."""
        return ops.pool(x, batch.segments, self.readout)
