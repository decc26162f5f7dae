"""What the graph kernels share: their matrix, its normalisation and the SVM on top."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.sparse import csr_array

from cosgnn.classical.kernels.histograms import cached_histograms
from cosgnn.classical.learner import (
    Examples,
    Indices,
    Learner,
    Stage,
    Workspace,
    require_flag,
    require_number,
)
from cosgnn.data.graphs import Graphs

if TYPE_CHECKING:
    from cosgnn.classical.kernels.matrix import KernelMatrix

COSTS = (1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3)
"""The SVM's cost at each stage."""
MAX_DEPTH = 32


@dataclass(frozen=True, kw_only=True)
class GraphKernel(Learner):
    """An SVM on a kernel between histograms, each of which depends on one graph alone."""

    cost: float | str = "auto"
    """The SVM's cost, or "auto" for validation to pick among `COSTS`."""
    normalize: bool = True
    """Divide K(G, H) by sqrt(K(G, G) K(H, H)). If not, by the mean K(G, G) of the training graphs,
    which keeps the graphs' sizes in view."""

    intersects: ClassVar[bool] = False
    """The kernel adds up the smaller of two counts, and not their product."""

    def __post_init__(self) -> None:
        require_flag("normalize", self.normalize)
        if self.cost != "auto":
            require_number("cost, unless it is auto,", self.cost, 1e-12, 1e12)

    @abstractmethod
    def histograms(self, graphs: Graphs) -> csr_array:
        """Counts, [graphs, features]."""

    def cached_histograms(self, graphs: Graphs) -> csr_array:
        return cached_histograms(graphs, self._recipe, lambda: self.histograms(graphs))

    def prepare(self, workspace: Workspace, train: Indices) -> "KernelMatrix":
        from cosgnn.classical.kernels.matrix import KernelMatrix

        def build() -> KernelMatrix:
            histograms = self.cached_histograms(workspace.graphs)
            return KernelMatrix(histograms, intersect=self.intersects, whole=workspace.many_fits)

        return workspace.shared(self._recipe, build)

    def stages(self, features: "KernelMatrix", examples: Examples, seed: int) -> Iterator[Stage]:
        from cosgnn.classical.kernels.svm import svm_stages

        own = features.diagonal
        if not self.normalize:
            own = np.full_like(own, own[examples.graphs].mean())
        # A graph without any of the features is similar to nothing, whatever its scale.
        scale = 1 / np.sqrt(np.where(own > 0, own, 1))
        costs = COSTS if self.cost == "auto" else (float(self.cost),)
        return svm_stages(
            lambda rows, columns: features.block(rows, columns, scale), examples, costs, seed
        )

    @property
    def _recipe(self) -> str:
        """The kernel and those of its settings that decide the histograms."""
        return repr(replace(self, cost="auto", normalize=True))
