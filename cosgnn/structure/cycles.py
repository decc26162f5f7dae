"""Triangles and squares, and the two clustering coefficients that follow from them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.jit import kernel
from cosgnn.structure.adjacency import Flag, GraphSlice, Indices, Words, scratch, wide_words
from cosgnn.structure.intrinsics import WIDE_BITS, both, count_wide, is_set, load_wide


class Cycles(NamedTuple):
    support: Indices
    """For each directed edge, the number of triangles on it."""
    triangles: NDArray[np.float64]
    clustering: NDArray[np.float64]
    square_clustering: NDArray[np.float64]


def count_cycles(adjacency: GraphSlice, stop: Flag) -> Cycles:
    """Count by walking two-edge paths in sparse graphs, and by bit matrices in dense ones."""
    nodes = len(adjacency.edge_ptr) - 1
    dense = np.zeros(len(adjacency.node_ptr) - 1, np.bool_)
    support = np.zeros(len(adjacency.neighbours), np.uint32)
    twice_squares = np.zeros(nodes, np.int64)
    matrix_size = _mark_dense(adjacency.node_ptr, adjacency.edge_ptr, dense)
    _count_by_paths(*adjacency, dense, *scratch(3, nodes), support, twice_squares, stop)
    if matrix_size:
        _count_by_matrix(*adjacency, dense, wide_words(matrix_size), support, twice_squares, stop)
    cycles = Cycles(support, *np.zeros((3, nodes)))
    _coefficients(adjacency.edge_ptr, adjacency.neighbours, twice_squares, *cycles)
    return cycles


@kernel
def _mark_dense(node_ptr: Indices, edge_ptr: Indices, dense: NDArray[np.bool_]) -> int:
    """Choose the graphs to count by matrix; return the wide words that the largest needs."""
    largest = 0
    for graph in range(len(dense)):
        size = np.int64(node_ptr[graph + 1]) - node_ptr[graph]
        edges = float(edge_ptr[node_ptr[graph + 1]] - edge_ptr[node_ptr[graph]])
        matrix_size = size * ((size + WIDE_BITS - 1) // WIDE_BITS)
        # Each node meets the whole matrix, whereas there are about edges² / size paths in all.
        if float(size) * size * matrix_size < 2 * edges * edges:
            dense[graph] = True
            largest = max(largest, matrix_size)
    return largest


@kernel
def _count_by_paths(
    node_ptr: Indices,
    edge_ptr: Indices,
    neighbours: Indices,
    dense: NDArray[np.bool_],
    paths: Indices,
    counted_for: Indices,
    adjacent_to: Indices,
    support: Indices,
    twice_squares: Words,
    stop: Flag,
) -> None:
    """Find each cycle from its node of highest degree (Chiba and Nishizeki 1985).

    A hub's edges are then never scanned on behalf of its neighbours.
    """
    for graph in range(len(dense)):
        if dense[graph]:
            continue
        for top in range(node_ptr[graph], node_ptr[graph + 1]):
            degree = edge_ptr[top + 1] - edge_ptr[top]
            if degree < 2 or is_set(stop):
                continue
            stamp, repeats = top + 1, 0
            for edge in range(edge_ptr[top], edge_ptr[top + 1]):
                adjacent_to[neighbours[edge]] = stamp
            for edge in range(edge_ptr[top], edge_ptr[top + 1]):
                middle = neighbours[edge]
                if edge_ptr[middle + 1] - edge_ptr[middle] >= degree + (middle < top):
                    continue
                for onward in range(edge_ptr[middle], edge_ptr[middle + 1]):
                    far = neighbours[onward]
                    lower = edge_ptr[far + 1] - edge_ptr[far] < degree + (far < top)
                    paths[far] = paths[far] * (counted_for[far] == stamp) + lower
                    counted_for[far] = stamp
                    repeats |= (paths[far] > 1) | (lower & (adjacent_to[far] == stamp))
            if not repeats:
                continue

            # paths[far] is the number of ways to it through lower nodes; any two make a square.
            for edge in range(edge_ptr[top], edge_ptr[top + 1]):
                middle = neighbours[edge]
                if edge_ptr[middle + 1] - edge_ptr[middle] >= degree + (middle < top):
                    continue
                triangles = paths[middle] * (counted_for[middle] == stamp)
                squares = 0
                for onward in range(edge_ptr[middle], edge_ptr[middle + 1]):
                    far = neighbours[onward]
                    lower = paths[far] > 0
                    squares += paths[far] - lower
                    twice_squares[far] += paths[far] - lower
                    support[onward] += lower & (adjacent_to[far] == stamp)
                    support[onward] += triangles * (far == top)
                support[edge] += triangles
                twice_squares[top] += squares
                twice_squares[middle] += 2 * squares


@kernel
def _count_by_matrix(
    node_ptr: Indices,
    edge_ptr: Indices,
    neighbours: Indices,
    dense: NDArray[np.bool_],
    matrix: Words,
    support: Indices,
    twice_squares: Words,
    stop: Flag,
) -> None:
    """Count the common neighbours of every pair of nodes."""
    for graph in range(len(dense)):
        if not dense[graph]:
            continue
        first = node_ptr[graph] + 0
        size = node_ptr[graph + 1] - first
        width = (size + WIDE_BITS - 1) // WIDE_BITS
        for word in range(8 * width * size):
            matrix[word] = 0
        for row in range(size):
            for edge in range(edge_ptr[first + row], edge_ptr[first + row + 1]):
                column = neighbours[edge] - first
                matrix[8 * width * row + (column >> 6)] |= 1 << (column & 63)
        for row in range(size):
            if is_set(stop):
                return
            edge, total = edge_ptr[first + row] + 0, 0
            for other in range(size):
                common = 0
                for block in range(width):
                    mine = load_wide(matrix, width * row + block)
                    common += count_wide(both(mine, load_wide(matrix, width * other + block)))
                total += common * (common - 1) * (other != row)
                if matrix[8 * width * row + (other >> 6)] >> (other & 63) & 1:
                    support[edge] = common
                    edge += 1
            twice_squares[first + row] = total


@kernel
def _coefficients(
    edge_ptr: Indices,
    neighbours: Indices,
    twice_squares: Words,
    support: Indices,
    triangles: NDArray[np.float64],
    clustering: NDArray[np.float64],
    square_clustering: NDArray[np.float64],
) -> None:
    """Square clustering is that of Zhang et al. (2008), as in NetworkX."""
    for node in range(len(triangles)):
        degree = np.int64(edge_ptr[node + 1]) - edge_ptr[node]
        twice_triangles = onward = 0
        for edge in range(edge_ptr[node], edge_ptr[node + 1]):
            twice_triangles += support[edge]
            onward += np.int64(edge_ptr[neighbours[edge] + 1]) - edge_ptr[neighbours[edge]] - 1
        if twice_triangles:
            triangles[node] = twice_triangles >> 1
            clustering[node] = twice_triangles / (degree * (degree - 1))
        squares = twice_squares[node] >> 1
        if squares:
            square_clustering[node] = squares / (onward * (degree - 1) - twice_triangles - squares)
