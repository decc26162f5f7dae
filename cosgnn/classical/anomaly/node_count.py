"""The baseline that judges a graph by its size alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cosgnn.classical.learner import Arrays, Estimator, Features, Floats, Indices, Learner
from cosgnn.workspace import Workspace

_SIDES = {"larger": (1, -1), "smaller": (-1, 1), "either": (1, 1)}


class Sizes(Features):
    def rows(self, workspace: Workspace, graphs: Indices) -> Floats:
        return np.diff(workspace.graphs.node_ptr)[graphs, None].astype(np.float64)


@dataclass(frozen=True, eq=False)
class Deviation(Estimator):
    """The distance from a centre, with one factor above it and another below."""

    centre: float
    above: float
    below: float

    def predict(self, rows: Floats) -> Floats:
        return np.abs(rows - self.centre) * np.where(rows > self.centre, self.above, self.below)

    @property
    def parameters(self) -> int:
        return 1


@dataclass(frozen=True, kw_only=True)
class NodeCount(Learner):
    """Scores by how many nodes a graph is larger or smaller than the median training graph."""

    side: Literal["larger", "smaller", "either"] = "larger"

    estimators = (Deviation,)

    def fit_features(self, workspace: Workspace, train: Indices) -> Features:
        return Sizes()

    def load_features(self, arrays: Arrays) -> Features:
        return Sizes()

    def detectors(self, table: Floats, seed: int) -> Iterator[Estimator]:
        yield Deviation(float(np.median(table)), *_SIDES[self.side])
