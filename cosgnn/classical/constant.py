"""The baseline that predicts the same for every graph."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cosgnn.classical.learner import (
    Arrays,
    Estimator,
    Examples,
    Features,
    Floats,
    Indices,
    Learner,
    smoothed,
)
from cosgnn.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Constant(Estimator):
    values: Floats

    def predict(self, rows: Floats) -> Floats:
        return np.tile(self.values, (len(rows), 1))

    @property
    def parameters(self) -> int:
        return max(len(self.values) - 1, 1)


class NoFeatures(Features):
    def rows(self, workspace: Workspace, graphs: Indices) -> Floats:
        return np.empty((len(graphs), 0))


@dataclass(frozen=True, kw_only=True)
class Majority(Learner):
    """Predicts the classes' shares in training, or the median or mean of the training values."""

    def fit_features(self, workspace: Workspace, train: Indices) -> Features:
        return NoFeatures()

    def load_features(self, arrays: Arrays) -> Features:
        return NoFeatures()

    def classifiers(self, examples: Examples, classes: int, seed: int) -> Iterator[Estimator]:
        counts = np.bincount(examples.labels, minlength=classes)
        yield Constant(smoothed(counts / counts.sum().clip(min=1), len(examples.labels)))

    def regressors(self, examples: Examples, absolute: bool, seed: int) -> Iterator[Estimator]:
        centre = np.median if absolute else np.mean
        yield Constant(np.array([centre(examples.labels) if len(examples.labels) else 0.0]))
