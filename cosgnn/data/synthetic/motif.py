"""GOOD-Motif (Gui et al. 2022), generated from its recipe: a base graph with one small motif.

The motif decides the class. The base's kind or size differs between training and test
(covariate shift), or tends to give the class away in training only (concept shift).
"""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from random import Random

import numpy as np

from cosgnn.cache import content_hash
from cosgnn.data.dataset import Dataset
from cosgnn.data.io.storage import cached_dataset
from cosgnn.data.packing import pack_local_edges
from cosgnn.data.splits.shifts import consecutive_sets
from cosgnn.data.synthetic.demo import random_below

NUM_GRAPHS = 30_000
LABEL_NOISE = 0.1
STRAY_EDGES = 0.05

BASES = ("wheel", "tree", "ladder", "star", "path")
_RING = ((1, 2), (2, 3), (3, 4), (1, 4))
MOTIFS = (
    (*_RING, (0, 1), (0, 4)),  # house
    (*pairwise(range(5)), (0, 4)),  # cycle
    (*_RING, (0, 1), (0, 3)),  # crane
)
# Per 100 graphs, in the order of `consecutive_sets`.
_SHARES = {"covariate": (60, 10, 10, 10, 10), "concept": (42, 9, 9, 20, 20)}
_WIDTHS = {"covariate": (6, 10, 15, 30, 70), "concept": (10, 40, 70)}
_AGREEMENT = (0.99, 0.97, 0.95, 0.3, 0.0)


def generate_motif(name: str, domain: str, shift: str, graphs: int = NUM_GRAPHS) -> Dataset:
    """Generate the set and its split, which are the same on every machine.

    `domain` is "base" or "size", and `shift` is "covariate" or "concept".
    """
    counts = [graphs * share // 100 for share in _SHARES[shift]]
    key = content_hash("motif", domain, shift, str(graphs))
    dataset = cached_dataset(name, key, lambda: _generate(name, domain, shift, counts))
    return replace(dataset, splits=(consecutive_sets(counts),), split_origin="regenerated")


def _generate(name: str, domain: str, shift: str, counts: list[int]) -> Dataset:
    random = Random(f"{domain}-{shift}")
    sizes, edge_counts, labels = [], [], []
    edges: list[np.ndarray] = []
    for subset, count in enumerate(counts):
        for _ in range(count):
            motif = random_below(random, 3)
            # The first three sets share environments 0 to 2; each OOD set has its own.
            environment = subset if subset >= 3 else random_below(random, 3)
            if shift == "concept":
                agrees = random.random() < _AGREEMENT[environment]
                environment = motif if agrees else random_below(random, 3)
            base, width = BASES[environment], 10
            if domain == "size":
                base, width = BASES[random_below(random, len(BASES))], _WIDTHS[shift][environment]
            size, fixed, drawn = _graph(random, base, width + random_below(random, 11) - 5, motif)
            sizes.append(size)
            edge_counts.append(len(fixed) + len(drawn))
            edges += fixed, np.array(drawn, np.int32)
            labels.append(random_below(random, 3) if random.random() < LABEL_NOISE else motif)
    # One label for all nodes is encoded as the recipe's column of ones.
    ones = np.ones((sum(sizes), 1), np.int64)
    graphs, _ = pack_local_edges(sizes, edge_counts, np.concatenate(edges), node_labels=ones)
    return Dataset(name=name, graphs=graphs, labels=np.array(labels), classes=("0", "1", "2"))


def _graph(
    random: Random, base: str, width: int, motif: int
) -> tuple[int, np.ndarray, list[tuple[int, int]]]:
    """The number of nodes, the edges of base and motif, and the edges that were drawn."""
    base_size, fixed, array = _template(base, width, motif)
    size = base_size + 5
    drawn = [(random_below(random, base_size), base_size)]
    anchors = {"star": range(1), "path": range(1, base_size - 1)}.get(base, range(base_size))
    for _ in range(int(STRAY_EDGES * (len(fixed) + 1))):
        u = v = 0
        while u == v or (u, v) in fixed or (u, v) in drawn:
            u, v = sorted((random_below(random, size), random_below(random, size)))
        if u in anchors or v in anchors:
            drawn.append((u, v))
    return size, array, drawn


@cache
def _template(base: str, width: int, motif: int) -> tuple[int, frozenset, np.ndarray]:
    """The base's size, and the edges of base and motif as a set and as an array."""
    size, edges = base_graph(base, width)
    edges = sorted({*edges, *((size + u, size + v) for u, v in MOTIFS[motif])})
    return size, frozenset(edges), np.array(edges, np.int32)


def base_graph(base: str, width: int) -> tuple[int, list[tuple[int, int]]]:
    """The number of nodes, and the edges with their lower end first."""
    path = list(pairwise(range(width)))
    if base == "wheel":
        rim = [*path[1:], (1, width - 1)] if width > 3 else path[1:]
        return width, [(0, node) for node in range(1, width)] + rim
    if base == "tree":
        size = 2 ** (max(1, width.bit_length() - 2) + 1) - 1
        return size, [((node - 1) // 2, node) for node in range(1, size)]
    if base == "ladder":
        rungs = [(node, node + width) for node in range(width)]
        return 2 * width, path + [(u + width, v + width) for u, v in path] + rungs
    if base == "star":
        return width + 1, [(0, leaf) for leaf in range(1, width + 1)]
    return width, path
