"""Numba kernels. Each runs on one thread: a sweep gets its parallelism from separate fits."""

from cosgnn.ops.cpu.adam import adam
from cosgnn.ops.cpu.aggregate import neighbour_sum
from cosgnn.ops.cpu.attention import attend, attend_backward
from cosgnn.ops.cpu.dense import (
    bias_relu,
    bias_relu_backward,
    dropout,
    linear,
    linear_weight_gradient,
)
from cosgnn.ops.cpu.edges import edge_statistics, edge_statistics_backward, edge_sum, gather
from cosgnn.ops.cpu.inputs import encode, locate
from cosgnn.ops.cpu.norm import batch_norm, batch_norm_backward
from cosgnn.ops.cpu.pool import pool, pool_backward

__all__ = [
    "adam",
    "attend",
    "attend_backward",
    "batch_norm",
    "batch_norm_backward",
    "bias_relu",
    "bias_relu_backward",
    "dropout",
    "edge_statistics",
    "edge_statistics_backward",
    "edge_sum",
    "encode",
    "gather",
    "linear",
    "linear_weight_gradient",
    "locate",
    "neighbour_sum",
    "pool",
    "pool_backward",
]
