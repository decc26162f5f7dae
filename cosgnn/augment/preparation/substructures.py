"""How many cycles and cliques of each size a node lies in."""

import numpy as np

from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.jit import jit

Array = np.ndarray

STEPS_PER_EDGE, FEWEST_STEPS = 50_000, 100_000_000
"""What the search of one graph may take, for each directed edge and at least."""


def count_cliques(graphs: Graphs, largest: int) -> Array:
    """[nodes, largest - 2], for sizes from 3; all cliques, not only maximal ones."""
    return _cached_counts(graphs, "cliques", largest)


def count_cycles(graphs: Graphs, longest: int, *, induced: bool) -> Array:
    """[nodes, longest - 2], for lengths from 3; with `induced`, only cycles without a chord."""
    return _cached_counts(graphs, "induced cycles" if induced else "cycles", longest)


def _cached_counts(graphs: Graphs, pattern: str, size: int) -> Array:
    def build() -> Arrays:
        counts = np.zeros((graphs.num_nodes, size - 2), np.int64)
        degree = np.diff(graphs.edge_ptr)
        # A cycle is found from its node of highest degree, so that no search crosses a hub.
        rank = (degree << 32) + np.arange(graphs.num_nodes)
        near = np.repeat(np.arange(graphs.num_nodes), degree)
        # A clique's search only ever climbs, along the short lists of higher neighbours.
        kept = rank[graphs.neighbours] > (rank[near] if pattern == "cliques" else -1)
        adjacency = np.append(0, kept.cumsum())[graphs.edge_ptr], graphs.neighbours[kept]
        marks = np.zeros((3, graphs.num_nodes), np.int64)
        for graph in range(graphs.num_graphs):
            first, end = graphs.node_ptr[graph : graph + 2]
            edges = graphs.edge_ptr[end] - graphs.edge_ptr[first]
            budget = max(STEPS_PER_EDGE * int(edges), FEWEST_STEPS)
            if pattern == "cliques":
                done = _cliques(*adjacency, first, end, budget, marks[0], counts)
            else:
                induced = pattern != "cycles"
                done = _cycles(*adjacency, rank, first, end, budget, induced, *marks, counts)
            if not done:
                option = "max_clique" if pattern == "cliques" else "max_cycle"
                raise InputError(
                    f"Graph {graph} (counting from 0; {end - first:,} nodes, {edges // 2:,} edges) "
                    f"has too many {pattern} of up to {size} nodes to count. Lower {option}."
                )
        return {"counts": counts}

    key = content_hash(graphs.edge_ptr, graphs.neighbours, pattern, str(size))
    return cached_arrays("substructures-1", key, build)["counts"]


@jit()
def _cliques(
    edge_ptr: Array, higher: Array, first: int, end: int, budget: int, level: Array, counts: Array
) -> bool:
    """Depth first. A node's `level` is how many of the clique's first nodes it neighbours."""
    largest = counts.shape[1] + 2
    clique, cursor = np.empty(largest, np.int64), np.empty(largest, np.int64)
    for start in range(first, end):
        size, v = 0, start
        while v >= 0 or size:
            if v >= 0:
                for e in range(edge_ptr[v], edge_ptr[v + 1]):
                    level[higher[e]] += level[higher[e]] == size
                clique[size], cursor[size] = v, edge_ptr[v]
                size += 1
            tip, v, found = clique[size - 1], -1, 0
            while v < 0 and cursor[size - 1] < edge_ptr[tip + 1]:
                u = higher[cursor[size - 1]]
                cursor[size - 1] += 1
                if level[u] == size:
                    if size >= 2:
                        counts[u, size - 2] += 1
                        found += 1
                    if size + 1 < largest:
                        v = u
            if found:
                for i in range(size):
                    counts[clique[i], size - 2] += found
            if v < 0:
                for e in range(edge_ptr[tip], edge_ptr[tip + 1]):
                    level[higher[e]] -= level[higher[e]] == size
                size -= 1
                budget -= 1 + edge_ptr[tip + 1] - edge_ptr[tip]
                if budget < 0:
                    return False
    return True


@jit()
def _cycles(
    edge_ptr: Array,
    neighbours: Array,
    rank: Array,
    first: int,
    end: int,
    budget: int,
    induced: bool,
    distance: Array,
    blocked: Array,
    queue: Array,
    counts: Array,
) -> bool:
    """Extend paths from each start through nodes of lower rank, while they can still return.

    `distance` from the start is 0 for nodes that no cycle can use. `blocked` counts the path's
    nodes, the start aside, that are a node or, for induced cycles, its neighbours.
    """
    longest = counts.shape[1] + 2
    path, cursor = np.empty(longest, np.int64), np.empty(longest, np.int64)
    for start in range(first, end):
        queue[0], reached, done = start, 1, 0
        while done < reached and distance[queue[done]] < longest // 2:
            v = queue[done]
            done += 1
            for e in range(edge_ptr[v], edge_ptr[v + 1]):
                u = neighbours[e]
                if distance[u] == 0 and rank[u] < rank[start]:
                    queue[reached], distance[u] = u, distance[v] + 1
                    reached += 1

        path[0], cursor[0], size = start, edge_ptr[start], 1
        while size:
            tip = path[size - 1]
            if cursor[size - 1] == edge_ptr[tip + 1]:
                size -= 1
                if size:
                    _block(edge_ptr, neighbours, tip, -1, induced, blocked)
                budget -= edge_ptr[tip + 1] - edge_ptr[tip]
                if budget < 0:
                    return False
                continue
            u = neighbours[cursor[size - 1]]
            cursor[size - 1] += 1
            if distance[u] == 0 or size + distance[u] > longest:
                continue
            if blocked[u] > (1 if induced and size > 1 else 0):
                continue
            closes = size > 1 and distance[u] == 1
            if closes and path[1] < u:  # The other direction finds the same cycle.
                counts[u, size - 2] += 1
                for i in range(size):
                    counts[path[i], size - 2] += 1
            if size + 1 < longest and not (closes and induced):
                _block(edge_ptr, neighbours, u, 1, induced, blocked)
                path[size], cursor[size] = u, edge_ptr[u]
                size += 1
        for i in range(reached):
            distance[queue[i]] = 0
    return True


@jit()
def _block(
    edge_ptr: Array, neighbours: Array, v: int, change: int, induced: bool, blocked: Array
) -> None:
    blocked[v] += change
    if induced:
        for e in range(edge_ptr[v], edge_ptr[v + 1]):
            blocked[neighbours[e]] += change
