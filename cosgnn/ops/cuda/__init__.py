"""Triton kernels, in single precision. Matrix products are left to cuBLAS."""

# `cosgnn.ops.backend.launch` looks these up by name. They are the names of `cosgnn.ops.cpu`.
# ruff: noqa: F401
from cosgnn.ops.cuda.adam import adam
from cosgnn.ops.cuda.aggregate import neighbour_sum
from cosgnn.ops.cuda.attention import attend, attend_backward
from cosgnn.ops.cuda.dense import bias_relu, bias_relu_backward, dropout
from cosgnn.ops.cuda.edges import edge_statistics, edge_statistics_backward, edge_sum, gather
from cosgnn.ops.cuda.inputs import encode, locate
from cosgnn.ops.cuda.norm import batch_norm, batch_norm_backward
from cosgnn.ops.cuda.pool import pool, pool_backward
from cosgnn.ops.plain import linear, linear_weight_gradient
