"""Kernels over balls: the subgraphs induced by the nodes within some hops of a root."""

import numpy as np

from cosgnn.jit import jit

Array = np.ndarray


@jit()
def _grow(
    edge_ptr: Array, neighbours: Array, root: int, hops: int, ball: Array, distance: Array
) -> int:
    """Fill `ball` breadth first and return its size. `distance` is -1 outside, before and after."""
    ball[0], distance[root] = root, 0
    size, done = 1, 0
    while done < size and distance[ball[done]] < hops:
        v = ball[done]
        done += 1
        for e in range(edge_ptr[v], edge_ptr[v + 1]):
            u = neighbours[e]
            if distance[u] < 0:
                ball[size], distance[u] = u, distance[v] + 1
                size += 1
    return size


@jit()
def measure(edge_ptr: Array, neighbours: Array, roots: Array, hops: int, out: Array) -> None:
    """Fill `out` [2, roots] with each ball's nodes and directed edges."""
    ball, distance = np.empty(len(edge_ptr), np.int64), np.full(len(edge_ptr), -1, np.int64)
    for index in range(len(roots)):
        size, edges = _grow(edge_ptr, neighbours, roots[index], hops, ball, distance), 0
        for i in range(size):
            for e in range(edge_ptr[ball[i]], edge_ptr[ball[i] + 1]):
                edges += distance[neighbours[e]] >= 0
        for i in range(size):
            distance[ball[i]] = -1
        out[0, index], out[1, index] = size, edges


@jit()
def extract(
    edge_ptr: Array,
    neighbours: Array,
    hops: int,
    first_root: int,
    ball_ptr: Array,
    largest: int,
    node: Array,
    marks: Array,
    row_edge_ptr: Array,
    row_neighbours: Array,
) -> None:
    """Write the balls of consecutive roots, each at its place in `ball_ptr`, in node order.

    A row's `marks` are its distance from the root, whether it has several neighbours nearer to the
    root, and its resistance distance. `row_edge_ptr` must be filled up to the first ball's start.
    """
    ball, distance = np.empty(largest, np.int64), np.full(len(edge_ptr), -1, np.int64)
    row = np.empty(len(edge_ptr), np.int64)
    visit, linked = np.empty(largest, np.int64), np.empty(largest, np.int64)
    scratch, factors = np.empty(largest * largest), np.empty(largest)
    for index in range(len(ball_ptr) - 1):
        first = ball_ptr[index]
        size = _grow(edge_ptr, neighbours, first_root + index, hops, ball, distance)
        for i in range(size):  # Insertion sort: a ball is mostly in order already.
            j = i
            while j > 0 and ball[visit[j - 1]] > ball[i]:
                visit[j] = visit[j - 1]
                j -= 1
            visit[j] = i
        for i in range(size):
            row[ball[visit[i]]] = i
        for i in range(size * size):
            scratch[i] = 0
        laplacian = scratch[: size * size].reshape(size, size)
        edge = row_edge_ptr[first]
        for i in range(size):
            v, nearer = ball[visit[i]], 0
            for e in range(edge_ptr[v], edge_ptr[v + 1]):
                u = neighbours[e]
                if distance[u] >= 0:
                    row_neighbours[edge] = first + row[u]
                    edge += 1
                    nearer += distance[u] < distance[v]
                    laplacian[visit[i], visit[row[u]]] = -1
                    laplacian[visit[i], visit[i]] += 1
            node[first + i], row_edge_ptr[first + i + 1] = v, edge
            marks[first + i, 0], marks[first + i, 1] = distance[v], nearer > 1
        _invert_grounded(laplacian, linked, factors)
        for i in range(size):
            marks[first + i, 2] = laplacian[visit[i], visit[i]] if visit[i] else 0
            distance[ball[i]] = -1


@jit(error_model="numpy")
def _invert_grounded(matrix: Array, linked: Array, factors: Array) -> None:
    """Put on the diagonal each node's resistance to node 0, from a connected graph's Laplacian.

    That is the diagonal of the inverse without row and column 0. Eliminating the farthest nodes
    first keeps the factor sparse, and Takahashi's recurrence then needs the inverse only where the
    factor has entries. The factor takes the lower triangle, the inverse the upper.
    """
    size = len(matrix)
    for k in range(size - 1, 0, -1):
        count = _row_entries(matrix, k, linked, factors)
        for a in range(count):
            entry = matrix[k, linked[a]]
            for b in range(a + 1):
                matrix[linked[a], linked[b]] -= entry * factors[b]
    for k in range(1, size):
        count = _row_entries(matrix, k, linked, factors)
        resistance = 1 / matrix[k, k]
        for a in range(count):
            entry = 0.0
            for b in range(a):
                entry -= factors[b] * matrix[linked[b], linked[a]]
            for b in range(a, count):
                entry -= factors[b] * matrix[linked[a], linked[b]]
            matrix[linked[a], k] = entry
            resistance -= factors[a] * entry
        matrix[k, k] = resistance


@jit(error_model="numpy")
def _row_entries(matrix: Array, k: int, linked: Array, factors: Array) -> int:
    """List the entries between column 0 and the diagonal, divided by the diagonal's."""
    count = 0
    for j in range(1, k):
        if matrix[k, j] != 0:
            linked[count], factors[count] = j, matrix[k, j] / matrix[k, k]
            count += 1
    return count
