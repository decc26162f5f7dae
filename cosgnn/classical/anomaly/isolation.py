"""An isolation forest (Liu, Ting and Zhou, 2008) on the Weisfeiler-Lehman kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cosgnn.classical.forest import Forest, tree_arrays
from cosgnn.classical.kernels.base import Depth
from cosgnn.classical.kernels.wl import WL
from cosgnn.classical.learner import Arrays, Estimator, Features, Floats, Indices, Learner
from cosgnn.workspace import Workspace

LANDMARKS = 512
"""A graph is compared with at most so many training graphs, which keeps the cost linear."""


@dataclass(frozen=True, eq=False)
class IsolationTrees(Forest):
    """Scores 2^-p, where p is a row's mean path length as a share of the usual one."""

    def predict(self, rows: Floats) -> Floats:
        # The thresholds were drawn between values in single precision.
        return 2 ** -super().predict(rows.astype(np.float32).astype(np.float64))


@dataclass(frozen=True, kw_only=True)
class WLIsolationForest(Learner):
    """A graph's features are its kernel values with training graphs. Random splits of those set an
    anomaly apart sooner than a normal graph.
    """

    depth: Depth = 3
    normalize: bool = False
    """As for `WL`. Without it, the kernel values keep a graph's size in view."""
    n_estimators: Annotated[int, Field(ge=1, le=10_000)] = 200

    estimators = (IsolationTrees,)

    @property
    def _kernel(self) -> WL:
        return WL(depth=self.depth, normalize=self.normalize)

    def fit_features(self, workspace: Workspace, train: Indices) -> Features:
        # The kernel matrix of all graphs would grow with their square.
        own = Workspace(workspace.graphs, many_fits=False)
        landmarks = np.sort(np.random.default_rng(0).permutation(train)[:LANDMARKS])
        return self._kernel.fit_features(own, landmarks)

    def load_features(self, arrays: Arrays) -> Features:
        return self._kernel.load_features(arrays)

    def detectors(self, table: Floats, seed: int) -> Iterator[Estimator]:
        from sklearn.ensemble import IsolationForest

        forest = IsolationForest(n_estimators=self.n_estimators, random_state=seed).fit(table)
        yield _flatten([tree.tree_ for tree in forest.estimators_], forest.max_samples_)


def _flatten(trees: list[Any], samples: int) -> IsolationTrees:
    arrays = tree_arrays(trees)
    depths = np.concatenate([tree.compute_node_depths() - 1 for tree in trees])
    paths = depths + _usual_path(np.concatenate([tree.n_node_samples for tree in trees]))
    shares = paths / (len(trees) * max(_usual_path(np.array(samples)), 1))
    arrays["value"] = np.where(arrays["feature"] < 0, shares, arrays["value"])
    return IsolationTrees(**arrays, baseline=np.zeros(1))


def _usual_path(rows: np.ndarray) -> Any:
    """The mean depth at which a random tree of so many rows isolates one."""
    harmonic = np.log(np.maximum(rows - 1, 1)) + np.euler_gamma
    return np.where(rows > 2, 2 * harmonic - 2 * (rows - 1) / rows, rows - 1)
