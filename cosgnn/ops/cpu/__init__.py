"""Numba kernels. Each runs on one thread: a sweep gets its parallelism from separate fits."""

from cosgnn.ops.cpu.adam import adam
from cosgnn.ops.cpu.aggregate import neighbour_sum
from cosgnn.ops.cpu.attention import attend, attend_backward
from cosgnn.ops.cpu.dense import bias_relu, bias_relu_backward, linear, linear_weight_gradient
from cosgnn.ops.cpu.inputs import encode, locate
from cosgnn.ops.cpu.norm import norm_relu, norm_relu_backward
from cosgnn.ops.cpu.pool import pool, pool_backward

__all__ = [
    "adam",
    "attend",
    "attend_backward",
    "bias_relu",
    "bias_relu_backward",
    "encode",
    "linear",
    "linear_weight_gradient",
    "locate",
    "neighbour_sum",
    "norm_relu",
    "norm_relu_backward",
    "pool",
    "pool_backward",
]
