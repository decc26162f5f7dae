import numpy as np

from cosgnn.ops.cpu.compile import Array, kernel


@kernel
def neighbour_sum(
    x: Array,
    start: Array,
    stop: Array,
    offset: Array,
    weight: Array,
    before: Array | None,
    after: Array | None,
    self_loops: bool,
    cross_streams: bool,
    out: Array,
) -> None:
    # Unsigned indices and no row views: checking signs and counting references cost as much as
    # the arithmetic.
    rows, channels = x.shape
    real, half = x.dtype.type, np.uint64(channels // 2)
    for i in range(rows):
        receive = real(1) if after is None else real(after[i])
        own = receive if before is None else receive * real(before[i])
        loop = own if self_loops else real(0)
        if cross_streams:
            for c in range(half):
                first, second = x[i, c], x[i, half + c]
                out[i, c] = loop * first + own * second
                out[i, half + c] = loop * second + own * first
        else:
            for c in range(channels):
                out[i, c] = loop * x[i, c]
        # Two edges at a time, which halves the loads and stores of the sum.
        for e in range(start[i], stop[i], 2):
            one, other = np.uint64(e), np.uint64(min(e + 1, stop[i] - 1))
            j, k = np.uint64(i + offset[one]), np.uint64(i + offset[other])
            a = receive * real(weight[one])
            b = receive * real(weight[other]) if other > one else real(0)
            if before is not None:
                a, b = a * real(before[j]), b * real(before[k])
            for c in range(channels):
                out[i, c] = out[i, c] + a * x[j, c] + b * x[k, c]
