"""The reduced forms of CoS-GCN in Table 10 of the CoS-GNN paper."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import classifier, mlp
from cosgnn.nn.cos import Scaling
from cosgnn.nn.models.cos_gcn import CoSGCN
from cosgnn.nn.models.gcn import GCNLayer
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag, check_option

STACKS: dict[str, list[tuple[str, ...]]] = {
    "features": [("features",)],
    "node-statistics": [("statistics",)],
    "graph-statistics": [],
    "joined-before": [("features", "statistics")],
    "joined-after": [("features",), ("statistics",)],
    "linked": [],
}
"""For each form, its plain GCN stacks and what each of them reads."""


class AblatedCoSGCN(CoSGCN):
    """CoS-GCN's classifier on fewer or differently combined `inputs`.

    "graph-statistics" passes no messages. All others leave the graph statistics out: "linked" has
    CoS-GCN's layers, and the rest have the plain GCN stacks of `STACKS`.
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        inputs: str = "linked",
        num_layers: Count = 3,
        readout: Readout = "max",
        dropout: Dropout = 0.5,
        norm: Flag = False,
        scaling: Scaling = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
    ) -> None:
        check_option("inputs", inputs, Literal[tuple(STACKS)])
        width = hidden_channels
        super().__init__(
            in_channels, width, out_channels, num_layers=num_layers, readout=readout,
            dropout=dropout, norm=norm, scaling=scaling,
            num_node_stats=num_node_stats, num_graph_stats=num_graph_stats,
        )  # fmt: skip
        self.inputs = inputs
        widths = {"features": in_channels, "statistics": num_node_stats}
        self.stacks = nn.ModuleList(
            nn.ModuleList(
                GCNLayer(width if depth else sum(map(widths.__getitem__, reads)), width, norm=norm)
                for depth in range(num_layers)
            )
            for reads in STACKS[inputs]
        )
        if inputs != "linked":
            del self.layers
        if inputs == "graph-statistics":
            del self.learned_mlp
        else:
            del self.statistics_mlp
            if self.stacks:
                self.learned_mlp = mlp([len(self.stacks) * num_layers * width, width, width])
        self.classifier = classifier(width, width, out_channels, dropout)

    def embed(self, batch: GraphBatch) -> Tensor:
        node_stats, graph_stats = self._statistics(batch)
        if self.inputs == "graph-statistics":
            return self.statistics_mlp(self.graph_scaler(graph_stats))
        sources = {"features": batch.x, "statistics": self.node_scaler(node_stats)}
        if self.inputs == "linked":
            return self.learned_mlp(self.pass_messages((batch.x, sources["statistics"]), batch))
        stacks: Any = self.stacks
        pooled = [
            self.pool_layers(layers, torch.cat([sources[name] for name in reads], dim=1), batch)
            for layers, reads in zip(stacks, STACKS[self.inputs], strict=True)
        ]
        return self.learned_mlp(torch.cat(pooled, dim=1))
