"""The trainer of kernels, trees and the constant baseline."""

import math
from collections.abc import Mapping
from dataclasses import asdict, fields
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bench.data.training_data import TrainingData
from bench.fits import Fit
from bench.methods.method import Method
from bench.methods.trainer import Epoch, FittedModel, Fitting, Setup, Timed, Trainer
from cosgnn.classical.learner import Features, Learner
from cosgnn.classical.stages import STAGES, Stage, one_thread
from cosgnn.errors import InputError, suggest
from cosgnn.metering import clock, metering
from cosgnn.training.history import History
from cosgnn.training.scorers import Scorer
from cosgnn.training.spec import FitResult
from cosgnn.workspace import Workspace
from search_spaces.space import Space

if TYPE_CHECKING:
    from torch import Tensor

_CHUNK = 1024
"""So many graphs are predicted at once, as a kernel's row has a value for each training graph."""


class ClassicalTrainer(Trainer):
    """A method's `network` names a `Learner`, whose stages take the place of epochs.

    Its fits are short, so a sweep does not prune them, and the study's epochs do not apply.
    """

    uses_gpu = False

    def __init__(self, data: TrainingData, setup: Setup) -> None:
        super().__init__(data, setup)
        self.workspace = Workspace(data.dataset.graphs, data.structure, many_fits=setup.many_fits)

    @staticmethod
    def check(method: Method, space: Space) -> None:
        learner = resolve_name(method.network)
        known = [field.name for field in fields(learner)]
        for name, axis in space.axes.items():
            place = space.places[name]
            if name not in known:
                hint = suggest(name, known) if known else "It has none."
                raise InputError(
                    f"{place}: {method.name} has no setting {name!r}. {hint} "
                    "A setting of other methods goes under `methods:`."
                )
            for value in axis.extremes:
                try:
                    learner(**{name: value})
                except InputError as error:
                    raise InputError(f"{place}: for {method.name}, {error}") from None

    @staticmethod
    def epoch_settings(method: Method, config: Mapping[str, Any], epoch: int) -> dict[str, Any]:
        return resolve_name(method.network)(**config).stage_settings(epoch)

    def start(self, fit: Fit) -> Fitting:
        return ClassicalFitting(self, fit)

    @staticmethod
    def load(
        method: Method,
        details: Mapping[str, Any],
        tensors: Mapping[str, "Tensor"],
        scorer: Scorer,
        device: str,
    ) -> FittedModel:
        def arrays(part: str) -> dict[str, np.ndarray]:
            names = (name for name in tensors if name.startswith(f"{part}."))
            return {name.partition(".")[2]: tensors[name].numpy() for name in names}

        learner, labels = resolve_name(method.network)(**details["options"]), arrays("labels")
        return ClassicalModel(
            learner,
            learner.load_features(arrays("features")),
            Stage.load(learner, details["estimators"], arrays("stage")),
            (details["node_statistics"], details["graph_statistics"]),
            [labels[str(column)] for column in range(len(labels))],
        )


class ClassicalModel(FittedModel):
    def __init__(
        self,
        learner: Learner,
        features: Features,
        stage: Stage,
        statistics: tuple[Any, Any],
        node_labels: list[NDArray[np.int64]],
    ) -> None:
        self._learner, self._features, self._stage = learner, features, stage
        self.statistics, self.node_labels = statistics, node_labels
        self.reads_edge_features = learner.reads_edge_features

    def predict(self, workspace: Workspace, embeddings: bool = False) -> NDArray[np.float32]:
        graphs = np.arange(workspace.graphs.num_graphs)
        return _predict(self._features, self._stage, workspace, graphs)

    def save(self) -> tuple[dict[str, Any], dict[str, "Tensor"]]:
        import torch

        kinds, stage = self._stage.save()
        labels = {str(column): values for column, values in enumerate(self.node_labels)}
        parts = {"features": self._features.arrays, "stage": stage, "labels": labels}
        return {"options": asdict(self._learner), "estimators": kinds}, {
            f"{part}.{name}": torch.from_numpy(np.array(array))
            for part, arrays in parts.items()
            for name, array in arrays.items()
        }


