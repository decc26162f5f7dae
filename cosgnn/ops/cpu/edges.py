import numpy as np

from cosgnn.ops.cpu.compile import Array, kernel


@kernel
def gather(
    near: Array,
    far: Array,
    from_near: Array | None,
    from_far: Array | None,
    own: Array | None,
    factor: Array | None,
    floor: float,
    out: Array,
) -> None:
    edges, channels = out.shape
    real = out.dtype.type
    for e in range(edges):
        i, j = np.uint64(near[e]), np.uint64(far[e])
        scale = real(1) if factor is None else real(factor[e])
        for c in range(channels):
            value = real(0)
            if from_near is not None:
                value += from_near[i, c]
            if from_far is not None:
                value += from_far[j, c]
            if own is not None:
                value += own[e, c]
            out[e, c] = scale * (real(floor) if value <= real(floor) else value)


@kernel
def edge_sum(
    values: Array, ptr: Array, order: Array | None, count: Array | None, out: Array
) -> None:
    rows, channels = out.shape
    real = out.dtype.type
    for i in range(rows):
        for c in range(channels):
            out[i, c] = 0
        for e in range(np.uint64(ptr[i]), np.uint64(ptr[i + 1])):
            source = e if order is None else np.uint64(order[e])
            times = real(1) if count is None else real(count[e])
            for c in range(channels):
                out[i, c] += times * values[source, c]


@kernel
def edge_statistics(
    values: Array, ptr: Array, count: Array, epsilon: float, out: Array, ties: Array
) -> None:
    # Each loop writes to one place, or the compiler could not turn it into vector code.
    real, width = out.dtype.type, np.uint64(values.shape[1])
    least, most, spread = width, width + width, width + width + width
    for i in range(len(out)):
        first, last, degree = np.uint64(ptr[i]), np.uint64(ptr[i + 1]), real(0)
        for c in range(out.shape[1]):
            out[i, c] = 0
        for c in range(ties.shape[1]):
            ties[i, c] = 0
        for e in range(first, last):
            times, is_first = real(count[e]), e == first
            degree += times
            for c in range(width):
                out[i, c] += times * values[e, c]
            for c in range(width):
                value, best = values[e, c], out[i, least + c]
                out[i, least + c] = value if is_first | (value < best) else best
            for c in range(width):
                value, best = values[e, c], out[i, most + c]
                out[i, most + c] = value if is_first | (value > best) else best
        share = real(1) / max(degree, real(1))
        for c in range(width):
            out[i, c] *= share
        for e in range(first, last):
            times = real(count[e])
            for c in range(width):
                step = values[e, c] - out[i, c]
                out[i, spread + c] += times * step * step
            for c in range(width):
                ties[i, c] += times * real(values[e, c] == out[i, least + c])
            for c in range(width):
                ties[i, width + c] += times * real(values[e, c] == out[i, most + c])
        for c in range(width):
            out[i, spread + c] = np.sqrt(share * out[i, spread + c] + real(epsilon))


@kernel
def edge_statistics_backward(
    grad: Array,
    values: Array,
    near: Array,
    count: Array,
    degree: Array,
    out: Array,
    ties: Array,
    grad_values: Array,
) -> None:
    real, width = out.dtype.type, np.uint64(values.shape[1])
    least, most, spread = width, width + width, width + width + width
    for e in range(len(values)):
        i, times = np.uint64(near[e]), real(count[e])
        share = times / max(real(degree[i]), real(1))
        for c in range(width):
            slope = (values[e, c] - out[i, c]) / out[i, spread + c]
            grad_values[e, c] = share * (grad[i, c] + slope * grad[i, spread + c])
        for extreme in (least, most):
            for c in range(width):
                part = grad[i, extreme + c] / max(ties[i, extreme - width + c], real(1))
                grad_values[e, c] += times * real(values[e, c] == out[i, extreme + c]) * part
