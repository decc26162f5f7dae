"""Gradient-boosted trees on pooled features and structure statistics."""

import copy
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from cosgnn.classical.learner import (
    Examples,
    Floats,
    Indices,
    Learner,
    Stage,
    Workspace,
    hedge,
    require_number,
    require_whole,
)
from cosgnn.classical.majority import class_shares
from cosgnn.classical.pooling import label_counts, pooled_numbers
from cosgnn.errors import InputError

ROUNDS = (10, 20, 30, 50, 75, 100, 150, 200, 300, 400)
"""Boosting rounds at each stage."""
MAX_TREES = 5_000
"""A round grows a tree for each class, so with many classes the stage that gets here is last."""


@dataclass(frozen=True, kw_only=True)
class Trees(Learner):
    """scikit-learn's `HistGradientBoostingClassifier`, whose names the settings keep."""

    learning_rate: float = 0.1
    max_leaf_nodes: int = 32
    min_samples_leaf: int = 5
    max_features: float = 0.3
    l2_regularization: float = 1.0
    max_bins: int = 63

    patience = 2

    def __post_init__(self) -> None:
        require_number("learning_rate", self.learning_rate, 1e-6, 1)
        require_whole("max_leaf_nodes", self.max_leaf_nodes, 2, 4096)
        require_whole("min_samples_leaf", self.min_samples_leaf, 1, 1_000_000)
        require_number("max_features", self.max_features, 1e-6, 1)
        require_number("l2_regularization", self.l2_regularization, 0, 1e6)
        require_whole("max_bins", self.max_bins, 2, 255)

    def prepare(self, workspace: Workspace, train: Indices) -> Floats:
        graphs, structure = workspace.graphs, workspace.structure
        if structure is None:
            raise InputError("Trees needs the data set's structure statistics.")
        numbers = workspace.shared("pooled", lambda: pooled_numbers(graphs, structure))
        table = np.hstack([numbers, label_counts(graphs, train)])
        return table[:, np.ptp(table[train], axis=0) > 0]

    def stages(self, features: Floats, examples: Examples, seed: int) -> Iterator[Stage]:
        from sklearn.ensemble import HistGradientBoostingClassifier

        if not features.shape[1] or len(np.unique(examples.labels)) < 2:
            yield class_shares(examples)
            return
        settings = asdict(self) | {"max_features": float(self.max_features)}
        model = HistGradientBoostingClassifier(
            **settings, early_stopping=False, warm_start=True, random_state=seed
        )
        training = features[examples.graphs]
        for rounds in ROUNDS:
            model.set_params(max_iter=rounds).fit(training, examples.labels)
            # The trees have no public accessor.
            leaves = sum(tree.get_n_leaf_nodes() for row in model._predictors for tree in row)
            yield Stage(partial(_predict, copy.deepcopy(model), features, examples), leaves)
            if rounds * model.n_trees_per_iteration_ >= MAX_TREES:
                return


def _predict(model: Any, features: Floats, examples: Examples, graphs: Indices) -> Floats:
    probabilities = np.zeros((len(graphs), examples.num_classes))
    probabilities[:, model.classes_] = model.predict_proba(features[graphs])
    return hedge(probabilities, len(examples.labels))
