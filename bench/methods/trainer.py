"""The interface between a method and all that uses it: sweeps, Tune, export and timing."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.data.training_data import TrainingData
from bench.fits import Fit
from cosgnn.errors import InputError
from cosgnn.gpu.levels import Level
from cosgnn.training.scorers import Scorer
from cosgnn.training.spec import DEFAULT_PRECISION, FitResult, Precision
from cosgnn.workspace import Workspace
from search_spaces.space import Space
from search_spaces.study import FIT_TIMEOUT

if TYPE_CHECKING:
    from torch import Tensor

    from bench.methods.method import Method


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What all fits of a sweep share."""

    methods: Mapping[str, "Method"]
    epochs: int
    device: str
    precision: Precision = DEFAULT_PRECISION
    gpu_level: Level = Level.STREAMS
    """The most that any fit may ask of a GPU."""
    memory_share: float = 1.0
    fit_timeout: float = FIT_TIMEOUT
    import_path: tuple[str, ...] = ()
    """Folders with the user's own code, for workers on the driver's machine."""
    code: Mapping[str, str] = field(default_factory=dict)
    """The hash of each method's own code, under which its fits are recorded."""
    max_parameters: int | None = None
    """A trainer that cannot `count_parameters` beforehand must keep to this as it trains."""
    many_fits: bool = True
    """Whether work that only pays off over many fits should be done."""
    eager: bool = False
    """Whether networks must do without recorded steps and merged twins."""


class WorkerBroken(Exception):
    """This process can train nothing more, as after a CUDA fault."""


class FittedModel(ABC):
    """A trained model, which predicts any graphs that have the training data's features."""

    statistics: tuple[Sequence[str], Sequence[str]] = ((), ())
    """The names of the node and the graph statistics that it reads."""
    node_labels: Sequence[NDArray[np.int64]] = ()
    """For each column of node labels, the values that occurred in training."""
    reads_edge_features = False
    """Whether it reads them from the edges, and not only where they were folded into the nodes."""
    fields_read: Collection[str] = ()
    """The further fields of the graphs that it reads, such as `pos`."""
    is_thread_safe = True

    @abstractmethod
    def predict(self, workspace: Workspace, embeddings: bool = False) -> NDArray[np.float32]:
        """Return [graphs, outputs]. With `embeddings`, any vector of each graph follows."""

    @abstractmethod
    def save(self) -> tuple[dict[str, Any], dict[str, "Tensor"]]:
        """Return the JSON values and the tensors from which `Trainer.load` makes it again."""

    def embed_exactly(self, workspace: Workspace) -> NDArray[np.float64]:
        """Return each graph's vector in double precision, if its trainer `embeds`."""
        raise NotImplementedError


class Epoch(NamedTuple):
    """What is known of a fit after an epoch. It is of the first validation set."""

    train_loss: float = math.nan
    validation_loss: float = math.nan
    validation_score: float = math.nan


class Fitting(ABC):
    """One fit in progress. Making it does all of the method's preprocessing."""

    epochs = 0
    """How many have been trained. The stages of trees and kernels count as epochs."""

    @property
    @abstractmethod
    def is_over(self) -> bool: ...

    @abstractmethod
    def step(self) -> None:
        """Train and validate one more epoch."""

    @property
    @abstractmethod
    def latest(self) -> Epoch: ...

    @abstractmethod
    def best(self, validation: str) -> tuple[float, np.ndarray] | None:
        """The loss and the predictions of the best epoch so far on this validation set."""

    @abstractmethod
    def result(self) -> FitResult:
        """End the fit, and predict the test graphs from its best epochs."""

    def checkpoint(self) -> Any:
        """Return what `restore` needs. By default that trains the same epochs again."""
        return self.epochs

    def restore(self, checkpoint: Any) -> None:
        while self.epochs < checkpoint and not self.is_over:
            self.step()

    def close(self) -> None:  # noqa: B027
        """Give up what it holds on the device."""

    def model(self) -> FittedModel:
        """The model of the best epoch, once `result` has been called."""
        raise InputError("Its trainer keeps no model, so it cannot be exported.")

    def timed(self) -> "Timed":
        raise InputError("Its trainer keeps no model, so it cannot be timed.")


