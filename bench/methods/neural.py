"""The trainer of all neural methods: it hands their fits to the shared training engine."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from bench.data.training_data import TrainingData
from bench.execution.worker import Setup, WorkerBroken
from bench.fits import Fit
from bench.methods import METHODS, Method, is_own_network
from cosgnn.errors import InputError, machine_fault, suggest, summary
from cosgnn.gpu.levels import Level
from cosgnn.training.spec import FitResult, FitSpec, TrainConfig
from search_spaces.space import Space, load_spaces

if TYPE_CHECKING:
    from cosgnn.training.engine import Engine

TRAINING_KEYS = tuple(f.name for f in fields(TrainConfig) if f.name != "metric")


class NeuralTrainer:
    timed = "bench.measures.timing.neural:NeuralSubject"
    preload = ("cosgnn.training.engine", "cosgnn.ops.cpu")

    def __init__(self, data: TrainingData, setup: Setup) -> None:
        import torch

        if setup.device == "cuda" and not torch.cuda.is_available():
            raise InputError(
                f"A worker was given a GPU, but its torch {torch.__version__} cannot use it. "
                "Install a CUDA build of torch there, or pass --device cpu."
            )
        self._data, self._setup = data, setup
        self._engines: dict[Level, Engine] = {}

    @property
    def engine(self) -> "Engine":
        return self._engine(Level.STREAMS)

    def _engine(self, level: Level) -> "Engine":
        from cosgnn.training.engine import Engine

        if level not in self._engines:
            data, dataset, setup = self._data, self._data.dataset, self._setup
            self._engines[level] = Engine(
                dataset.graphs,
                dataset.labels,
                len(dataset.classes),
                data.structure,
                device=setup.device,
                memory_share=setup.memory_share,
                objective=data.objective,
                raw_units=data.version == 1,
                precision=setup.precision,
                level=min(level, setup.gpu_level),
            )
        return self._engines[level]

    @staticmethod
    def check(method: Method, space: Space) -> None:
        build = not _options_are_tested(method, space)
        if build:
            _check_names(method, space)
        _check_effects(method, space)
        for name, axis in space.axes.items():
            for value in axis.extremes:
                training, options = divide(space.first | {name: value})
                try:
                    TrainConfig(**training)
                    if build and not is_own_network(method):  # That gets a trial batch.
                        from cosgnn.training.building import check_network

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

    def spec(self, fit: Fit) -> FitSpec:
        training, options = divide(fit.config)
        training.setdefault("epochs", self._setup.epochs)
        return FitSpec(
            key=fit.key,
            network=self._setup.methods[fit.search.method].network,
            options=options,
            split=self._data.splits[fit.search.fold],
            config=TrainConfig(metric=self._data.metric, **training),
            seed=fit.seed,
            prune_below=fit.prune_below,
        )


def divide(config: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Settings of the training loop, and options of the network."""
    training = {name: value for name, value in config.items() if name in TRAINING_KEYS}
    return training, {name: value for name, value in config.items() if name not in training}


def _options_are_tested(method: Method, space: Space) -> bool:
    """The tests build all of the wide space, so within it the driver need not import torch."""
    if method.name not in METHODS:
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
    if "lr_step" in space.axes and not decay:
        raise InputError(
            f"{space.places['lr_step']}: lr_step would change nothing for {method.name}, as "
            "lr_decay is 1. Set that too, as in lr_decay: 0.5."
        )


def _check_names(method: Method, space: Space) -> None:
    from cosgnn.nn.pyg import signatures
    from cosgnn.nn.pyg.adapter import PyGAdapter
    from cosgnn.training.building import SIZES, find_network

    options = inspect.signature(find_network(method.network)).parameters
    is_plain = issubclass(find_network(method.network), PyGAdapter)
    known = [*TRAINING_KEYS, *(name for name in options if is_plain or name not in SIZES)]
    for name in (name for name in space.axes if name not in known):
        wide = load_spaces("wide")
        if name in signatures.SIZES:
            remedy = "The data decides that, unless a plain module's search_space names it."
        elif any(name in wide.of(other).axes for other in METHODS):
            remedy = "Put it under `methods:`, for the methods that have it."
        else:
            remedy = suggest("lr" if name == "learning_rate" else name, known)
        raise InputError(f"{space.places[name]}: {method.name} has no setting {name!r}. {remedy}")
