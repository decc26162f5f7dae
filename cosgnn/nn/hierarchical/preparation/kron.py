"""Halves a graph by the sign of its Laplacian's top eigenvector, and Kron-reduces it."""

from itertools import pairwise

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from cosgnn.jit import kernel
from cosgnn.nn.hierarchical.preparation.ranking import reorder

STRONGEST = 16
"""Kron reduction fills a graph in, so an edge stays only if it is among this many at one end."""
LANCZOS_STEPS = 64

# Keeps a product of tiny weights from vanishing, which could cut a node off from all that stay.
_LEAST = 1e-100

Array = np.ndarray


def reduce_graph(adjacency: csr_array) -> tuple[Array, Array, csr_array]:
    """Reduce each component alone.

    Returns:
        The nodes that stay; for every node, the one of those that it is pooled into; and the
        weighted graph on them.
    """
    component = connected_components(adjacency, directed=False)[1]
    order = np.argsort(component, kind="stable")
    adjacency = reorder(adjacency, order)
    ptr, far = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64)
    keep, heir = np.ones(len(order), bool), np.zeros(len(order), np.int64)
    targets, strengths = np.zeros((len(order), STRONGEST), int), np.zeros((len(order), STRONGEST))
    for first, last in pairwise([0, *np.bincount(component).cumsum().tolist()]):
        if last - first > 1:
            rows, edges = slice(first, last), slice(ptr[first], ptr[last])
            part = (ptr[first : last + 1] - ptr[first], far[edges] - first, adjacency.data[edges])
            keep[rows] = _top_eigenvector(*part) >= 0
            dense = np.zeros((last - first, last - first))
            _eliminate(*part, keep[rows], dense, heir[rows], targets[rows], strengths[rows])
            targets[rows] += first
        heir[first:last] += first
    source, slot = strengths.nonzero()
    strongest = csr_array(
        (strengths[source, slot], (source, targets[source, slot])), adjacency.shape
    )
    kept = np.flatnonzero(keep)
    return order[kept], order[heir][order.argsort()], reorder(strongest.maximum(strongest.T), kept)


def _top_eigenvector(ptr: Array, far: Array, weight: Array) -> Array:
    """Of a connected graph's Laplacian, with its largest entry positive, which keeps the hubs.

    ARPACK would restart from random vectors, and cost far more on small graphs.
    """
    size = len(ptr) - 1
    basis = np.zeros((min(size, LANCZOS_STEPS) + 1, size))
    basis[0] = np.sin(np.arange(1.0, size + 1) ** 2)
    diagonal, beside = np.zeros((2, len(basis)))
    steps = _lanczos(ptr, far, weight, basis, diagonal, beside)
    top = eigh_tridiagonal(
        diagonal[:steps], beside[1:steps], select="i", select_range=(steps - 1, steps - 1)
    )[1]
    vector = (top * basis[:steps]).sum(axis=0)
    return vector * np.sign(vector[np.abs(vector).argmax()])


@kernel
def _lanczos(
    ptr: Array, far: Array, weight: Array, basis: Array, diagonal: Array, beside: Array
) -> int:
    """Extend basis[0] to an orthonormal Krylov basis, and return its length."""
    limit, size = len(basis) - 1, basis.shape[1]
    for step in range(limit):
        norm = 0.0
        for i in range(size):
            norm += basis[step, i] ** 2
        beside[step] = norm**0.5
        if step and beside[step] < 1e-7 * diagonal[0]:
            return step
        for i in range(size):
            basis[step, i] /= beside[step]
        for i in range(size):
            for edge in range(ptr[i], ptr[i + 1]):
                basis[step + 1, i] += weight[edge] * (basis[step, i] - basis[step, far[edge]])
        for earlier in range(step, -1, -1):
            overlap = 0.0
            for i in range(size):
                overlap += basis[step + 1, i] * basis[earlier, i]
            for i in range(size):
                basis[step + 1, i] -= overlap * basis[earlier, i]
            if earlier == step:
                diagonal[step] = overlap
    return limit


@kernel
def _eliminate(
    ptr: Array,
    far: Array,
    weight: Array,
    keep: Array,
    dense: Array,
    heir: Array,
    targets: Array,
    strengths: Array,
) -> None:
    """Take the Laplacian's Schur complement, and list each kept node's strongest edges in it.

    Removing a node joins its neighbours by w_i w_j / sum(w). Those of least degree go first.
    A node's heir is its strongest neighbour at that time, one that stays if there is any.
    """
    size = len(keep)
    degree, around = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for i in range(size):
        degree[i], heir[i] = ptr[i + 1] - ptr[i], i
        for edge in range(ptr[i], ptr[i + 1]):
            dense[i, far[edge]] = weight[edge]
    while True:
        node = -1
        for i in range(size):
            if not keep[i] and degree[i] >= 0 and (node < 0 or degree[i] < degree[node]):
                node = i
        if node < 0:
            break
        degree[node], count, total = -1, 0, 0.0
        for i in range(size):
            if dense[node, i] > 0 and degree[i] >= 0:
                around[count] = i
                count += 1
                total += dense[node, i]
                best = heir[node]
                if (keep[i], dense[node, i]) > (keep[best], dense[node, best]):
                    heir[node] = i
        for a in range(count):
            i = around[a]
            share, added = dense[node, i] / total, -1
            for b in range(count):
                j = around[b]
                if j != i:
                    added += dense[i, j] == 0
                    dense[i, j] += share * dense[node, j] + _LEAST
            degree[i] = max(degree[i] + added, 0)
    for i in range(size):
        while not keep[heir[i]]:
            heir[i] = heir[heir[i]]
        for j in range(size if keep[i] else 0):
            if keep[j] and dense[i, j] > strengths[i, -1]:
                slot = strengths.shape[1] - 1
                while slot and strengths[i, slot - 1] < dense[i, j]:
                    strengths[i, slot] = strengths[i, slot - 1]
                    targets[i, slot] = targets[i, slot - 1]
                    slot -= 1
                strengths[i, slot], targets[i, slot] = dense[i, j], j
