"""The trainer of all neural methods: it hands their fits to the shared training engine."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bench.data.training_data import TrainingData
from bench.fits import Fit
from bench.methods.hooks import HOOKS, check_hooks, replaced_keys
from bench.methods.method import Method
from bench.methods.trainer import (
    Epoch,
    FittedModel,
    Fitting,
    Setup,
    Timed,
    Trainer,
    WorkerBroken,
)
from cosgnn.errors import InputError, machine_fault, suggest, summary
from cosgnn.gpu.levels import Level
from cosgnn.structure.subsets import parse_statistics, without
from cosgnn.training.scorers import Scorer
from cosgnn.training.spec import FitResult, FitSpec, TrainConfig
from search_spaces.space import Space, load_spaces

if TYPE_CHECKING:
    from torch import Tensor

    from cosgnn.training.engine import Engine

TRAINING_KEYS = tuple(field.name for field in fields(TrainConfig))
ADAMW_DECAY = 0.01
"""AdamW's weight decay unless a space sets one, as in torch. Without any, it would be Adam."""


class NeuralTrainer(Trainer):
    """It imports torch only once it is made, so that a driver can check a space without that."""

    embeds = True
    preload = ("cosgnn.training.engine", "cosgnn.ops.cpu")

    def __init__(self, data: TrainingData, setup: Setup) -> None:
        import torch

        if setup.device == "cuda" and not torch.cuda.is_available():
            raise InputError(
                f"A worker was given a GPU, but its torch {torch.__version__} cannot use it. "
                "Install a CUDA build of torch there, or pass --device cpu."
            )
        super().__init__(data, setup)
        self._engines: dict[Level, Engine] = {}

    @property
    def engine(self) -> "Engine":
        return self._engine(Level.STREAMS)

    def _engine(self, level: Level) -> "Engine":
        from cosgnn.training.engine import Engine

        if level not in self._engines:
            data, dataset, setup = self.data, self.data.dataset, self.setup
            self._engines[level] = Engine(
                dataset.graphs,
                dataset.labels,
                data.scorer,
                data.structure,
                device=setup.device,
                memory_share=setup.memory_share,
                merge_twins=not setup.eager,
                record=not setup.eager,
                precision=setup.precision,
                level=min(level, setup.gpu_level),
            )
        return self._engines[level]

    @staticmethod
    def check(method: Method, space: Space) -> None:
        build = not _options_are_tested(method, space)
        if build or HOOKS.keys() & space.axes.keys():
            _check_names(method, space)
        _check_effects(method, space)
        for name, axis in space.axes.items():
            for value in axis.extremes:
                training, options = divide(space.first | {name: value})
                try:
                    TrainConfig(**training)
                    if build and not method.needs_trial_batch:
                        from cosgnn.training.model.building import check_network

                        check_network(method.network, options)
                except (ValueError, TypeError) as error:
                    named = (word for word in re.findall(r"\w+", str(error)) if word in space.axes)
                    place = space.places[next(named, name)]
                    raise InputError(f"{place}: for {method.name}, {error}") from None

    def run(self, fits: Sequence[Fit]) -> Iterator[FitResult]:
        for level in sorted({fit.gpu_level for fit in fits}):
            specs = [self.spec(fit) for fit in fits if fit.gpu_level == level]
            try:
                yield from self._engine(level).run(specs)
            except Exception as error:
                if machine_fault(error):
                    raise
                # Otherwise the engine raises only once the device is unusable.
                raise WorkerBroken(summary(error)) from error

    def start(self, fit: Fit) -> Fitting:
        return NeuralFitting(self._engine(fit.gpu_level), self.spec(fit))

    def count_parameters(self, fit: Fit) -> int:
        return self.engine.count_parameters(self.spec(fit))

    @staticmethod
    def load(
        method: Method,
        details: Mapping[str, Any],
        tensors: Mapping[str, "Tensor"],
        scorer: Scorer,
        device: str,
    ) -> FittedModel:
        from bench.methods.network_model import NetworkModel

        return NetworkModel.load(method.network, details, tensors, scorer, device)

    def spec(self, fit: Fit) -> FitSpec:
        training, options = divide(fit.config)
        training.setdefault("epochs", self.setup.epochs)
        if training.get("optimizer") == "adamw":
            training.setdefault("weight_decay", ADAMW_DECAY)
        return FitSpec(
            key=fit.key,
            network=self.setup.methods[fit.search.method].network,
            options=options,
            split=self.data.splits[fit.search.fold],
            config=TrainConfig(**training),
            seed=fit.seed,
            prune_below=fit.prune_below,
        )


