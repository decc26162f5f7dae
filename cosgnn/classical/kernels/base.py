"""What the graph kernels share: their features, and the SVM on top."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from cosgnn.cache import content_hash
from cosgnn.classical.kernels.histograms import Histograms, cached_histograms
from cosgnn.classical.kernels.svm import SvmClassifier, SvmRegressor, classifiers, regressors
from cosgnn.classical.learner import (
    Arrays,
    Estimator,
    Examples,
    Features,
    Indices,
    Learner,
)
from cosgnn.data.graphs import Graphs
from cosgnn.workspace import Workspace

COSTS = (1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3)
"""The SVM's cost at each stage."""
Depth = Annotated[int, Field(ge=0, le=32)]


@dataclass(frozen=True, kw_only=True)
class GraphKernel(Learner):
    """An SVM on a kernel between histograms, each of which depends on one graph alone."""

    cost: Annotated[float, Field(ge=1e-12, le=10**12)] | Literal["auto"] = "auto"
    """The SVM's cost, or "auto" for validation to pick among `COSTS`."""
    normalize: bool = True
    """Divide K(G, H) by sqrt(K(G, G) K(H, H)). If not, by the mean K(G, G) of the training graphs,
    which keeps the graphs' sizes in view."""

    intersects: ClassVar[bool] = False
    """The kernel adds up the smaller of two counts, and not their product."""
    estimators = (SvmClassifier, SvmRegressor)

    @abstractmethod
    def histograms(self, graphs: Graphs) -> Histograms:
        """Count the features for which nothing is fitted."""

    def fit_scaling(self, graphs: Graphs, train: Indices) -> Arrays:
        """Return what `scaled_histograms` needs to know of the training graphs."""
        return {}

    def scaled_histograms(self, graphs: Graphs, scaling: Arrays) -> Histograms:
        """Count all features."""
        return cached_histograms(graphs, self.recipe({}), lambda: self.histograms(graphs))

    def recipe(self, scaling: Arrays) -> str:
        """A name for the kernel and for all that decides its histograms."""
        settings = repr(replace(self, cost="auto", normalize=True))
        return content_hash(settings, *(scaling[name] for name in sorted(scaling)))

    def stage_settings(self, stage: int) -> dict[str, float]:
        return {"cost": self._costs[stage - 1]}

    def fit_features(self, workspace: Workspace, train: Indices) -> Features:
        from cosgnn.classical.kernels.matrix import TrainingKernel

        return TrainingKernel(self, workspace, train)

    def load_features(self, arrays: Arrays) -> Features:
        from cosgnn.classical.kernels.matrix import SavedKernel

        return SavedKernel(self, arrays)

    def classifiers(self, examples: Examples, classes: int, seed: int) -> Iterator[Estimator]:
        return classifiers(examples, classes, self._costs, seed)

    def regressors(self, examples: Examples, absolute: bool, seed: int) -> Iterator[Estimator]:
        return regressors(examples, self._costs)

    @property
    def _costs(self) -> tuple[float, ...]:
        return COSTS if self.cost == "auto" else (float(self.cost),)
