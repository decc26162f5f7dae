"""Triton kernels, in single precision. Matrix products are left to cuBLAS."""

# `cosgnn.ops.backend.launch` looks these up by name. They are the names of `cosgnn.ops.cpu`.
# ruff: noqa: F401
from cosgnn.ops.cuda.adam import adam
from cosgnn.ops.cuda.aggregate import neighbour_sum
from cosgnn.ops.cuda.attention import attend, attend_backward
from cosgnn.ops.cuda.dense import bias_relu, bias_relu_backward
from cosgnn.ops.cuda.inputs import encode, locate
from cosgnn.ops.cuda.norm import norm_relu, norm_relu_backward
from cosgnn.ops.cuda.pool import pool, pool_backward
from cosgnn.ops.plain import linear, linear_weight_gradient
