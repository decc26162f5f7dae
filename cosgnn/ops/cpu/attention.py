import math

import numba
import numpy as np

from cosgnn.ops.cpu.compile import Array, kernel


@numba.njit(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _dot(a: Array, i: int, b: Array, j: int, h: int) -> float:
    """Of a[i, h] and b[j, h]. It becomes vector code only if its sum may be reordered."""
    total = a.dtype.type(0)
    for c in range(a.shape[2]):
        total += a[i, h, c] * b[j, h, c]
    return total


@kernel
def attend(
    x: Array,
    scores: Array,
    start: Array,
    stop: Array,
    offset: Array,
    weight: Array,
    negative_slope: float,
    out: Array,
    log_total: Array,
) -> None:
    rows, heads, channels = x.shape
    real = x.dtype.type
    slope = real(negative_slope)
    for i in range(rows):
        for h in range(heads):
            receive, strongest = scores[i, h, 0], scores[i, h, 1]
            edges = np.uint64(start[i]), np.uint64(stop[i])
            for e in range(*edges):
                strongest = max(strongest, scores[np.uint64(i + offset[e]), h, 1])
            peak, own = receive + strongest, receive + scores[i, h, 1]
            peak = max(peak, slope * peak)
            total = real(math.exp(max(own, slope * own) - peak))
            for c in range(channels):
                out[i, h, c] = total * x[i, h, c]
            for e in range(*edges):
                j = np.uint64(i + offset[e])
                score = receive + scores[j, h, 1]
                mass = real(weight[e]) * real(math.exp(max(score, slope * score) - peak))
                total += mass
                for c in range(channels):
                    out[i, h, c] += mass * x[j, h, c]
            reciprocal = real(1) / total
            for c in range(channels):
                out[i, h, c] *= reciprocal
            log_total[i, h] = peak + math.log(total)


@kernel
def attend_backward(
    grad: Array,
    x: Array,
    scores: Array,
    log_total: Array,
    baseline: Array,
    start: Array,
    stop: Array,
    offset: Array,
    weight: Array,
    reverse_weight: Array,
    negative_slope: float,
    grad_x: Array,
    grad_scores: Array,
) -> None:
    rows, heads, channels = x.shape
    real = x.dtype.type
    slope = real(negative_slope)
    grad_x[:] = 0
    grad_scores[:] = 0
    # One thread can add to the sender's row directly, so the reverse weights are not needed.
    for i in range(rows):
        for e in range(start[i] - 1, stop[i]):
            # The step before the first edge is the row's own turn.
            far, count = (i, real(1)) if e < start[i] else (i + offset[e], real(weight[e]))
            j = np.uint64(far)
            for h in range(heads):
                score = scores[i, h, 0] + scores[j, h, 1]
                gain = real(1) if score > 0 else slope
                attention = count * real(math.exp(gain * score - log_total[i, h]))
                grad_score = gain * attention * (_dot(grad, i, x, j, h) - baseline[i, h])
                grad_scores[i, h, 0] += grad_score
                grad_scores[j, h, 1] += grad_score
                for c in range(channels):
                    grad_x[j, h, c] += attention * grad[i, h, c]
