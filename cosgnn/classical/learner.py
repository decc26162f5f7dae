"""What a method that is not a network offers: features, and estimators on top of them.

Both consist of plain arrays once they are fitted, so a saved model holds no code.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.options import check_fields
from cosgnn.workspace import Workspace

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]
Arrays = Mapping[str, NDArray[Any]]


class Features(ABC):
    """Turns each graph into a row of numbers, by what was learnt from the training graphs."""

    @abstractmethod
    def rows(self, workspace: Workspace, graphs: Indices) -> Floats:
        """Return [graphs, features], for the training data or for any other graphs."""

    @property
    def arrays(self) -> Arrays:
        """What `Learner.load_features` makes these features from again."""
        return {}


@dataclass(frozen=True, eq=False)
class Estimator(ABC):
    """A fitted classifier or regressor. Its fields are arrays or numbers, and are all it saves."""

    @abstractmethod
    def predict(self, rows: Floats) -> Floats:
        """Return each class's probability, all above zero, or one column of values."""

    @property
    @abstractmethod
    def parameters(self) -> int: ...


class Examples(NamedTuple):
    """The training graphs that have a label in one column."""

    table: Floats
    """The features of all training graphs."""
    known: Indices
    """The rows of `table` that have a label."""
    labels: NDArray[Any]
    """The classes or standardised values of those rows."""


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """One configuration of a method. Its fields are the method's settings.

    `classifiers`, `regressors` and `detectors` yield ever closer fits, which are called stages.
    Validation picks one of them, as it picks an epoch of a network. A learner defines those that
    its method's kinds of target need.

    Defining one loads neither Numba nor scikit-learn, as the driver does so to check a space.
    """

    patience: ClassVar[float] = math.inf
    """Stages without a better validation score or loss before stopping."""
    estimators: ClassVar[tuple[type[Estimator], ...]] = ()
    """The kinds that it yields. A saved model can name no others."""

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def reads_edge_features(self) -> bool:
        return False

    def stage_settings(self, stage: int) -> dict[str, Any]:
        """What validation chose by picking this stage, which counts from 1."""
        return {"stage": stage}

    @abstractmethod
    def fit_features(self, workspace: Workspace, train: Indices) -> Features:
        """Whatever is fitted here must see the graphs `train` only."""

    @abstractmethod
    def load_features(self, arrays: Arrays) -> Features: ...

    def classifiers(self, examples: Examples, classes: int, seed: int) -> Iterator[Estimator]:
        """The examples are of at least two of the classes."""
        raise NotImplementedError

    def regressors(self, examples: Examples, absolute: bool, seed: int) -> Iterator[Estimator]:
        """With `absolute`, the absolute error counts and not the squared one."""
        raise NotImplementedError

    def detectors(self, table: Floats, seed: int) -> Iterator[Estimator]:
        """From the features of normal graphs. Each gives one column, higher for stranger ones."""
        raise NotImplementedError


def smoothed(probabilities: Floats, examples: int) -> Floats:
    """Spread one example's worth over all classes, so that one never seen has a finite loss."""
    return (examples * probabilities + 1 / probabilities.shape[-1]) / (examples + 1)
