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
from cosgnn.jit import jit
from cosgnn.structure.adjacency import Indices, slice_graphs

MAX_WORK = 10**11
"""The limit on one graph's nodes times the sum of its nodes and directed edges."""

_SOURCES = 32
"""Walks that are followed side by side."""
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
        scale = 1 / np.sqrt(np.maximum(part.degrees, 1))
        states = np.empty((2, int(part.sizes.max()), _SOURCES))
        arrays = part.node_ptr.astype(np.int64), part.edge_ptr, part.neighbours
        _walk(*arrays, scale, *(sources - origin), *states, np.empty((2, _SOURCES)), out[origin:])

    with ThreadPoolExecutor(threads or usable_cores()) as pool:
        list(pool.map(run, pairwise([*cuts, graphs.num_nodes])))
    return out


@jit(error_model="numpy")
def _walk(
    node_ptr: NDArray[np.int64],
    edge_ptr: Indices,
    neighbours: Indices,
    scale: NDArray[np.float64],
    start: int,
    stop: int,
    now: NDArray[np.float64],
    then: NDArray[np.float64],
    sums: NDArray[np.float64],
    out: NDArray[np.float32],
) -> None:
    """Fill the rows start:stop. Double precision lets symmetric nodes round to equal values."""
    steps, lanes = out.shape[1], now.shape[1]
    for g in range(len(node_ptr) - 1):
        first, last = node_ptr[g], node_ptr[g + 1]
        for source in range(max(first, start), min(last, stop), lanes):
            count = min(lanes, last - source, stop - source)
            for v in range(last - first):
                for s in range(lanes):
                    now[v, s] = v + first == source + s
            for step in range(0, steps, 2):
                for s in range(lanes):
                    sums[0, s] = sums[1, s] = 0
                for v in range(last - first):
                    for s in range(lanes):
                        then[v, s] = 0
                    for e in range(edge_ptr[first + v], edge_ptr[first + v + 1]):
                        u = np.uint64(neighbours[e] - first)
                        entry = scale[first + v] * scale[neighbours[e]]
                        for s in range(lanes):
                            then[v, s] += entry * now[u, s]
                    for s in range(lanes):
                        sums[0, s] += now[v, s] * then[v, s]
                    for s in range(lanes):
                        sums[1, s] += then[v, s] * then[v, s]
                for column in range(step, min(step + 2, steps)):
                    for s in range(count):
                        out[source + s, column] = sums[column - step, s]
                now, then = then, now
