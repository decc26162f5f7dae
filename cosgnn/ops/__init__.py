"""Differentiable operations on packed graphs, with Numba and Triton kernels behind them.

Axes: R node rows, E edges, G graphs, C channels. No kernel uses atomics, so results repeat bit for
bit.
"""

from cosgnn.ops.aggregate import neighbour_sum
from cosgnn.ops.attention import attend
from cosgnn.ops.dense import bias_relu, dropout, linear, unit_rows
from cosgnn.ops.edges import edge_statistics, edge_sum, gather, reverse
from cosgnn.ops.layout import Adjacency, EdgeRows, Segments
from cosgnn.ops.norm import batch_norm, norm_relu
from cosgnn.ops.pool import READOUTS, Readout, pool, spread

__all__ = [
    "READOUTS",
    "Adjacency",
    "EdgeRows",
    "Readout",
    "Segments",
    "attend",
    "batch_norm",
    "bias_relu",
    "dropout",
    "edge_statistics",
    "edge_sum",
    "gather",
    "linear",
    "neighbour_sum",
    "norm_relu",
    "pool",
    "reverse",
    "spread",
    "unit_rows",
]
