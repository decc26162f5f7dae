import numpy as np

from cosgnn.ops.cpu.compile import Array, kernel


@kernel
def locate(
    graph_ids: Array,
    ptr: Array,
    graph_start: Array,
    all_starts: Array,
    all_stops: Array,
    all_weights: Array,
    all_degrees: Array,
    rows: Array,
    graph: Array,
    start: Array,
    stop: Array,
    weight: Array,
    degree: Array,
) -> None:
    g, graphs = 0, len(graph_ids)
    for i in range(len(rows)):
        while g < graphs and ptr[g + 1] <= i:
            g += 1
        row = graph_start[graph_ids[g]] + i - ptr[g] if g < graphs else len(all_weights) - 1
        rows[i], graph[i], start[i], stop[i] = row, g, all_starts[row], all_stops[row]
        weight[i], degree[i] = all_weights[row], all_degrees[row]


@kernel
def encode(
    attributes: Array,
    mean: Array,
    scale: Array,
    labels: Array,
    vocabulary: Array,
    bounds: Array,
    out: Array,
) -> None:
    rows, columns = attributes.shape
    for i in range(rows):
        for c in range(out.shape[1]):
            out[i, c] = 0
        for c in range(columns):
            out[i, c] = (attributes[i, c] - mean[c]) * scale[c]
        for k in range(len(bounds) - 1):
            # A binary search whose branches do not depend on the label, so none is mispredicted.
            label, slot, left = labels[i, k], bounds[k], bounds[k + 1] - bounds[k]
            while left > 1:
                half = left >> 1
                slot += half * (vocabulary[np.uint64(slot + half)] <= label)
                left -= half
            if left and vocabulary[slot] == label:
                out[i, columns + slot] = 1
