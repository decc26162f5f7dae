"""The compiled walk down a forest's trees. It stands apart, so that checks load no Numba."""

from typing import Any

from cosgnn.jit import helper, jit

_BLOCK = 64
"""So many rows go through one tree before the next, which keeps both in the processor's cache."""


@jit()
def add_leaves(rows: Any, roots: Any, feature: Any, value: Any, children: Any, scores: Any) -> None:
    for first in range(0, len(rows), _BLOCK):
        for tree in range(len(roots)):
            score = tree % scores.shape[1]
            for row in range(first, min(first + _BLOCK, len(rows))):
                scores[row, score] += _leaf(rows, row, roots[tree], feature, value, children)


@jit()
def add_answers(
    rows: Any, roots: Any, feature: Any, value: Any, children: Any, answers: Any, scores: Any
) -> None:
    for first in range(0, len(rows), _BLOCK):
        for root in roots:
            for row in range(first, min(first + _BLOCK, len(rows))):
                answer = int(_leaf(rows, row, root, feature, value, children))
                for score in range(scores.shape[1]):
                    scores[row, score] += answers[answer, score]


@helper
def _leaf(rows: Any, row: int, node: int, feature: Any, value: Any, children: Any) -> float:
    while feature[node] >= 0:
        node = children[node, int(rows[row, feature[node]] > value[node])]
    return value[node]