class Timed(ABC):
    """The actions of a fit that a timing measures. Each returns once the device is idle."""

    @property
    @abstractmethod
    def parameters(self) -> int: ...

    @property
    def is_recorded(self) -> bool:
        """Whether its training steps have been replayed from a recording."""
        return False

    @abstractmethod
    def train(self) -> None:
        """Pass once over the training graphs; for a method without epochs, do the whole fit."""

    @abstractmethod
    def predict(self, graphs: NDArray[np.int64]) -> None: ...


class Trainer:
    """Trains the methods of one family on one data set. A worker keeps it from bundle to bundle.

    A trainer defines `run`, `start` or both, and needs `start` and `load` to export its models.
    It reads no test label. A long fit calls `cosgnn.progress.note_progress` now and then, or it
    counts as hanging.
    """

    uses_gpu: ClassVar[bool] = True
    """If not, it runs on CPU workers, beside those that have a GPU."""
    embeds: ClassVar[bool] = False
    """Whether its models give each graph a vector."""
    preload: ClassVar[tuple[str, ...]] = ()
    """Modules that it imports late, which a private Ray imports once for all workers."""

    def __init__(self, data: TrainingData, setup: Setup) -> None:
        self.data, self.setup = data, setup

    @staticmethod
    def check(method: "Method", space: Space) -> None:
        """Raise `InputError` if the method cannot take some setting of the space."""

    @staticmethod
    def epoch_settings(method: "Method", config: Mapping[str, Any], epoch: int) -> dict[str, Any]:
        """What validation chose by picking this epoch, under the names that a user knows."""
        return {"epoch": epoch}

    def run(self, fits: Sequence[Fit]) -> Iterator[FitResult]:
        """Train many fits, and yield a result under each one's `key` as it ends."""
        for fit in fits:
            with closing(self.start(fit)) as fitting:
                while not fitting.is_over:
                    fitting.step()
                result = fitting.result()
            yield result

    def start(self, fit: Fit) -> Fitting:
        """Begin one fit, which gives the same result as it does in `run`."""
        if type(self).run is Trainer.run:
            raise NotImplementedError(f"{type(self).__name__} defines neither run nor start.")
        (result,) = self.run([fit])
        return _FinishedFitting(result)

    def count_parameters(self, fit: Fit) -> int | None:
        """The size of the fit's model, if that is known without training it."""
        return None

    @staticmethod
    def load(
        method: "Method",
        details: Mapping[str, Any],
        tensors: Mapping[str, "Tensor"],
        scorer: Scorer,
        device: str,
    ) -> FittedModel:
        """Make a model from what `FittedModel.save` gave, with its `config` and statistics."""
        raise InputError(f"The trainer of {method.name} keeps no model.")

    @classmethod
    def exports(cls) -> bool:
        return cls.load is not Trainer.load


class _FinishedFitting(Fitting):
    """Steps through the curves of a fit whose trainer can only run it whole."""

    def __init__(self, result: FitResult) -> None:
        validation = next(iter(result.selections), "")
        names = (name.replace("validation", validation) for name in Epoch._fields)
        self._result, self._curves = result, [result.curves.get(name, []) for name in names]

    @property
    def is_over(self) -> bool:
        return self.epochs >= max(1, *map(len, self._curves))

    def step(self) -> None:
        self.epochs += 1

    @property
    def latest(self) -> Epoch:
        return Epoch(*((curve[: self.epochs] or [math.nan])[-1] for curve in self._curves))

    def best(self, validation: str) -> tuple[float, np.ndarray] | None:
        chosen = self._result.selections.get(validation)
        return (chosen.loss, chosen.probabilities[validation]) if chosen else None

    def result(self) -> FitResult:
        return self._result
