"""The compiled walk down a forest's trees. It stands apart, so that checks load no Numba."""

from typing import Any

from cosgnn.jit import jit

_BLOCK = 64
"""So many rows go through one tree before the next, which keeps both in the processor's cache."""


@jit()
def add_leaves(rows: Any, roots: Any, feature: Any, value: Any, children: Any, scores: Any) -> None:
    for first in range(0, len(rows), _BLOCK):
        for tree in range(len(roots)):
            score = tree % scores.shape[1]
            for row in range(first, min(first + _BLOCK, len(rows))):
                node = roots[tree]
                while feature[node] >= 0:
                    node = children[node, int(rows[row, feature[node]] > value[node])]
                scores[row, score] += value[node]
