"""MuchGCN (Zhou et al., Multi-Channel Graph Convolutional Networks).

The equations are derived from the paper's prose. With N for batch norm, ReLU and unit length:

    within channel i    H^i_k     = N((H^i_{k-1}     + A^i H^i_{k-1}) W_k),  H^i_0     = X^i
    from channel c      H^{i,c}_k = N((H^{i,c}_{k-1} + A^{i,c} X^c) W_k),    H^{i,c}_0 = X^i
    filter j of i       Z^j = MLP(sum_m theta^j_m M_m + b^j),  M = [X^i, H^i_k, H^{i,c}_k]
    pooling             X^j = S^jT Z^j,  A^{j,j'} = S^jT A^{i,i'} S^j'

S^j is the row softmax of a second branch of the same form. A level's readout is the sum of those
of its Z^j.
"""

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.errors import InputError
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Dense, Linear
from cosgnn.nn.hierarchical.layers import RowLinear, RowNormRelu, head
from cosgnn.nn.hierarchical.levels import Level
from cosgnn.nn.hierarchical.pooling import SoftPooling
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, NonNegative, NonNegativeInt, Proportion, checked

MAX_CHANNELS = 64
"""The most channels at the top level. Work grows with the square of this number."""


class MultiChannelLayer(nn.Module):
    """Both convolutions and the filters: [B, C, n, width] to [B, C * filters, n, out_channels]."""

    def __init__(
        self, width: int, out_channels: int, channels: int, filters: int, steps: int
    ) -> None:
        super().__init__()
        self.linears = nn.ModuleList(RowLinear(width, width, glorot=True) for _ in range(steps))
        self.within_norms = nn.ModuleList(RowNormRelu(width) for _ in range(steps))
        self.across_norms = nn.ModuleList(RowNormRelu(width) for _ in range(steps) if channels > 1)
        length = 1 + steps * channels
        self.theta = nn.Parameter(torch.randn(channels, filters, length) * length**-0.5)
        self.bias = nn.Parameter(torch.zeros(channels, filters, 1))
        self.hidden, self.output = Dense(width, width, 0.0), RowLinear(width, out_channels)
        self.output_bias = nn.Parameter(torch.zeros(out_channels))

    def forward(self, x: Tensor, level: Level) -> Tensor:
        stack, h = [x[:, :, None]], x
        for linear, norm in zip(self.linears, self.within_norms, strict=True):
            h = ops.unit_rows(norm(linear(h + level.neighbour_sum(h)), level.weight))
            stack.append(h[:, :, None])
        if (messages := level.across_channels(x)) is not None:
            h = stack[0]
            for linear, norm in zip(self.linears, self.across_norms, strict=True):
                h = ops.unit_rows(norm(linear(h + messages)))
                stack.append(h)
        filtered = self.theta @ torch.cat(stack, dim=2).flatten(3) + self.bias
        z = self.output(self.hidden(filtered.view(-1, x.shape[3]))) + self.output_bias
        return z.view(len(x), -1, x.shape[2], z.shape[1])


class MuchGCN(SoftPooling):
    """MuchGCN-MH: several levels, each with `expansion` times the channels of the one below.

    Args:
        num_layers: L, the number of levels, the input included.
        expansion: T, the filters of each channel.
        assign_ratio: r; a level's nodes as a share of those below, from the largest training graph.
        steps: K, the message-passing steps of a level.
        max_clusters: The most nodes in a pooled channel; 0 for no limit.
        entropy_weight: The weight in the loss of the assignments' mean row entropy.
    """

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        num_layers: Count = 2,
        expansion: Count = 4,
        assign_ratio: Proportion = 0.1,
        steps: Count = 3,
        max_clusters: NonNegativeInt = 100,
        entropy_weight: NonNegative = 0.1,
        readout: Readout = "max",
        dropout: Dropout = 0.0,
    ) -> None:
        pooling = (assign_ratio, max_clusters, entropy_weight)
        super().__init__(hidden_channels, num_layers, readout, dropout, *pooling)
        if expansion ** (num_layers - 1) > MAX_CHANNELS:
            raise InputError(
                f"num_layers {num_layers} with expansion {expansion} gives more than "
                f"{MAX_CHANNELS} channels at the top level. Lower one of them."
            )
        self.width, self.expansion, self.steps = hidden_channels, expansion, steps
        self.projection = Linear(in_channels, hidden_channels)
        self.embedders = nn.ModuleList(self._layer(at, hidden_channels) for at in range(num_layers))
        self.classifier = head(num_layers * hidden_channels, hidden_channels, out_channels, dropout)

    def node_features(self, batch: GraphBatch) -> Tensor:
        return self.projection(batch.x)

    def make_assigner(self, depth: int, clusters: int) -> nn.Module:
        return self._layer(depth, clusters)

    def row_floats(self, depth: int) -> int:
        return self.width * (6 * self.steps * self.expansion**depth + 5 * self.expansion)

    def _layer(self, depth: int, out_channels: int) -> MultiChannelLayer:
        channels = self.expansion**depth
        return MultiChannelLayer(self.width, out_channels, channels, self.expansion, self.steps)


class MuchGCNM(MuchGCN):
    """MuchGCN-M: several filters on the input graph, and no pooling."""

    capturable = True

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        expansion: Count = 4,
        steps: Count = 3,
        readout: Readout = "max",
        dropout: Dropout = 0.0,
    ) -> None:
        sizes = in_channels, hidden_channels, out_channels
        super().__init__(
            *sizes, num_layers=1, expansion=expansion, steps=steps, readout=readout, dropout=dropout
        )


class MuchGCNH(MuchGCN):
    """MuchGCN-H: several levels of one channel each."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        num_layers: Count = 2,
        assign_ratio: Proportion = 0.1,
        steps: Count = 3,
        max_clusters: NonNegativeInt = 100,
        entropy_weight: NonNegative = 0.1,
        readout: Readout = "max",
        dropout: Dropout = 0.0,
    ) -> None:
        super().__init__(
            in_channels,
            hidden_channels,
            out_channels,
            num_layers=num_layers,
            expansion=1,
            assign_ratio=assign_ratio,
            steps=steps,
            max_clusters=max_clusters,
            entropy_weight=entropy_weight,
            readout=readout,
            dropout=dropout,
        )
