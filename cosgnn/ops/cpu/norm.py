import math
from functools import wraps
from typing import Any

import numpy as np
from torch import Tensor

from cosgnn.ops.cpu.compile import Array, Call, Kernel, kernel

# Sums run in the input's precision within a block of rows, and in double precision across blocks.
BLOCK = 32


def _with_sums(compiled: Kernel) -> Kernel:
    """Allocates for the kernel, which would take twice as long to compile if it did that itself."""

    def bind(x: Tensor, *arguments: Any) -> Call:
        sums = (np.empty(x.shape[1], kind) for kind in 3 * [x.numpy().dtype] + 2 * [np.float64])
        return compiled.bind(x, *arguments, *sums)

    return Kernel(wraps(compiled.bind)(bind))


@_with_sums
@kernel
def batch_norm(
    x: Array,
    weight: Array,
    affine: Array,
    running: Array,
    training: bool,
    momentum: float,
    epsilon: float,
    floor: float,
    out: Array,
    moments: Array,
    gain: Array,
    block_total: Array,
    block_squares: Array,
    total: Array,
    squares: Array,
) -> None:
    rows, channels = x.shape
    real, nodes = x.dtype.type, 0.0
    for c in range(channels):
        total[c] = squares[c] = block_total[c] = block_squares[c] = 0
    for first in range(0, rows if training else 0, BLOCK):
        # Measuring from the block's first row keeps a large mean from swamping the variance.
        origin, block_nodes = np.uint64(first), 0.0
        for i in range(origin, np.uint64(min(first + BLOCK, rows))):
            count = real(weight[i])
            block_nodes += count
            for c in range(channels):
                step = x[i, c] - x[origin, c]
                block_total[c] += count * step
                block_squares[c] += count * step * step
        nodes += block_nodes
        for c in range(channels):
            base = np.float64(x[origin, c])
            total[c] += block_total[c] + block_nodes * base
            squares[c] += block_squares[c] + base * (2 * block_total[c] + block_nodes * base)
            block_total[c] = block_squares[c] = 0
    nodes = max(nodes, 1.0)
    for c in range(channels):
        centre, variance = np.float64(running[0, c]), np.float64(running[1, c])
        if training:
            centre = total[c] / nodes
            variance = max(squares[c] / nodes - centre * centre, np.float64(0))
            running[2, c] += nodes
            uptake = max(momentum, nodes / running[2, c])
            running[0, c] += uptake * (centre - running[0, c])
            running[1, c] += uptake * (variance * nodes / max(nodes - 1, 1.0) - running[1, c])
        moments[0, c], moments[1, c] = centre, 1 / math.sqrt(variance + epsilon)
        gain[c] = affine[0, c] * moments[1, c]
    for row in range(rows):
        for c in range(channels):
            value = (x[row, c] - moments[0, c]) * gain[c] + affine[1, c]
            out[row, c] = real(floor) if value <= real(floor) else value


@_with_sums
@kernel
def batch_norm_backward(
    grad: Array,
    x: Array,
    weight: Array,
    affine: Array,
    moments: Array,
    training: bool,
    floor: float,
    grad_x: Array,
    grad_affine: Array,
    gain: Array,
    block_total: Array,
    block_product: Array,
    total: Array,
    product: Array,
) -> None:
    rows, channels = x.shape
    real, nodes = x.dtype.type, 0.0
    for c in range(channels):
        gain[c] = affine[0, c] * moments[1, c]
        total[c] = product[c] = block_total[c] = block_product[c] = 0
    for first in range(0, rows, BLOCK):
        for i in range(np.uint64(first), np.uint64(min(first + BLOCK, rows))):
            nodes += weight[i]
            for c in range(channels):
                centred, value = x[i, c] - moments[0, c], grad[i, c]
                passed = real(0) if centred * gain[c] + affine[1, c] <= real(floor) else value
                block_total[c] += passed
                block_product[c] += passed * centred
        for c in range(channels):
            total[c] += block_total[c]
            product[c] += block_product[c]
            block_total[c] = block_product[c] = 0
    # What each node pays for having moved the batch's mean and variance.
    flat, slope = block_total, block_product
    per_node = 1 / max(nodes, 1.0) if training else 0.0
    for c in range(channels):
        reciprocal = moments[1, c]
        grad_affine[0, c], grad_affine[1, c] = product[c] * reciprocal, total[c]
        flat[c] = total[c] * per_node
        slope[c] = product[c] * per_node * reciprocal * reciprocal
    for row in range(rows):
        count = real(weight[row])
        for c in range(channels):
            centred, value = x[row, c] - moments[0, c], grad[row, c]
            passed = real(0) if centred * gain[c] + affine[1, c] <= real(floor) else value
            grad_x[row, c] = gain[c] * (passed - count * (flat[c] + slope[c] * centred))
