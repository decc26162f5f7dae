"""Trees as flat arrays, which predict without scikit-learn and are saved as they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from cosgnn.classical.learner import Estimator, Floats, Indices, smoothed

Nodes = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Forest(Estimator):
    """A regressor. The nodes of all trees are numbered together, each before its children."""

    baseline: Floats
    """One for each score. The trees take turns in adding to the scores."""
    roots: Nodes
    feature: Nodes
    """It is -1 at a leaf."""
    value: Floats
    """A leaf's value, or the threshold up to which a row goes to the left."""
    children: Nodes
    """[nodes, 2]."""

    def __post_init__(self) -> None:
        # The kernel checks no index, and the arrays may come from a file.
        count, inner = len(self.feature), np.flatnonzero(self.feature >= 0)
        targets = np.append(self.children[inner], self.roots)
        is_sound = (self.value.shape, self.children.shape) == ((count,), (count, 2))
        is_sound &= bool((self.children[inner] > inner[:, None]).all())
        if not (is_sound and len(self.baseline) and 0 <= targets.min() <= targets.max() < count):
            raise ValueError("its trees are malformed")

    @property
    def parameters(self) -> int:
        return int(np.sum(self.feature < 0))

    def predict(self, rows: Floats) -> Floats:
        if self.feature.max() >= rows.shape[1]:
            raise ValueError("The trees read more features than there are.")
        scores = np.tile(self.baseline, (len(rows), 1))
        self._add_trees(np.ascontiguousarray(rows), scores)
        return scores

    def _add_trees(self, rows: Floats, scores: Floats) -> None:
        from cosgnn.classical.traversal import add_leaves

        add_leaves(rows, self.roots, self.feature, self.value, self.children, scores)


@dataclass(frozen=True, eq=False)
class ForestClassifier(Forest):
    present: NDArray[np.bool_]
    """For each class, whether it had examples. Two such classes share one score."""
    examples: int

    def predict(self, rows: Floats) -> Floats:
        scores, probabilities = super().predict(rows), np.zeros((len(rows), len(self.present)))
        if scores.shape[1] == 1:
            probabilities[:, self.present] = np.hstack([1 - expit(scores), expit(scores)])
        else:
            probabilities[:, self.present] = softmax(scores, axis=1)
        return smoothed(probabilities, self.examples)


def flatten(model: Any) -> dict[str, Any]:
    """The fields of a `Forest` from scikit-learn's boosting, whose trees are not public."""
    trees = [tree.nodes for one_round in model._predictors for tree in one_round]
    sizes, nodes = np.array([len(tree) for tree in trees]), np.concatenate(trees)
    roots: Indices = sizes.cumsum() - sizes
    children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[:, None]
    return {
        "baseline": model._baseline_prediction.ravel().astype(np.float64),
        "roots": roots.astype(np.int32),
        "feature": np.where(nodes["is_leaf"], -1, nodes["feature_idx"]).astype(np.int32),
        "value": np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"]),
        "children": children.astype(np.int32),
    }


def tree_arrays(trees: list[Any]) -> dict[str, Any]:
    """Join scikit-learn's trees as a `Forest` holds them. The caller sets the leaves' `value`."""
    sizes = np.array([tree.node_count for tree in trees])
    left, right, feature, value = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold")
    )
    roots = sizes.cumsum() - sizes
    children = np.column_stack([left, right]) + roots.repeat(sizes)[:, None]
    numbered = {"roots": roots, "feature": feature.clip(-1), "children": children}
    return {name: array.astype(np.int32) for name, array in numbered.items()} | {"value": value}
