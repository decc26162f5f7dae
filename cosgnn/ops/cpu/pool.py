import numpy as np

from cosgnn.ops.cpu.compile import Array, kernel


@kernel
def pool(
    x: Array, ptr: Array, weight: Array, is_max: bool, is_mean: bool, out: Array, share: Array
) -> None:
    graphs, channels = out.shape
    real = x.dtype.type
    for g in range(graphs):
        pooled, part = out[g], share[g]
        for c in range(channels):
            pooled[c] = part[c] = 0
        if ptr[g] == ptr[g + 1]:
            continue
        if is_max:
            for c in range(channels):
                pooled[c] = x[ptr[g], c]
            for i in range(ptr[g], ptr[g + 1]):
                row, count = x[i], real(weight[i])
                for c in range(channels):
                    value, best, ties = row[c], pooled[c], part[c]
                    ties = ties + count if value == best else ties
                    part[c] = count if value > best else ties
                    pooled[c] = value if value > best else best
            for c in range(channels):
                part[c] = real(1) / part[c]
        else:
            nodes = real(0)
            for i in range(ptr[g], ptr[g + 1]):
                row, count = x[i], real(weight[i])
                nodes += count
                for c in range(channels):
                    pooled[c] += count * row[c]
            factor = real(1) / nodes if is_mean else real(1)
            for c in range(channels):
                pooled[c] *= factor
                part[c] = factor


@kernel
def pool_backward(
    grad: Array, x: Array, out: Array, graph: Array, weight: Array, is_max: bool, grad_x: Array
) -> None:
    rows, channels = x.shape
    real = x.dtype.type
    for i in range(rows):
        g, count = np.uint64(graph[i]), real(weight[i])
        if count == 0:
            for c in range(channels):
                grad_x[i, c] = 0
        elif is_max:
            for c in range(channels):
                value = count * grad[g, c]
                grad_x[i, c] = value if x[i, c] == out[g, c] else real(0)
        else:
            for c in range(channels):
                grad_x[i, c] = count * grad[g, c]