class NeuralFitting(Fitting, Timed):
    def __init__(self, engine: "Engine", spec: FitSpec) -> None:
        self._engine, self._loop = engine, engine.start(spec)
        self._gave_model = False
        self._predicts_singly: bool | None = None

    @property
    def is_over(self) -> bool:
        return bool(self._loop.status)

    def step(self) -> None:
        self._engine.perform(self._loop, self._loop.epoch())
        self.epochs += 1

    @property
    def latest(self) -> Epoch:
        if self._loop.status == "diverged":
            return Epoch()
        validation, curves = next(iter(self._loop.spec.split.validation)), self._loop.history.curves
        return Epoch(*(curves[n.replace("validation", validation)][-1] for n in Epoch._fields))

    def best(self, validation: str) -> tuple[float, np.ndarray] | None:
        if self._loop.status == "diverged":
            return None
        best = self._loop.history.best[validation]
        return best.loss, best.predictions

    def result(self) -> FitResult:
        return self._engine.perform(self._loop, self._loop.result())

    def checkpoint(self) -> Any:
        return self.epochs, self._loop.checkpoint()

    def restore(self, checkpoint: Any) -> None:
        self.epochs, state = checkpoint
        with self._engine.settings():
            self._loop.restore(state)

    def close(self) -> None:
        # A later fit would overwrite the weights of a model that has been handed out.
        if self._gave_model or self._predicts_singly is not None:
            self._loop.trainer.stream.close()
        else:
            self._engine.retire(self._loop)

    def model(self) -> FittedModel:
        from bench.methods.network_model import NetworkModel

        model, spec, structure = self._loop.trainer.model, self._loop.spec, self._engine.structure
        self._gave_model, statistics = True, (list[str](), list[str]())
        if structure and model.network.uses_structure:
            kept = without(structure, parse_statistics(spec.config.without_statistics))
            statistics = (list(kept.node_names), list(kept.graph_names))
        return NetworkModel(model, spec.options, statistics)

    def timed(self) -> Timed:
        """The caller enters `fit_settings` once, so that no measurement includes that."""
        return self

    @property
    def parameters(self) -> int:
        return self._loop.trainer.model.count_parameters()

    @property
    def is_recorded(self) -> bool:
        return self._loop.trainer.recorded

    def train(self) -> None:
        list(self._loop.in_turns(self._loop.train()))
        self._loop.trainer.stream.drain()

    def predict(self, graphs: NDArray[np.int64]) -> None:
        trainer, singly = self._loop.trainer, len(graphs) == 1
        with trainer.stream.active():
            if singly != self._predicts_singly:
                trainer.set_prediction_batch(1 if singly else self._loop.spec.config.batch_size)
                self._predicts_singly = singly
            list(trainer.predict(graphs))
        trainer.stream.drain()


def divide(config: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Settings of the training loop, and options of the network and its own optimiser."""
    keys = set(TRAINING_KEYS).difference(replaced_keys(config))
    training = {name: value for name, value in config.items() if name in keys}
    return training, {name: value for name, value in config.items() if name not in training}


def _options_are_tested(method: Method, space: Space) -> bool:
    """The tests build all of the wide space, so within it the driver need not import torch."""
    if method.needs_trial_batch or not method.network.startswith("cosgnn."):
        return False
    wide = load_spaces("wide").of(method.name).axes
    return all(
        name in wide and all(value in wide[name] for value in axis.extremes)
        for name, axis in divide(space.axes)[1].items()
    )


def _check_effects(method: Method, space: Space) -> None:
    """Refuse the settings of the loop that would change nothing for this method."""
    left_out, decay = space.axes.get("without_statistics"), space.axes.get("lr_decay")
    if left_out and any(left_out.extremes) and not method.uses_structure:
        raise InputError(
            f"{space.places['without_statistics']}: {method.name} reads no statistics, so "
            "without_statistics would change nothing. Set it for the methods that read them."
        )
    if "lr_step" in divide(space.first)[0] and not decay:
        raise InputError(
            f"{space.places['lr_step']}: lr_step would change nothing for {method.name}, as "
            "lr_decay is 1. Set that too, as in lr_decay: 0.5."
        )


def _check_names(method: Method, space: Space) -> None:
    from cosgnn.nn.pyg import signatures
    from cosgnn.nn.pyg.adapter import PyGAdapter
    from cosgnn.training.model.building import SIZES, find_network
    from cosgnn.training.model.hooks import optimiser_settings, own_class

    network = find_network(method.network)
    check_hooks(method.name, own_class(network), space)
    options, is_plain = inspect.signature(network).parameters, issubclass(network, PyGAdapter)
    known = [*TRAINING_KEYS, *(name for name in options if is_plain or name not in SIZES)]
    known += optimiser_settings(network)
    for name in (name for name in space.axes if name not in known):
        wide = load_spaces("wide")
        if name in signatures.SIZES:
            remedy = "The data decides that, unless a plain module's search_space names it."
        elif any(name in layer.axes for _, layer in wide.layers):
            remedy = "Put it under `methods:`, for the methods that have it."
        else:
            remedy = suggest("lr" if name == "learning_rate" else name, known)
        raise InputError(f"{space.places[name]}: {method.name} has no setting {name!r}. {remedy}")
