"""Small generated data sets, so that everything can be tried offline.

In those with classes, the class is a property of the structure. Graph size and edge count are
drawn alike for all classes, node labels are noise, and one graph in twenty has a random class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, pairwise
from random import Random

import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.data.packing import pack_graphs, pack_local_edges

NUM_GRAPHS = 150
LABEL_NOISE = 0.05
GAPS = 0.15

Edges = list[tuple[int, int]]


def random_below(random: Random, limit: int) -> int:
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
            edges.append((random_below(random, placed), placed))
        placed += max(map(max, part)) + 1
    edges += [(random_below(random, node), node) for node in range(placed, size)]
    distinct = {(min(edge), max(edge)) for edge in edges}
    while len(distinct) < size - 1 + cycles:
        u, v = sorted((random_below(random, size), random_below(random, size)))
        if u != v:
            distinct.add((u, v))
    return sorted(distinct)


def _cycles(random: Random, label: int, size: int) -> Edges:
    """Three rings in a tree: of 3 or 4 nodes, or of 5 or 6."""
    rings = [_ring(3 + 2 * label + random_below(random, 2)) for _ in range(3)]
    return _tree_with(random, size, rings, cycles=3 + random_below(random, 2))


def _motifs(random: Random, label: int, size: int) -> Edges:
    """Two copies of a motif in a tree, with a few stray edges."""
    motif = (
        list(combinations(range(4), 2)),
        [*_ring(6), (0, 3)],
        [*_ring(5), (0, 2)],
    )[label]
    return _tree_with(random, size, [motif, motif], cycles=6 + random_below(random, 2))


def _communities(random: Random, label: int, size: int) -> Edges:
    """Four communities or two; most edges fall inside one."""
    count = (4, 2)[label]
    edges: set[tuple[int, int]] = set()
    while len(edges) < 2 * size:
        u, v = sorted((random_below(random, size), random_below(random, size)))
        if u != v and (u % count == v % count or random.random() < 0.04):
            edges.add((u, v))
    return sorted(edges)


@dataclass(frozen=True)
class _Recipe:
    classes: tuple[str, ...]
    edges: Callable[[Random, int, int], Edges]
    node_labels: int
    """How many different node labels there are. A set without features has 0."""


DEMO_SETS = {
    "demo-communities": _Recipe(("four", "two"), _communities, node_labels=0),
    "demo-cycles": _Recipe(("3-4", "5-6"), _cycles, node_labels=3),
    "demo-motifs": _Recipe(("clique", "grid", "house"), _motifs, node_labels=2),
}


DEMO_NAMES = (*DEMO_SETS, "demo-regression", "demo-tasks")


def generate_demo(name: str) -> Dataset:
    """Generate one of `DEMO_NAMES`. It is the same on every machine."""
    if name not in DEMO_SETS:
        return _measured(name)
    recipe = DEMO_SETS[name]
    random = Random(0)
    sizes: list[int] = []
    labels, edges, first = [], [], 0
    for graph in range(NUM_GRAPHS):
        label, size = graph % len(recipe.classes), 20 + random_below(random, 9)
        shown = (
            random_below(random, len(recipe.classes)) if random.random() < LABEL_NOISE else label
        )
        edges.append(np.array(recipe.edges(random, shown, size)) + first)
        labels.append(label)
        sizes.append(size)
        first += size
    node_labels = None
    if recipe.node_labels:
        node_labels = np.array([[random_below(random, recipe.node_labels)] for _ in range(first)])
    graphs, _ = pack_graphs(sizes, np.concatenate(edges), node_labels=node_labels)
    return Dataset(name=name, graphs=graphs, labels=np.array(labels), classes=recipe.classes)


def _measured(name: str) -> Dataset:
    """Trees with up to three triangles and up to two squares, and random node and edge labels."""
    random = Random(name)
    sizes, edge_counts, values, tasks = [], [], [], []
    edges: Edges = []
    node_labels: list[int] = []
    edge_labels: list[int] = []
    for _ in range(NUM_GRAPHS):
        size, triangles, squares = (
            20 + random_below(random, 9),
            random_below(random, 4),
            random_below(random, 3),
        )
        rings = [[(0, 1)], *[_ring(3)] * triangles, *[_ring(4)] * squares]
        own = _tree_with(random, size, rings, cycles=triangles + squares)
        marks = random_below(random, 2), random_below(random, 2)
        node_labels += [random_below(random, 2 + marks[0]) for _ in range(size)]
        edge_labels += [random_below(random, 2 + marks[1]) for _ in own]
        edges += own
        sizes.append(size)
        edge_counts.append(len(own))
        values.append([10 + 2 * triangles - squares + random.random() - 0.5])
        facts = (triangles > 1, squares > 0, *marks)
        tasks.append([np.nan if random.random() < GAPS else fact for fact in facts])
    graphs, _ = pack_local_edges(
        sizes,
        edge_counts,
        np.array(edges),
        node_labels=np.array(node_labels)[:, None],
        edge_labels=np.array(edge_labels)[:, None],
    )
    is_regression = name == "demo-regression"
    return Dataset(
        name=name,
        graphs=graphs,
        labels=np.array(values if is_regression else tasks, np.float32),
        classes=("value",) if is_regression else ("triangles", "square", "node mark", "edge mark"),
        target_kind="values" if is_regression else "tasks",
    )
