"""The block networks as a PyG user would write them: the speed baseline, and the tests' oracle."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch_geometric.data import Batch
from torch_geometric.nn import GINConv, GINEConv, GPSConv, MessagePassing, PNAConv, global_add_pool
from torch_geometric.nn.aggr import Aggregation
from torch_geometric.utils import degree, scatter

from bench.measures.peer.models import POOLS, classifier, mlp


class Deviation(Aggregation):
    """The PNA paper's. PyG's own sets small deviations to 0, and costs a little more."""

    def forward(
        self, x: Tensor, index: Any = None, ptr: Any = None, dim_size: Any = None, dim: int = -2
    ) -> Tensor:
        mean, square = (self.reduce(v, index, ptr, dim_size, dim, "mean") for v in (x, x * x))
        return ((square - mean * mean).relu() + 1e-5).sqrt()


class EdgeGCNConv(MessagePassing):
    """PyG has no GCN with edge features."""

    def __init__(self, width: int, edge_dim: int) -> None:
        super().__init__("add")
        self.linear, self.root = nn.Linear(width, width), nn.Parameter(torch.randn(width))
        self.edge = nn.Linear(edge_dim, width, bias=False) if edge_dim else None

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Any = None) -> Tensor:
        x, size = self.linear(x), degree(edge_index[1], len(x), x.dtype)[:, None] + 1
        scale = (size[edge_index[0]] * size[edge_index[1]]).rsqrt()
        e = self.edge(edge_attr) if self.edge else None
        return self.propagate(edge_index, x=x, e=e, scale=scale) + (x + self.root).relu() / size

    def message(self, x_j: Tensor, e: Any, scale: Tensor) -> Tensor:
        return scale * (x_j if e is None else x_j + e).relu()


class GatedConv(nn.Module):
    """PyG's `ResGatedGraphConv` has neither edge states nor the division by the gates."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.a, self.b, self.c, self.d, self.e = (
            nn.Linear(width, width, bias=name == "d") for name in "abcde"
        )

    def forward(self, x: Tensor, edge_index: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
        source, target = edge_index
        score = self.d(x).index_select(0, target) + self.e(x).index_select(0, source) + self.c(e)
        gate = score.sigmoid()
        total = scatter(gate * self.b(x).index_select(0, source), target, 0, len(x))
        return self.a(x) + total / (scatter(gate, target, 0, len(x)) + 1e-6), score


def inner_mlp(width: int, inner: int) -> nn.Sequential:
    first, second = nn.Linear(width, inner, bias=False), nn.Linear(inner, width, bias=False)
    return nn.Sequential(first, nn.BatchNorm1d(inner), nn.ReLU(inplace=True), second)


class PeerBlock(nn.Module):
    def __init__(
        self, method: str, edge_dim: int, degrees: Tensor, is_last: bool, config: dict[str, Any]
    ) -> None:
        super().__init__()
        width, self.method = config["hidden_channels"], method
        self.rate, self.residual = config.get("node_dropout", 0), config.get("residual", True)
        self.relu = config.get("last_relu", True) or not is_last
        self.conv: nn.Module
        if method == "pna":
            scalers = ["identity", "amplification", "attenuation"]
            aggregators: list = ["mean", "min", "max", Deviation()]
            self.conv = PNAConv(width, width, aggregators, scalers, degrees, edge_dim or None)
        elif method in ("gcne", "gatedgcn"):
            self.conv = EdgeGCNConv(width, edge_dim) if method == "gcne" else GatedConv(width)
        else:
            net, eps = (
                inner_mlp(width, config.get("inner_ratio", 1) * width),
                config.get("train_eps", False),
            )
            self.conv = GINEConv(net, 0, eps, edge_dim) if edge_dim else GINConv(net, 0, eps)
        if method == "gps":
            self.conv = GPSConv(width, self.conv, heads=4, dropout=self.rate)
            return
        self.norm, self.feed_forward = nn.BatchNorm1d(width), None
        self.edge_norm = nn.BatchNorm1d(width) if method == "gatedgcn" and not is_last else None
        if config.get("feed_forward"):
            self.middle_norm, self.last_norm = nn.BatchNorm1d(width), nn.BatchNorm1d(width)
            self.feed_forward = mlp(width, 2 * width, dropout=self.rate)
            self.feed_forward.append(nn.Linear(2 * width, width, bias=False))

    def forward(self, x: Tensor, other: Tensor | None, e: Any, data: Batch) -> tuple[Tensor, Any]:
        """`other` is the nodes' state in the other CoS stream."""
        edges = {} if e is None else {"edge_attr": e}
        if self.method == "gps":
            return self.conv(x, data.edge_index, data.batch, **edges), e
        if self.method == "gatedgcn":
            h, score = self.conv(x, data.edge_index, e)
            e = self._finish(self.edge_norm(score).relu_(), e) if self.edge_norm else e
        else:
            h = self.conv(x if other is None else (x, x + other), data.edge_index, **edges)
        x = self._finish(self.norm(h).relu_() if self.relu else self.norm(h), x)
        if self.feed_forward:
            x = self.middle_norm(x)
            x = self.last_norm(x + dropout(self.feed_forward(x), self.rate, self.training))
        return x, e

    def _finish(self, new: Tensor, old: Tensor) -> Tensor:
        new = dropout(new, self.rate, self.training)
        return new + old if self.residual else new


class PeerBlocks(nn.Module):
    """Statistics and encodings must be scaled beforehand. `degrees` is their histogram."""

    def __init__(
        self,
        method: str,
        in_channels: int,
        edge_dim: int,
        classes: int,
        degrees: Tensor,
        config: dict[str, Any],
    ) -> None:
        super().__init__()
        width, depth, steps = (
            config["hidden_channels"],
            config["num_layers"],
            config.get("walk_steps"),
        )
        self.pool, self.residual = POOLS[config["readout"]], config.get("residual", True)
        inputs = [in_channels, 7] if method == "cos-gine" else [in_channels]
        self.inputs = nn.ModuleList(nn.Linear(size, width, bias=False) for size in inputs)
        self.walks = nn.Linear(steps, width, bias=False) if steps else None
        self.edges = nn.Linear(edge_dim, width, bias=False) if method == "gatedgcn" else None
        self.streams: Any = nn.ModuleList(
            nn.ModuleList(
                PeerBlock(method, edge_dim, degrees, i == depth - 1, config) for i in range(depth)
            )
            for _ in inputs
        )
        self.virtual = nn.ModuleList(
            inner_mlp(width, 2 * width).extend([nn.BatchNorm1d(width), nn.ReLU()])
            for _ in range((depth - 1) * (method == "gine-vn"))
        )
        self.start = nn.Parameter(torch.zeros(1, width)) if method == "gine-vn" else None
        if method == "cos-gine":
            self.learned_mlp, self.statistics_mlp = (
                mlp(2 * width, width, width),
                mlp(6, width, width),
            )
        self.classifier: nn.Module = classifier(
            len(inputs) * width, width, classes, config["dropout"]
        )
        if config.get("head") == "linear":
            self.classifier = nn.Linear(len(inputs) * width, classes)

    def forward(self, data: Batch) -> Tensor:
        x, e = self.inputs[0](data.x), data.edge_attr
        if self.walks:
            x = x + self.walks(data.random_walk_pe)
        if self.edges:
            e = self.edges(x.new_zeros(data.num_edges, 0) if e is None else e)
        if len(self.streams) == 2:
            s = self.inputs[1](data.node_stats)
            for first, second in zip(*self.streams, strict=True):
                x, s = first(x, s, e, data)[0], second(s, x, e, data)[0]
            learned = self.learned_mlp(self.pool(torch.cat([x, s], 1), data.batch, data.num_graphs))
            return self.classifier(torch.cat([learned, self.statistics_mlp(data.graph_stats)], 1))
        state = None if self.start is None else self.start.expand(data.num_graphs, -1)
        for depth, block in enumerate(self.streams[0]):
            if state is not None:
                x = x + state.index_select(0, data.batch)
                if depth < len(self.virtual):
                    total = state + global_add_pool(x, data.batch, data.num_graphs)
                    state = self.virtual[depth](total) + self.residual * state
            x, e = block(x, None, e, data)
        return self.classifier(self.pool(x, data.batch, data.num_graphs))
