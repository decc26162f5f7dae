"""Times a method that is not a network."""

import pkgutil

import numpy as np

from bench.data.training_data import TrainingData
from cosgnn.classical.learner import Stage, Workspace
from cosgnn.classical.selection import choose_stages, one_thread
from cosgnn.training.spec import Precision
from search_spaces.space import Config

_CHUNK = 1024


class ClassicalSubject:
    """It runs on one CPU thread whatever the device, and an epoch is the whole fit.

    Only each graph's own features are preprocessing. Kernel values are computed in every fit and
    every prediction, as they would be for new graphs.
    """

    mode = "eager"

    def __init__(
        self,
        network: str,
        config: Config,
        data: TrainingData,
        device: str,
        eager: bool,
        precision: Precision,
    ) -> None:
        self._dataset, self._split = data.dataset, data.splits[0]
        self._learner = pkgutil.resolve_name(network)(**config)
        workspace = Workspace(data.dataset.graphs, data.structure, many_fits=False)
        self._features = self._learner.prepare(workspace, self._split.train)
        self._stage: Stage | None = None

    @property
    def parameters(self) -> int:
        return self._fitted().parameters

    def train_epoch(self) -> None:
        self._stage = None
        self._fitted()

    def predict_all(self) -> None:
        graphs = np.arange(self._dataset.graphs.num_graphs)
        with one_thread():
            for start in range(0, len(graphs), _CHUNK):
                self._fitted().predict(graphs[start : start + _CHUNK])

    def predict_one(self, graph: int) -> None:
        with one_thread():
            self._fitted().predict(np.array([graph]))

    def _fitted(self) -> Stage:
        if self._stage is None:
            labels, num_classes = self._dataset.labels, len(self._dataset.classes)
            with one_thread():
                best, _ = choose_stages(
                    self._learner,
                    self._features,
                    self._split,
                    labels,
                    num_classes,
                    metric="accuracy",
                    seed=0,
                )
            self._stage = next(iter(best.values())).stage
        return self._stage
