"""Models in the styles that PyG users write."""

import torch
from torch import nn
from torch.nn.functional import log_softmax
from torch_geometric import nn as pyg

from cosgnn import ops
from cosgnn.nn.backbone import Backbone
from cosgnn.nn.blocks import Linear, NormRelu
from cosgnn.nn.cos_conv import CoSConv


class Plain(nn.Module):
    """Its head has batch norm over graphs, and it squeezes its output."""

    def __init__(self, in_channels, hidden_channels, out_channels):
        super().__init__()
        self.conv = pyg.GCNConv(in_channels, hidden_channels)
        self.norm = nn.BatchNorm1d(hidden_channels)
        self.head = nn.Linear(hidden_channels, out_channels)

    def forward(self, data):
        x = self.conv(data.x, data.edge_index).relu()
        return self.head(self.norm(pyg.global_mean_pool(x, data.batch))).squeeze()


class Tensors(Plain):
    def __init__(self, num_features, num_classes, hidden_dim=8):
        super().__init__(num_features, hidden_dim, num_classes)

    def forward(self, x, edge_index, batch, edge_weight=None):
        x = pyg.global_mean_pool(self.conv(x, edge_index, edge_weight), batch)
        return log_softmax(self.head(x), dim=-1)


class FromDataset(Plain):
    def __init__(self, dataset, num_layers, hidden):
        super().__init__(dataset.num_features, hidden, dataset.num_classes)

    def forward(self, batch):
        return super().forward(batch)


class FromArguments(Plain):
    search_space = {"nhid": [8, 4]}  # noqa: RUF012

    def __init__(self, args):
        super().__init__(args.num_features, args.nhid, args.num_classes)


class Lazy(nn.Module):
    """It also returns a loss of its own."""

    def __init__(self, out_channels):
        super().__init__()
        self.conv, self.head = pyg.SAGEConv(-1, 8), nn.LazyLinear(out_channels)

    def forward(self, data):
        x = self.conv(data.x, data.edge_index)
        return self.head(pyg.global_max_pool(x, data.batch)), x.square().mean()


class Bonds(nn.Module):
    def __init__(self, in_dim, out_dim, edge_dim, deg):
        super().__init__()
        self.conv = pyg.PNAConv(in_dim, 8, ["mean"], ["amplification"], deg, edge_dim=edge_dim)
        self.head = nn.Linear(8, out_dim)

    def forward(self, x, edge_index, edge_attr, batch):
        return self.head(pyg.global_add_pool(self.conv(x, edge_index, edge_attr), batch))


class Embedded(Plain):
    raw_labels = True

    def __init__(self, num_tasks):
        super().__init__(8, 8, num_tasks)
        self.atoms = nn.Embedding(16, 8)

    def forward(self, data):
        data.x = self.atoms(data.x[:, 0])
        return super().forward(data)


class Statistics(Plain):
    uses_structure = True

    def __init__(self, in_channels, out_channels, num_node_stats):
        super().__init__(in_channels + num_node_stats, 8, out_channels)

    def forward(self, data):
        data.x = torch.cat([data.x, data.node_stats.log1p()], dim=1)
        return super().forward(data)


class Forgetful(Plain):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, 8, out_channels)
        self.offset = torch.randn(out_channels)

    def forward(self, data):
        return super().forward(data) + self.offset


class CoSPlainGCN(CoSConv):
    def make_conv(self, channels):
        conv = pyg.GCNConv(channels, channels, bias=False)
        nn.init.eye_(conv.lin.weight)
        return conv


class MeanLayer(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear, self.norm = Linear(in_channels, out_channels), NormRelu(out_channels)

    def forward(self, x, batch):
        share = 1 / (batch.degree + 1)
        x = ops.neighbour_sum(self.linear(x), batch.adjacency, after=share, self_loops=True)
        return self.norm(x, batch)


class Fast(Backbone):
    def __init__(self, in_channels, out_channels, hidden_channels=64, num_layers=3):
        super().__init__(
            MeanLayer, in_channels, hidden_channels, out_channels, num_layers, "mean", 0.5
        )
