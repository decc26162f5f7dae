import math

import numpy as np

from cosgnn.ops.cpu.compile import Array, kernel

# Sums run in the input's precision within a block of rows, and in double precision across blocks.
BLOCK = 32


@kernel
def norm_relu(
    x: Array,
    weight: Array,
    affine: Array,
    running: Array,
    training: bool,
    momentum: float,
    epsilon: float,
    out: Array,
    moments: Array,
) -> None:
    rows, channels = x.shape
    real = x.dtype.type
    mean, reciprocal, shift = moments[0], moments[1], affine[1]
    if training:
        nodes = 0.0
        total, squares = np.zeros(channels), np.zeros(channels)
        block_total, block_squares = np.empty_like(mean), np.empty_like(mean)
        for first in range(0, rows, BLOCK):
            # Measuring from the block's first row keeps a large mean from swamping the variance.
            origin, block_nodes = x[first], 0.0
            for c in range(channels):
                block_total[c] = block_squares[c] = 0
            for i in range(first, min(first + BLOCK, rows)):
                row, count = x[i], real(weight[i])
                block_nodes += count
                for c in range(channels):
                    step = row[c] - origin[c]
                    block_total[c] += count * step
                    block_squares[c] += count * step * step
            nodes += block_nodes
            for c in range(channels):
                base = np.float64(origin[c])
                total[c] += block_total[c] + block_nodes * base
                squares[c] += block_squares[c] + base * (2 * block_total[c] + block_nodes * base)
        nodes = max(nodes, 1.0)
        for c in range(channels):
            centre = total[c] / nodes
            variance = max(squares[c] / nodes - centre * centre, 0.0)
            mean[c], reciprocal[c] = centre, 1 / math.sqrt(variance + epsilon)
            running[2, c] += nodes
            uptake = max(momentum, nodes / running[2, c])
            running[0, c] += uptake * (centre - running[0, c])
            running[1, c] += uptake * (variance * nodes / max(nodes - 1, 1.0) - running[1, c])
    else:
        for c in range(channels):
            mean[c], reciprocal[c] = running[0, c], 1 / math.sqrt(running[1, c] + epsilon)
    gain = np.empty_like(mean)
    for c in range(channels):
        gain[c] = affine[0, c] * reciprocal[c]
    for i in range(rows):
        row, target = x[i], out[i]
        for c in range(channels):
            value = (row[c] - mean[c]) * gain[c] + shift[c]
            target[c] = real(0) if value <= 0 else value


@kernel
def norm_relu_backward(
    grad: Array,
    x: Array,
    weight: Array,
    affine: Array,
    moments: Array,
    training: bool,
    grad_x: Array,
    grad_affine: Array,
) -> None:
    rows, channels = x.shape
    real = x.dtype.type
    mean, reciprocal, shift = moments[0], moments[1], affine[1]
    gain = np.empty_like(mean)
    for c in range(channels):
        gain[c] = affine[0, c] * reciprocal[c]
    nodes = 0.0
    total, product = np.zeros(channels), np.zeros(channels)
    block_total, block_product = np.empty_like(mean), np.empty_like(mean)
    for first in range(0, rows, BLOCK):
        for c in range(channels):
            block_total[c] = block_product[c] = 0
        for i in range(first, min(first + BLOCK, rows)):
            row, incoming = x[i], grad[i]
            nodes += weight[i]
            for c in range(channels):
                centred, value = row[c] - mean[c], incoming[c]
                passed = real(0) if centred * gain[c] + shift[c] <= 0 else value
                block_total[c] += passed
                block_product[c] += passed * centred
        for c in range(channels):
            total[c] += block_total[c]
            product[c] += block_product[c]
    # What each node pays for having moved the batch's mean and variance.
    flat, slope = block_total, block_product
    per_node = 1 / max(nodes, 1.0) if training else 0.0
    for c in range(channels):
        grad_affine[0, c], grad_affine[1, c] = product[c] * reciprocal[c], total[c]
        flat[c] = total[c] * per_node
        slope[c] = product[c] * per_node * reciprocal[c] * reciprocal[c]
    for i in range(rows):
        row, incoming, target, count = x[i], grad[i], grad_x[i], real(weight[i])
        for c in range(channels):
            centred, value = row[c] - mean[c], incoming[c]
            passed = real(0) if centred * gain[c] + shift[c] <= 0 else value
            target[c] = gain[c] * (passed - count * (flat[c] + slope[c] * centred))
