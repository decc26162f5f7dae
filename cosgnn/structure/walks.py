"""Random-walk encodings (Dwivedi et al., 2022): how likely a walk is to be back at its start.

The walk's matrix has the same diagonal powers as the symmetric S = D^-1/2 A D^-1/2. So entry i of
power a + b is the product of S^a e_i and S^b e_i, and half of the steps give all of the columns.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cosgnn.cpus import usable_cores
from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.jit import kernel
from cosgnn.structure.adjacency import Words, slice_graphs, wide_words
from cosgnn.structure.intrinsics import (
    WIDE_WORDS,
    broadcast,
    empty_wide,
    load_wide,
    multiply_add,
    store_wide,
)

MAX_WORK = 10**11
"""The limit on one graph's nodes times the sum of its nodes and directed edges."""

_JOB_WORK = 10**7


def return_probabilities(graphs: Graphs, steps: int, threads: int | None = None) -> NDArray:
    """Return [nodes, steps], as float32. A node without edges gets zeros.

    Args:
        threads: By default, one for each core that this process may use.
    """
    nodes = np.diff(graphs.node_ptr)
    each = nodes + np.diff(graphs.edge_ptr[graphs.node_ptr])
    for graph in np.flatnonzero(nodes * each > MAX_WORK)[:1]:
        raise InputError(
            f"Graph {graph} (counting from 0; {nodes[graph]:,} nodes) is too large for random-walk "
            f"encodings: nodes times (nodes + 2 x edges) may be up to {MAX_WORK:,}. "
            "Set walk_steps: 0."
        )
    out = np.empty((graphs.num_nodes, steps), np.float32)
    # Jobs are ranges of starting nodes, so that a large graph is shared among the threads.
    work = np.cumsum(np.repeat(each, nodes))
    cuts = np.unique(work.searchsorted(np.arange(0, work[-1] if len(work) else 0, _JOB_WORK)))

    def run(sources: tuple[int, int]) -> None:
        first, last = graphs.node_ptr.searchsorted([sources[0], sources[1] - 1], "right") - 1
        part, origin = slice_graphs(graphs, first, last + 1), graphs.node_ptr[first]
        arrays = (array.astype(np.int64) for array in part)
        now, then, sums = (
            wide_words(n).view(np.float64) for n in (*[int(part.sizes.max())] * 2, steps + 1)
        )
        _walk(
            *arrays,
            1 / np.maximum(part.degrees, 1),
            *(sources - origin),
            now,
            then,
            sums,
            out[origin:],
        )

    with ThreadPoolExecutor(threads or usable_cores()) as pool:
        list(pool.map(run, pairwise([*cuts, graphs.num_nodes])))
    return out


@kernel
def _walk(
    node_ptr: Words,
    edge_ptr: Words,
    neighbours: Words,
    share: NDArray[np.float64],
    start: int,
    stop: int,
    now: NDArray[np.float64],
    then: NDArray[np.float64],
    sums: NDArray[np.float64],
    out: NDArray[np.float32],
) -> None:
    """Fill the rows start:stop, following as many walks at once as a wide word holds.

    `share` is 1 / degree. The states are D^-1/2 S^k e_i, so that a step is a mean over the
    neighbours. Double precision lets symmetric nodes round to equal values.
    """
    steps, zero, one = out.shape[1], empty_wide(), broadcast(1.0)
    for g in range(len(node_ptr) - 1):
        first, last = node_ptr[g], node_ptr[g + 1]
        for source in range(max(first, start), min(last, stop), WIDE_WORDS):
            count = min(WIDE_WORDS, last - source, stop - source)
            for v in range(last - first):
                store_wide(now, v, zero)
            for s in range(count):
                now[WIDE_WORDS * (source + s - first) + s] = np.sqrt(share[source + s])
            for step in range(0, steps, 2):
                odd = even = zero
                for v in range(np.uint64(first), np.uint64(last)):
                    total, row = zero, np.int64(v) - first
                    for e in range(np.uint64(edge_ptr[v]), np.uint64(edge_ptr[v + np.uint64(1)])):
                        total = multiply_add(load_wide(now, neighbours[e] - first), one, total)
                    mean = multiply_add(total, broadcast(share[v]), zero)
                    store_wide(then, row, mean)
                    odd = multiply_add(total, load_wide(now, row), odd)
                    even = multiply_add(total, mean, even)
                store_wide(sums, step, odd)
                store_wide(sums, step + 1, even)
                now, then = then, now
            for s in range(np.uint64(count)):
                for step in range(np.uint64(steps)):
                    out[np.uint64(source) + s, step] = sums[np.uint64(WIDE_WORDS) * step + s]
