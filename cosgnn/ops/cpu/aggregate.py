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
    rows, channels = x.shape
    half = channels // 2
    real = x.dtype.type
    for i in range(rows):
        receive = real(1) if after is None else real(after[i])
        own = receive if before is None else receive * real(before[i])
        loop = own if self_loops else real(0)
        row, total = x[i], out[i]
        if cross_streams:
            first, second, second_total = row[:half], row[half:], total[half:]
            for c in range(half):
                total[c] = loop * first[c] + own * second[c]
                second_total[c] = loop * second[c] + own * first[c]
        else:
            for c in range(channels):
                total[c] = loop * row[c]
        for e in range(start[i], stop[i]):
            j = i + offset[e]
            factor = receive * real(weight[e])
            if before is not None:
                factor *= real(before[j])
            neighbour = x[j]
            for c in range(channels):
                total[c] += factor * neighbour[c]
