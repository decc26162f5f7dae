"""PATCHY-SAN (Niepert, Ahmed and Kutzkov, 2016)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cosgnn.data.prepared import Preparation
from cosgnn.nn.batch import GraphBatch, node_counts
from cosgnn.nn.hierarchical.layers import Convolution, SizedNetwork, first_rows, head
from cosgnn.nn.hierarchical.preparation.fields import ReceptiveFields
from cosgnn.options import Count, Dropout, checked

FIELD_SIZE = 10
KERNEL = 10
"""The kernel size of the second convolution, and so the fewest fields that a graph gets."""


class PatchySAN(SizedNetwork):
    """A 1-D convolutional network over the receptive fields of a graph's best-ranked nodes.

    It takes as many fields as the training graphs have nodes on average.

    Args:
        hidden_channels: Width of the first convolution; the second is half as wide.
        field_size: k, the nodes in a field.
    """

    capturable = True

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 16,
        out_channels: int = 2,
        *,
        field_size: Count = FIELD_SIZE,
        dropout: Dropout = 0.5,
    ) -> None:
        super().__init__(hidden_channels, 2, "max", dropout)
        self.out_channels, self.dropout = out_channels, dropout
        self.field_channels, self.narrow = field_size * in_channels, max(hidden_channels // 2, 1)
        self.first = Convolution(self.field_channels, hidden_channels, 1)
        self.second = Convolution(hidden_channels, self.narrow, KERNEL)

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> Preparation:
        return ReceptiveFields(options.get("field_size", FIELD_SIZE))

    def measure(self, training: GraphBatch) -> dict[str, Any]:
        return {"length": max(round(float(node_counts(training).double().mean())), KERNEL)}

    def add_layers(self, sizes: Mapping[str, Any]) -> None:
        self.length = sizes["length"]
        joined = self.narrow * (self.length - KERNEL + 1)
        self.classifier = head(joined, 128, self.out_channels, self.dropout)

    def graph_bytes(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        return np.full(len(rows), 4 * self.length * self.field_channels)

    def patches(self, batch: GraphBatch) -> Tensor:
        """The features of each graph's fields, [G, length, field_size, channels]."""
        ptr = batch.segments.ptr
        fields = first_rows(batch.tables["fields"], ptr, self.length)
        rows = (fields + ptr[:-1, None, None]) * (fields > 0)
        padded = torch.nn.functional.pad(batch.x, (0, 0, 1, 0))
        return padded.index_select(0, rows.flatten()).unflatten(0, rows.shape)

    def embed(self, batch: GraphBatch) -> Tensor:
        return self.second(self.first(self.patches(batch).flatten(2))).flatten(1)
