"""Nested GNN (Zhang and Li, 2021)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.augment.combine import AddOn, from_options
from cosgnn.augment.preparation.rooted import rooted_subgraphs
from cosgnn.data.graphs import Graphs
from cosgnn.data.prepared import Prepared, node_inputs
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.options import Count, check_option, checked

MARK_CHANNELS = 8


@dataclass(frozen=True)
class RootSubgraphs:
    """Replaces each graph by the disjoint union of its nodes' subgraphs."""

    hops: int = 3

    def __call__(self, data: Prepared) -> Prepared:
        rooted = rooted_subgraphs(data.graphs, self.hops)
        attributes, labels = node_inputs(data.graphs)
        sizes, edges = np.diff(rooted["ball_ptr"]), len(rooted["neighbours"])
        graphs = Graphs(
            node_ptr=rooted["ball_ptr"][data.graphs.node_ptr],
            edge_ptr=rooted["edge_ptr"],
            neighbours=rooted["neighbours"],
            node_labels=labels[rooted["node"]],
            node_attributes=attributes[rooted["node"]],
            edge_labels=np.empty((edges, 0), np.int64),
            edge_attributes=np.empty((edges, 0), np.float32),
        )
        share = np.repeat(1 / sizes.astype(np.float32), sizes)[:, None]
        return Prepared(graphs, node_tables={"marks": rooted["marks"], "share": share})


class Nested(AddOn):
    """Runs a plain backbone on every node's subgraph, and represents the node by its mean.

    A subgraph's nodes are marked with their hop and resistance distances from its root. The
    readout, "mean" or "sum", is over the roots.

    Args:
        hops: The subgraphs' radius.
    """

    @checked
    def __init__(
        self, in_channels: int, *sizes: int, hops: Count = RootSubgraphs.hops, **options: Any
    ) -> None:
        super().__init__(in_channels + MARK_CHANNELS, *sizes, **{"readout": "mean", **options})
        check_option("readout", self.readout, Literal["mean", "sum"])
        self.hops = hops
        self.marks = Linear(hops + 3, MARK_CHANNELS)
        nn.init.normal_(self.marks.weight)  # It is a table of embeddings.
        self._row_bytes = 4 * (4 * in_channels + (5 * self.num_layers + 3) * self.hidden_channels)

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> RootSubgraphs:
        return from_options(RootSubgraphs, options)

    def graph_bytes(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        return rows * self._row_bytes

    def embed(self, batch: GraphBatch) -> Tensor:
        distance, several_paths, resistance = batch.tables["marks"].split(1, dim=1)
        hop = distance == torch.arange(self.hops + 1, device=distance.device)
        # The hop's embedding twice for several shortest paths, else once and the one for "none".
        marks = torch.cat([hop * (1 + several_paths), 1 - several_paths, resistance], dim=1)
        return super().embed(batch._replace(x=torch.cat([batch.x, self.marks(marks)], dim=1)))

    def read_out(self, x: Tensor, batch: GraphBatch) -> Tensor:
        # Each subgraph's weights add up to 1, so one weighted readout does both levels.
        weight = batch.segments.weight * batch.tables["share"][:, 0]
        return ops.pool(x, batch.segments._replace(weight=weight), self.readout)
