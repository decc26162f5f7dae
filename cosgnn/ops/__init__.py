"""Differentiable operations on packed graphs, with Numba and Triton kernels behind them.

Axes: R node rows, E edges, G graphs, C channels. No kernel uses atomics, so results repeat bit for
bit.
"""

from cosgnn.ops.aggregate import neighbour_sum
from cosgnn.ops.attention import attend
from cosgnn.ops.dense import bias_relu, linear
from cosgnn.ops.layout import Adjacency, Segments
from cosgnn.ops.norm import norm_relu
from cosgnn.ops.pool import READOUTS, Readout, pool, spread

__all__ = [
    "READOUTS",
    "Adjacency",
    "Readout",
    "Segments",
    "attend",
    "bias_relu",
    "linear",
    "neighbour_sum",
    "norm_relu",
    "pool",
    "spread",
]
