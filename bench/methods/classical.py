"""The trainer of kernel methods and of baselines that are not networks."""

import pkgutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import fields

import numpy as np

from bench.data.training_data import TrainingData
from bench.execution.worker import Setup
from bench.fits import Fit
from bench.methods import Method
from cosgnn.classical.learner import Workspace
from cosgnn.classical.selection import choose_stages, one_thread
from cosgnn.errors import InputError, suggest
from cosgnn.training.spec import FitResult, Selection
from search_spaces.space import Space


class ClassicalTrainer:
    """A method's `network` names a `Learner`, whose stages take the place of epochs.

    Its fits are short, so they are not pruned, and the study's number of epochs does not apply.
    """

    timed = "bench.measures.timing.classical:ClassicalSubject"
    uses_gpu = False

    def __init__(self, data: TrainingData, setup: Setup) -> None:
        self._data, self._setup = data, setup
        self._workspace = Workspace(data.dataset.graphs, data.structure)

    @staticmethod
    def check(method: Method, space: Space) -> None:
        learner = pkgutil.resolve_name(method.network)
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

    def run(self, fits: Sequence[Fit]) -> Iterator[FitResult]:
        for fit in fits:
            with one_thread():
                result = self._fit(fit)
            yield result

    def _fit(self, fit: Fit) -> FitResult:
        dataset, split = self._data.dataset, self._data.splits[fit.search.fold]
        learner = pkgutil.resolve_name(self._setup.methods[fit.search.method].network)(**fit.config)
        features = learner.prepare(self._workspace, split.train)
        started = time.perf_counter()
        best, curves = choose_stages(
            learner,
            features,
            split,
            dataset.labels,
            len(dataset.classes),
            metric=self._data.metric,
            seed=fit.seed,
        )
        trained = time.perf_counter()
        selections = {}
        for name, chosen in best.items():
            probabilities = {name: chosen.probabilities}
            for test_name, graphs in split.test.items():
                probabilities[test_name] = chosen.stage.predict(graphs).astype(np.float32)
            selections[name] = Selection(
                epoch=chosen.number,
                score=chosen.score,
                loss=chosen.loss,
                probabilities=probabilities,
            )
        return FitResult(
            key=fit.key,
            status="done",
            selections=selections,
            curves=curves,
            train_seconds=trained - started,
            inference_seconds=(time.perf_counter() - trained) / len(best),
            parameters=next(iter(best.values())).stage.parameters,
        )
