"""Which graphs of a set are the same graph, up to the order of their nodes."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.duplicates.refinement import OutOfSteps, Refiner, Words
from cosgnn.data.graphs import Graphs

BASE_STEPS = 1_000_000_000
STEPS_PER_ITEM = 100
"""The work allowed for a set: the base, plus this for each node and directed edge."""

_ALL_LEVELS = 1 << 40


class Copies(NamedTuple):
    original: Words
    """For each graph, the first that is isomorphic to it, features included (often itself)."""
    undecided: int
    """Graphs that may be further copies, but were not settled within the work allowed."""


def find_copies(graphs: Graphs) -> Copies:
    """Group isomorphic graphs. Each test is applied only where the cheaper ones left a tie."""
    items = graphs.num_nodes + len(graphs.neighbours)
    refiner = Refiner(graphs, BASE_STEPS + STEPS_PER_ITEM * items)
    original = np.arange(graphs.num_graphs)
    sizes = np.diff(graphs.node_ptr) << 32 | np.diff(graphs.edge_ptr[graphs.node_ptr])
    tied = original[_is_repeated(sizes)]

    invariants = refiner.hashes(tied, levels=1)
    if len(invariants) < len(tied):
        return Copies(original, len(tied))
    repeated = _is_repeated(invariants)
    tied, invariants = tied[repeated], invariants[repeated]

    # Equal forms prove isomorphism. Unequal ones do not disprove it: the picks may have differed.
    forms = refiner.hashes(tied, _ALL_LEVELS)
    undecided = len(tied) - len(forms)
    _, first, inverse = np.unique(forms, return_index=True, return_inverse=True)
    original[tied[: len(forms)]] = tied[first][inverse]

    first.sort()
    groups = defaultdict(list)
    for place in first[_is_repeated(invariants[first])]:
        groups[invariants[place]].append(int(tied[place]))
    for group in groups.values():
        try:
            _compare_exactly(refiner, group, original)
        except OutOfSteps:
            undecided += len(group)
    return Copies(original[original], undecided)


def _is_repeated(values: NDArray[Any]) -> NDArray[np.bool_]:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse] > 1


def _compare_exactly(refiner: Refiner, group: list[int], original: Words) -> None:
    """Compare graphs that colour refinement cannot tell apart, such as regular ones."""
    # Trying every first pick separates most of them without comparing each pair.
    distinct: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for graph in group:
        picks = range(refiner.search_path(graph, 1).options[0])
        outcomes = sorted(refiner.search_path(graph, 2, [pick]).trace[-1] for pick in picks)
        candidates = distinct[tuple(outcomes)]
        original[graph] = next((g for g in candidates if _isomorphic(refiner, g, graph)), graph)
        if original[graph] == graph:
            candidates.append(graph)


def _isomorphic(refiner: Refiner, one: int, other: int) -> bool:
    """Backtrack over the picks in `other` for a search path that matches that of `one`."""
    target = refiner.search_path(one, _ALL_LEVELS)
    picks = [0]
    while picks:
        level = len(picks)
        trace = refiner.search_path(other, level + 1, picks).trace
        if np.array_equal(trace, target.trace):
            return True
        if np.array_equal(trace, target.trace[: level + 1]):
            picks.append(0)
            continue
        while picks and picks[-1] + 1 >= target.options[len(picks) - 1]:
            picks.pop()
        if picks:
            picks[-1] += 1
    return False
