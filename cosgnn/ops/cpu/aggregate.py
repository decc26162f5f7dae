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
        for e in range(np.uint64(start[i]), np.uint64(stop[i])):
            j = np.uint64(i + offset[e])
            factor = receive * real(weight[e])
            if before is not None:
                factor *= real(before[j])
            for c in range(channels):
                out[i, c] += factor * x[j, c]
