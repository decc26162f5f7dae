"""Small generated data sets, so that everything can be tried offline.

In each, the class is a property of the structure. Graph size and edge count are drawn alike for
all classes, node labels are noise, and one graph in twenty has a random class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, pairwise
from random import Random

import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.data.packing import pack_graphs

NUM_GRAPHS = 150
LABEL_NOISE = 0.05

Edges = list[tuple[int, int]]


def _below(random: Random, limit: int) -> int:
    # random() is the one method whose sequence Python promises to keep across versions.
    return int(random.random() * limit)


def _ring(length: int) -> Edges:
    return [*pairwise(range(length)), (length - 1, 0)]


def _tree_with(random: Random, size: int, parts: list[Edges], cycles: int) -> Edges:
    """Hang the parts and single nodes on one another, then add edges up to `cycles` cycles."""
    edges: Edges = []
    placed = 0
    for part in parts:
        edges += [(placed + u, placed + v) for u, v in part]
        if placed:
            edges.append((_below(random, placed), placed))
        placed += max(map(max, part)) + 1
    edges += [(_below(random, node), node) for node in range(placed, size)]
    distinct = {(min(edge), max(edge)) for edge in edges}
    while len(distinct) < size - 1 + cycles:
        u, v = sorted((_below(random, size), _below(random, size)))
        if u != v:
            distinct.add((u, v))
    return sorted(distinct)


def _cycles(random: Random, label: int, size: int) -> Edges:
    """Three rings in a tree: of 3 or 4 nodes, or of 5 or 6."""
    rings = [_ring(3 + 2 * label + _below(random, 2)) for _ in range(3)]
    return _tree_with(random, size, rings, cycles=3 + _below(random, 2))


def _motifs(random: Random, label: int, size: int) -> Edges:
    """Two copies of a motif in a tree, with a few stray edges."""
    motif = (
        list(combinations(range(4), 2)),
        [*_ring(6), (0, 3)],
        [*_ring(5), (0, 2)],
    )[label]
    return _tree_with(random, size, [motif, motif], cycles=6 + _below(random, 2))


def _communities(random: Random, label: int, size: int) -> Edges:
    """Four communities or two; most edges fall inside one."""
    count = (4, 2)[label]
    edges: set[tuple[int, int]] = set()
    while len(edges) < 2 * size:
        u, v = sorted((_below(random, size), _below(random, size)))
        if u != v and (u % count == v % count or random.random() < 0.04):
            edges.add((u, v))
    return sorted(edges)


@dataclass(frozen=True)
class _Recipe:
    classes: tuple[str, ...]
    edges: Callable[[Random, int, int], Edges]
    node_labels: int
    """How many different ones there are; 0 for a set without features."""


DEMO_SETS = {
    "demo-communities": _Recipe(("four", "two"), _communities, node_labels=0),
    "demo-cycles": _Recipe(("3-4", "5-6"), _cycles, node_labels=3),
    "demo-motifs": _Recipe(("clique", "grid", "house"), _motifs, node_labels=2),
}


def generate_demo(name: str) -> Dataset:
    """One of `DEMO_SETS`, the same on every machine."""
    recipe = DEMO_SETS[name]
    random = Random(0)
    sizes: list[int] = []
    labels, edges, first = [], [], 0
    for graph in range(NUM_GRAPHS):
        label, size = graph % len(recipe.classes), 20 + _below(random, 9)
        shown = _below(random, len(recipe.classes)) if random.random() < LABEL_NOISE else label
        edges.append(np.array(recipe.edges(random, shown, size)) + first)
        labels.append(label)
        sizes.append(size)
        first += size
    node_labels = None
    if recipe.node_labels:
        node_labels = np.array([[_below(random, recipe.node_labels)] for _ in range(first)])
    graphs, _ = pack_graphs(sizes, np.concatenate(edges), node_labels=node_labels)
    return Dataset(name=name, graphs=graphs, labels=np.array(labels), classes=recipe.classes)
