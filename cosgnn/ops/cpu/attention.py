import math

import numba

from cosgnn.ops.cpu.compile import Array, kernel


@numba.njit(cache=True, fastmath={"reassoc", "contract"})
def _dot(a: Array, b: Array) -> float:
    total = a.dtype.type(0)
    for c in range(len(a)):
        total += a[c] * b[c]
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
            for e in range(start[i], stop[i]):
                strongest = max(strongest, scores[i + offset[e], h, 1])
            peak = max(receive + strongest, slope * (receive + strongest))
            total, mixed = real(0), out[i, h]
            for c in range(channels):
                mixed[c] = 0
            # The step before the first edge is the row's own turn.
            for e in range(start[i] - 1, stop[i]):
                j, count = (i, real(1)) if e < start[i] else (i + offset[e], real(weight[e]))
                score = receive + scores[j, h, 1]
                mass = count * real(math.exp(max(score, slope * score) - peak))
                total += mass
                neighbour = x[j, h]
                for c in range(channels):
                    mixed[c] += mass * neighbour[c]
            reciprocal = real(1) / total
            for c in range(channels):
                mixed[c] *= reciprocal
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
            j, count = (i, real(1)) if e < start[i] else (i + offset[e], real(weight[e]))
            for h in range(heads):
                score = scores[i, h, 0] + scores[j, h, 1]
                gain = real(1) if score > 0 else slope
                attention = count * real(math.exp(gain * score - log_total[i, h]))
                incoming, sender = grad[i, h], grad_x[j, h]
                grad_score = gain * attention * (_dot(incoming, x[j, h]) - baseline[i, h])
                grad_scores[i, h, 0] += grad_score
                grad_scores[j, h, 1] += grad_score
                for c in range(channels):
                    sender[c] += attention * incoming[c]
