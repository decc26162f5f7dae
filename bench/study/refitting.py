"""Trains recorded fits again from their seeds, since a run keeps no weights."""

from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from bench.custom.loading import user_traceback
from bench.data.reading import Progress
from bench.data.training_data import TrainingData
from bench.errors import SweepError
from bench.fits import Fit, Outcome
from bench.methods import Method
from bench.methods.trainer import FittedModel, Setup, Trainer
from bench.methods.transforms import with_transforms
from bench.run.record import Record
from cosgnn.errors import InputError
from cosgnn.training.spec import Selection


class Refit(NamedTuple):
    model: FittedModel
    seed: int
    selection: Selection
    """That of the first validation set."""


class Refitter:
    """Keeps a trainer for each family of methods and form of the data, as a worker does."""

    def __init__(
        self,
        record: Record,
        methods: Mapping[str, Method],
        device: str,
        progress: Progress = lambda *_: None,
    ) -> None:
        self._progress = progress
        self._record, self._methods, self._device = record, methods, device
        self._trainers: dict[tuple[str, TrainingData], Trainer] = {}

    def refit(self, outcome: Outcome, data: TrainingData) -> Refit:
        key, record, method = outcome.search, self._record, self._methods[outcome.search.method]
        protocol = record.protocol(key.dataset)
        if (method.trainer, data) not in self._trainers:
            setup = Setup(
                methods=self._methods,
                epochs=protocol.epochs,
                device=self._device if method.uses_gpu else "cpu",
                precision=record.study.precision,
                max_parameters=record.study.max_parameters,
            )
            ready = with_transforms(data, self._methods.values(), self._progress)
            self._trainers[method.trainer, data] = method.trainer_type(ready, setup)
        fit = Fit(
            search=key,
            number=outcome.number,
            repeat=outcome.repeat,
            config=outcome.config,
            seed=protocol.training_seed(key.fold, outcome.repeat),
            gpu_level=record.gpu_level(key.method),
        )
        failure = f"Fold {key.fold} of {key.label} failed in retraining"
        try:
            with closing(self._trainers[method.trainer, data].start(fit)) as fitting:
                # The epochs after the best one changed nothing that is kept.
                while fitting.epochs < outcome.epoch and not fitting.is_over:
                    fitting.step()
                if (result := fitting.result()).status == "done":
                    selection = result.selections[protocol.validation_sets[0]]
                    return Refit(fitting.model(), fit.seed, selection)
        except InputError:
            raise
        except Exception as error:
            raise SweepError(f"{failure}.\n{user_traceback(error)}") from error
        raise SweepError(f"{failure}: {result.reason}")
