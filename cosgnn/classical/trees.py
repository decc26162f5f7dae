"""Gradient-boosted trees on pooled features and structure statistics."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cosgnn.classical.forest import Forest, ForestClassifier, flatten
from cosgnn.classical.learner import (
    Arrays,
    Estimator,
    Examples,
    Features,
    Indices,
    Learner,
)
from cosgnn.classical.pooling import PooledFeatures
from cosgnn.workspace import Workspace

ROUNDS = (10, 20, 30, 50, 75, 100, 150, 200, 300, 400)
"""Boosting rounds at each stage."""
MAX_TREES = 5_000
"""A round grows a tree for each class, so with many classes the stage that gets here is last."""


@dataclass(frozen=True, kw_only=True)
class Trees(Learner):
    """scikit-learn's histogram-based gradient boosting, whose names the settings keep."""

    learning_rate: Annotated[float, Field(ge=1e-6, le=1)] = 0.1
    max_leaf_nodes: Annotated[int, Field(ge=2, le=4096)] = 32
    min_samples_leaf: Annotated[int, Field(ge=1, le=1_000_000)] = 5
    max_features: Annotated[float, Field(ge=1e-6, le=1)] = 0.3
    l2_regularization: Annotated[float, Field(ge=0, le=1_000_000)] = 1.0
    max_bins: Annotated[int, Field(ge=2, le=255)] = 63

    patience = 2
    estimators = (Forest, ForestClassifier)

    def stage_settings(self, stage: int) -> dict[str, int]:
        return {"rounds": ROUNDS[stage - 1]}

    def fit_features(self, workspace: Workspace, train: Indices) -> Features:
        return PooledFeatures.fitted(workspace, train)

    def load_features(self, arrays: Arrays) -> Features:
        return PooledFeatures(arrays)

    def classifiers(self, examples: Examples, classes: int, seed: int) -> Iterator[Estimator]:
        from sklearn.ensemble import HistGradientBoostingClassifier

        present = np.bincount(examples.labels, minlength=classes) > 0
        for trees in self._boost(HistGradientBoostingClassifier(), examples, seed):
            yield ForestClassifier(**trees, present=present, examples=len(examples.labels))

    def regressors(self, examples: Examples, absolute: bool, seed: int) -> Iterator[Estimator]:
        from sklearn.ensemble import HistGradientBoostingRegressor

        model = HistGradientBoostingRegressor("absolute_error" if absolute else "squared_error")
        return (Forest(**trees) for trees in self._boost(model, examples, seed))

    def _boost(self, model: Any, examples: Examples, seed: int) -> Iterator[dict[str, Any]]:
        settings = asdict(self) | {"max_features": float(self.max_features)}
        model.set_params(**settings, early_stopping=False, warm_start=True, random_state=seed)
        for rounds in ROUNDS:
            # The rows are selected each time, so that many columns do not each hold a copy.
            model.set_params(max_iter=rounds).fit(examples.table[examples.known], examples.labels)
            yield flatten(model)
            if rounds * model.n_trees_per_iteration_ >= MAX_TREES:
                return
