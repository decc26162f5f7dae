"""Colour refinement, continued by singling out nodes until no two have the same colour.

Colours are 64-bit hashes. Once all differ, they describe the graph in full, in any node order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.graphs import Graphs
from cosgnn.jit import helper, kernel

Words = NDArray[np.int64]

_STEPS_PER_CALL = 3_000


class OutOfSteps(Exception):
    pass


class SearchPath(NamedTuple):
    """One way of singling out nodes. Level 0 is plain colour refinement."""

    trace: Words
    """A hash of the colouring at each level."""
    options: Words
    """At each level, the number of nodes to pick from; 0 once all colours differ."""


class Refiner:
    """Refines the graphs of a set, starting from their features, within a number of steps."""

    def __init__(self, graphs: Graphs, steps: int) -> None:
        # Unsigned indices spare Numba a test for a negative index at every access.
        structure = (graphs.node_ptr, graphs.edge_ptr, graphs.neighbours)
        self._adjacency = [array.astype(np.uint32) for array in structure]
        self._node_colours = _hash_rows(graphs.node_labels, graphs.node_attributes)
        self._edge_colours = _hash_rows(graphs.edge_labels, graphs.edge_attributes)
        if self._edge_colours.any():  # An edge may have other features in the other direction.
            reverse = np.argsort(graphs.neighbours, kind="stable")
            self._edge_colours += _mix.py_func(self._edge_colours[reverse])
        largest = int(np.diff(graphs.node_ptr).max(initial=0))
        self._colours, self._fresh, self._trace, self._options = np.zeros(
            (4, largest + 1), np.int64
        )
        self._table = np.zeros((2, 4 * largest + 4), np.int64)
        self._steps = np.array([steps])

    def hashes(self, graphs: Words, levels: int, picks: Any = ()) -> Words:
        """Each graph's hash after up to `levels` levels; fewer values if the steps run out.

        Args:
            picks: Which node to single out at the first levels; later, the first is taken.
        """
        self._steps -= _STEPS_PER_CALL
        hashes = np.zeros(len(graphs), np.int64)
        done = _refine(
            *self._adjacency, self._node_colours, self._edge_colours, graphs, levels,
            np.array(picks, np.int64), self._colours, self._fresh, *self._table, self._trace,
            self._options, self._steps, hashes,
        )  # fmt: skip
        return hashes[:done]

    def search_path(self, graph: int, levels: int, picks: Any = ()) -> SearchPath:
        """Refine one graph, and return what happened at each level."""
        if not len(self.hashes(np.array([graph]), levels, picks)):
            raise OutOfSteps
        length = min(levels, int(self._options.argmin()) + 1)
        return SearchPath(self._trace[:length].copy(), self._options[:length].copy())


def _hash_rows(labels: NDArray[np.int64], attributes: NDArray[np.float32]) -> Words:
    hashes = np.zeros(len(labels), np.int64)
    # Adding zero turns -0.0 into 0.0.
    for column in (*labels.T, *(attributes + np.float32(0)).view(np.int32).T):
        hashes = _mix.py_func(hashes + column)
    return hashes


@helper
def _mix(value: Any) -> Any:
    value = (value + 0x2545F4914F6CDD1D) * 0x5851F42D4C957F2D
    value = (value ^ (value >> 32 & 0xFFFFFFFF)) * 0x14057B7EF767814F
    return value ^ (value >> 29 & 0x7FFFFFFFF)


@helper
def _count_colours(colours: Words, size: int, keys: Words, counts: Words) -> tuple[int, int, int]:
    """The number of colours, the commonest one (the lowest of equals) and its number of nodes."""
    slots = 2
    while slots < 2 * size:
        slots *= 2
    for slot in range(slots):
        counts[slot] = 0
    distinct = commonest = most = 0
    for node in range(size):
        colour = colours[node]
        slot = colour & (slots - 1)
        while counts[slot] and keys[slot] != colour:
            slot = (slot + 1) & (slots - 1)
        distinct += counts[slot] == 0
        keys[slot] = colour
        counts[slot] += 1
        if counts[slot] > most or (counts[slot] == most and colour < commonest):
            commonest, most = colour, counts[slot]
    return distinct, commonest, most


@kernel
def _refine(
    node_ptr: NDArray[np.uint32],
    edge_ptr: NDArray[np.uint32],
    neighbours: NDArray[np.uint32],
    node_colours: Words,
    edge_colours: Words,
    graphs: Words,
    levels: int,
    picks: Words,
    colours: Words,
    fresh: Words,
    keys: Words,
    counts: Words,
    trace: Words,
    options: Words,
    steps: Words,
    hashes: Words,
) -> int:
    """Return how many graphs were finished. `trace` and `options` are those of the last."""
    for index in range(len(graphs)):
        first = np.int64(node_ptr[graphs[index]])
        size = node_ptr[graphs[index] + 1] - first
        for node in range(size):
            colours[node] = node_colours[first + node]
        known = chosen = most = 0
        for level in range(levels):
            start = known
            while True:
                steps[0] -= 4 * size + edge_ptr[first + size] - edge_ptr[first]
                if steps[0] < 0:
                    return index
                total = 0
                for node in range(size):
                    colour = _mix(colours[node] + 1) * 3
                    for edge in range(edge_ptr[first + node], edge_ptr[first + node + 1]):
                        colour += _mix(colours[neighbours[edge] - first] ^ edge_colours[edge])
                    fresh[node] = _mix(colour)
                    total += fresh[node]
                distinct, commonest, count = _count_colours(fresh, size, keys, counts)
                if level and known == start and distinct == known and most > 2:
                    # Singling out one node told no others apart, so the rest of its colour are
                    # interchangeable twins, and any order of them will do.
                    for node in range(size):
                        if colours[node] == chosen:
                            distinct += 1
                            fresh[node] = _mix(fresh[node] + distinct)
                    distinct, known = distinct - 1, -1
                for node in range(size):
                    colours[node] = fresh[node]
                if distinct <= known:
                    break
                known = distinct

            chosen, most = commonest, count
            hashes[index] = trace[level] = _mix(hashes[index] + total)
            options[level] = most if most > 1 else 0
            if most <= 1:
                break
            skip = picks[level] if level < len(picks) else 0
            for node in range(size):
                if colours[node] == chosen:
                    colours[node] += skip == 0
                    skip -= 1
            known += 1
    return len(graphs)