class ClassicalFitting(Fitting, Timed):
    """Only each graph's own features are preprocessing. Kernel values are part of the fit."""

    _upcoming: Stage

    def __init__(self, trainer: ClassicalTrainer, fit: Fit) -> None:
        self._data, self._workspace, self._fit = trainer.data, trainer.workspace, fit
        self._budget = trainer.setup.max_parameters or math.inf
        self._method = trainer.setup.methods[fit.search.method]
        self._split = self._data.splits[fit.search.fold]
        self._labels = self._data.dataset.labels[self._split.train]
        self._learner: Learner = resolve_name(self._method.network)(**fit.config)
        with one_thread(), metering() as self._preprocessing:
            self._features = self._learner.fit_features(self._workspace, self._split.train)
        self._reset()

    def _reset(self) -> None:
        labels, scorer = self._data.dataset.labels, self._data.scorer.fitted(self._labels)
        known = {name: labels[graphs] for name, graphs in self._split.validation.items()}
        self._history = History(scorer, known, self._learner.patience, loss_is_gain=True)
        self.epochs, self._seconds, self._is_over = 0, 0.0, False

    @property
    def is_over(self) -> bool:
        return self._is_over

    def step(self) -> None:
        started, history = clock(), self._history
        with one_thread():
            if not self.epochs:
                self._begin()
            self._stage = stage = self._upcoming
            predicted = {
                n: stage.predict(rows).astype(np.float32) for n, rows in self._rows.items()
            }
            history.add(predicted, lambda: stage)
            # Only the attempt to fit a further stage shows whether this one is the last.
            self._upcoming = stage if history.out_of_patience else next(self._stages, stage)
        self.epochs, self._is_over = history.epoch, self._upcoming is stage
        self._seconds += clock() - started

    def _begin(self) -> None:
        split, rows, space = self._split, self._features.rows, self._workspace
        self._rows = {name: rows(space, graphs) for name, graphs in split.validation.items()}
        self._table = rows(space, split.train)
        stages = STAGES[self._data.task.targets](
            self._learner, self._table, self._labels, self._history.scorer, self._fit.seed
        )
        # A kernel may keep fewer support vectors at a higher cost, so later stages are tried too.
        self._stages = (stage for stage in stages if stage.parameters <= self._budget)
        if not (first := next(self._stages, None)):
            raise OverflowError(f"Every stage is over the budget of {self._budget:,} parameters.")
        self._upcoming = first

    @property
    def latest(self) -> Epoch:
        scorer, curves, name = self._history.scorer, self._history.curves, next(iter(self._rows))
        with one_thread():
            train_loss = scorer.loss(scorer.to_raw(self._stage.predict(self._table)), self._labels)
        return Epoch(train_loss, curves[f"{name}_loss"][-1], curves[f"{name}_score"][-1])

    def best(self, validation: str) -> tuple[float, np.ndarray] | None:
        best = self._history.best[validation]
        return best.loss, best.predictions

    def result(self) -> FitResult:
        started, selections = clock(), {}
        with one_thread():
            for name, best in self._history.best.items():
                tests = {
                    test: _predict(self._features, best.snapshot, self._workspace, graphs)
                    for test, graphs in self._split.test.items()
                }
                selections[name] = best.selection(name, tests)
        return FitResult(
            key=self._fit.key,
            status="done",
            selections=selections,
            curves=dict(self._history.curves),
            train_seconds=self._seconds,
            inference_seconds=(clock() - started) / len(selections),
            preprocessing=self._preprocessing,
            parameters=self.parameters,
        )

    def model(self) -> FittedModel:
        graphs, structure = self._workspace.graphs, self._workspace.structure
        statistics: tuple[Any, Any] = ((), ())
        if structure and self._method.uses_structure:
            statistics = (structure.node_names, structure.graph_names)
        labels = [np.unique(column) for column in graphs.select(self._split.train).node_labels.T]
        # Loading the features lets go of the data set's whole kernel matrix.
        features = self._learner.load_features(self._features.arrays)
        return ClassicalModel(self._learner, features, self._best_stage, statistics, labels)

    def timed(self) -> Timed:
        return self

    @property
    def parameters(self) -> int:
        return self._best_stage.parameters

    def train(self) -> None:
        self._reset()
        while not self.is_over:
            self.step()

    def predict(self, graphs: NDArray[np.int64]) -> None:
        with one_thread():
            _predict(self._features, self._best_stage, self._workspace, graphs)

    @property
    def _best_stage(self) -> Stage:
        return next(iter(self._history.best.values())).snapshot


def _predict(
    features: Features, stage: Stage, workspace: Workspace, graphs: NDArray[np.int64]
) -> NDArray[np.float32]:
    chunks = np.split(graphs, range(_CHUNK, len(graphs), _CHUNK))
    parts = [stage.predict(features.rows(workspace, chunk)) for chunk in chunks]
    return np.concatenate(parts, dtype=np.float32)
