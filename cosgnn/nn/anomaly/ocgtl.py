"""OCGTL (Qiu, Kloft, Mandt and Rudolph, 2022): one-class learning on several learnt views."""

import math
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import normalize

from cosgnn import ops
from cosgnn.nn.anomaly.detector import Detector, SizePrior
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.ops import Readout
from cosgnn.ops.norm import EPSILON
from cosgnn.options import Count, checked


class _Layer(nn.Module):
    """One layer of each GIN, side by side and without biases: ReLU(GraphNorm(MLP((A + I) H))).

    The graph norm is gain * (h - shift * mean) / deviation, over each graph's own nodes.
    """

    def __init__(self, first: Linear, width: int, streams: int) -> None:
        super().__init__()
        self.first = first
        self.second, self.hidden, self.out = (Linear(width, width, streams) for _ in range(3))
        self.gain, self.shift = (nn.Parameter(torch.ones(streams * width)) for _ in range(2))

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        x = self.second(self.first(ops.neighbour_sum(x, batch.adjacency, self_loops=True)).relu())
        nodes = batch.segments
        rows = nodes._replace(weight=nodes.weight.sign())
        x = x - ops.spread(self.shift * ops.pool(x, nodes, "mean"), rows)
        variance = ops.pool(x * x, nodes, "mean")
        return (x * ops.spread(self.gain * (variance + EPSILON).rsqrt(), rows)).relu()

    def project(self, x: Tensor, batch: GraphBatch, readout: str) -> Tensor:
        """Pool an MLP of the nodes. Its last map commutes with a sum, so it runs on the graphs."""
        return self.out(ops.pool(self.hidden(x).relu(), batch.segments, readout))


class OCGTL(Detector):
    """Each of `views` GINs gives a vector z_k, and one more a reference z_0, which includes c.

    The error is the sum over k >= 1 of |z_k - c| - log(s(k, 0) / sum over l != k of s(k, l)),
    where s(k, l) = exp(cos(z_k, z_l)) and the centre c is learnt. So a normal graph's views lie
    near the centre, and resemble the reference but not each other.
    """

    merges_twins = True

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 32,
        out_channels: int = 1,
        *,
        num_layers: Count = 4,
        readout: Readout = "sum",
        views: Annotated[int, Field(ge=1, le=64)] = 5,
        size_prior: SizePrior = False,
    ) -> None:
        super().__init__(hidden_channels, num_layers, readout, 0.0, size_prior)
        self.streams = views + 1
        firsts = [Linear(in_channels, self.streams * hidden_channels)]
        firsts += (
            Linear(hidden_channels, hidden_channels, self.streams) for _ in range(num_layers - 1)
        )
        self.layers = nn.ModuleList(_Layer(own, hidden_channels, self.streams) for own in firsts)
        self.centre = nn.Parameter(torch.randn(num_layers * hidden_channels))

    def embed(self, batch: GraphBatch) -> Tensor:
        x, pooled = batch.x, []
        layer: Any
        for layer in self.layers:
            x = layer(x, batch)
            pooled.append(layer.project(x, batch, self.readout).unflatten(1, (self.streams, -1)))
        return torch.cat(pooled, dim=2).flatten(1)

    def error(self, batch: GraphBatch) -> Tensor:
        z = self.embed(batch).unflatten(1, (self.streams, -1))
        views = z[:, 1:]
        unit = normalize(torch.cat([z[:, :1] + self.centre, views], dim=1), dim=2, eps=1e-6)
        cosines = unit[:, 1:] @ unit.mT
        own = torch.eye(self.streams, dtype=torch.bool, device=z.device)[1:]
        contrast = cosines.masked_fill(own, -math.inf).logsumexp(dim=2) - cosines[:, :, 0]
        return ((views - self.centre).norm(dim=2) + contrast).sum(dim=1, keepdim=True)
