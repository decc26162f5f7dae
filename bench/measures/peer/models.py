"""The models as a PyG user would write them: the speed baseline, and the tests' oracle."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import (
    GATConv,
    GCNConv,
    GINConv,
    SAGEConv,
    SimpleConv,
    global_add_pool,
    global_max_pool,
    global_mean_pool,
)
from torch_geometric.utils import degree

from cosgnn.nn.batch import pointers

POOLS = {"sum": global_add_pool, "mean": global_mean_pool, "max": global_max_pool}


def mlp(*channels: int, dropout: float = 0.0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for a, b in pairwise(channels):
        layers += [nn.Linear(a, b), nn.ReLU(inplace=True)]
        layers += [nn.Dropout(dropout)] if dropout else []
    return nn.Sequential(*layers)


def classifier(in_channels: int, width: int, classes: int, dropout: float) -> nn.Sequential:
    narrow = max(width // 2, classes)
    return mlp(in_channels, width, narrow, dropout=dropout).append(nn.Linear(narrow, classes))


def gin_mlp(in_channels: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(in_channels, width, bias=False),
        nn.BatchNorm1d(width),
        nn.ReLU(inplace=True),
        nn.Linear(width, width, bias=False),
        nn.BatchNorm1d(width),
        nn.ReLU(inplace=True),
    )


CONVOLUTIONS: dict[str, Callable[[int, int], nn.Module]] = {
    "gcn": GCNConv,
    "sage": SAGEConv,
    "gat": lambda a, b: GATConv(a, b // 4, heads=4),
    "gin": lambda a, b: GINConv(gin_mlp(a, b)),
}


def norms(count: int, width: int, wanted: bool) -> nn.ModuleList:
    return nn.ModuleList(nn.BatchNorm1d(width) if wanted else nn.Identity() for _ in range(count))


def sparse_adjacency(data: Batch) -> Tensor:
    """PyG's `adj_t` in CSR form, from edges that are sorted and symmetric."""
    (row, column), nodes = data.edge_index, len(data.x)
    weight = data.x.new_ones(len(row))
    return torch.sparse_csr_tensor(
        pointers(row, nodes), column, weight, (nodes, nodes), check_invariants=False
    )


class PeerBackbone(nn.Module):
    """GCN, GraphSAGE, GAT or GIN with three layers, from PyG's own convolutions."""

    def __init__(
        self,
        kind: str,
        in_channels: int,
        width: int,
        classes: int,
        readout: str,
        dropout: float,
        norm: bool,
    ) -> None:
        super().__init__()
        self.is_gin, self.pool = kind == "gin", POOLS[readout]
        self.convs = nn.ModuleList(
            CONVOLUTIONS[kind](a, width) for a in (in_channels, width, width)
        )
        self.norms = norms(3, width, norm and not self.is_gin)
        self.classifier = classifier(3 * width + self.is_gin * in_channels, width, classes, dropout)

    def forward(self, data: Batch) -> Tensor:
        x = data.x
        pooled = [self.pool(x, data.batch, data.num_graphs)] if self.is_gin else []
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = conv(x, data.edge_index)
            x = x if self.is_gin else norm(x).relu_()
            pooled.append(self.pool(x, data.batch, data.num_graphs))
        return self.classifier(torch.cat(pooled, dim=1))


class PeerCoS(nn.Module):
    """The classifier that the CoS models share. The statistics must be scaled beforehand."""

    def __init__(
        self, pooled_channels: int, width: int, classes: int, readout: str, dropout: float
    ) -> None:
        super().__init__()
        self.pool, self.sum = POOLS[readout], SimpleConv()
        self.learned_mlp = mlp(pooled_channels, width, width)
        self.statistics_mlp = mlp(6, width, width)
        self.classifier = classifier(2 * width, width, classes, dropout)

    def classify(self, learned: Tensor, data: Batch) -> Tensor:
        parts = [self.learned_mlp(learned), self.statistics_mlp(data.graph_stats)]
        return self.classifier(torch.cat(parts, dim=1))


class PeerCoSGIN(PeerCoS):
    def __init__(
        self, in_channels: int, width: int, classes: int, readout: str, dropout: float
    ) -> None:
        super().__init__(width, width, classes, readout, dropout)
        self.inputs = nn.ModuleList(nn.Linear(a, width, bias=False) for a in (in_channels, 7))
        self.feature_convs = nn.ModuleList(GINConv(gin_mlp(width, width)) for _ in range(3))
        self.statistic_convs = nn.ModuleList(GINConv(gin_mlp(width, width)) for _ in range(3))
        self.projection = nn.Linear(6 * width, width, bias=False)

    def forward(self, data: Batch) -> Tensor:
        x, s = self.inputs[0](data.x), self.inputs[1](data.node_stats)
        pooled = []
        for conv_x, conv_s in zip(self.feature_convs, self.statistic_convs, strict=True):
            both = x + s
            x, s = conv_x((x, both), data.edge_index), conv_s((s, both), data.edge_index)
            pooled += [self.pool(h, data.batch, data.num_graphs) for h in (x, s)]
        return self.classify(self.projection(torch.cat(pooled, dim=1)), data)


class PeerCoSGCN(PeerCoS):
    def __init__(
        self, in_channels: int, width: int, classes: int, readout: str, dropout: float, norm: bool
    ) -> None:
        super().__init__(6 * width, width, classes, readout, dropout)
        self.feature_maps, self.statistic_maps = (
            nn.ModuleList(nn.Linear(a, width, bias=False) for a in (first, width, width))
            for first in (in_channels, 7)
        )
        self.biases = nn.ParameterList(torch.zeros(width) for _ in range(0 if norm else 6))
        self.norms = norms(6 * norm, width, norm)

    def activate(self, index: int, x: Tensor) -> Tensor:
        return (self.norms[index](x) if self.norms else x + self.biases[index]).relu_()

    def forward(self, data: Batch) -> Tensor:
        x, s, edges = data.x, data.node_stats, data.edge_index
        if edges.is_sparse_csr:
            own = 1 / (edges.crow_indices().diff()[:, None] + 2)
            factor = own.sqrt()

            def gather(h: Tensor) -> Tensor:
                return factor * self.sum(factor * h, edges)
        else:
            own = 1 / (degree(edges[0], len(x), x.dtype)[:, None] + 2)
            weight = (own[edges[0], 0] * own[edges[1], 0]).sqrt()

            def gather(h: Tensor) -> Tensor:
                return self.sum(h, edges, weight)

        pooled = []
        for index in range(3):
            x, s = self.feature_maps[index](x), self.statistic_maps[index](s)
            both = own * (x + s)
            x = self.activate(2 * index, gather(x) + both)
            s = self.activate(2 * index + 1, gather(s) + both)
            pooled += [self.pool(h, data.batch, data.num_graphs) for h in (x, s)]
        return self.classify(torch.cat(pooled, dim=1), data)


def build(
    method: str,
    in_channels: int,
    width: int,
    classes: int,
    readout: str,
    dropout: float,
    norm: bool = False,
) -> nn.Module:
    """A three-layer model, by its method name. GIN has batch norm with or without `norm`."""
    arguments = (in_channels, width, classes, readout, dropout)
    if method == "cos-gin":
        return PeerCoSGIN(*arguments)
    return (
        PeerCoSGCN(*arguments, norm)
        if method == "cos-gcn"
        else PeerBackbone(method, *arguments, norm)
    )
