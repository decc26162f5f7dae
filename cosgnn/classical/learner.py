"""What a method that is not a neural network offers, and what its fits share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.structure.table import Structure

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]

SHARED_BYTES = 2**30


class Workspace:
    """A data set without its classes, and what was lately computed from it.

    Args:
        many_fits: Compute a whole kernel matrix once, and not each block when it is asked for.
    """

    def __init__(
        self, graphs: Graphs, structure: Structure | None = None, *, many_fits: bool = True
    ) -> None:
        self.graphs, self.structure, self.many_fits = graphs, structure, many_fits
        self._kept: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, build: Callable[[], Any]) -> Any:
        """Build something with `nbytes`, or reuse it. Past `SHARED_BYTES`, the oldest go first."""
        if (found := self._kept.pop(key, None)) is None:
            while sum(item.nbytes for item in self._kept.values()) > SHARED_BYTES:
                del self._kept[next(iter(self._kept))]
            found = build()
        self._kept[key] = found
        return found


class Examples(NamedTuple):
    """All that a learner is told of classes."""

    graphs: Indices
    labels: Indices
    """The classes of those graphs."""
    num_classes: int


class Stage(NamedTuple):
    """A fitted classifier."""

    predict: Callable[[Indices], Floats]
    """From graphs to their class probabilities, all above zero."""
    parameters: int


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """One configuration of a method. Its fields are the method's settings.

    Defining one loads neither Numba nor scikit-learn, as the driver does so to check a space.
    """

    patience: ClassVar[float] = math.inf
    """Stages without a better validation score or loss before stopping."""

    def prepare(self, workspace: Workspace, train: Indices) -> Any:
        """The features of every graph. Whatever is fitted for them sees `train` only."""
        return None

    @abstractmethod
    def stages(self, features: Any, examples: Examples, seed: int) -> Iterator[Stage]:
        """Ever closer fits to the examples. Validation picks one, as it picks an epoch."""


def hedge(probabilities: Floats, examples: int) -> Floats:
    """Spread one example's worth over all classes, so that one never seen has a finite loss."""
    return (examples * probabilities + 1 / probabilities.shape[-1]) / (examples + 1)


def require_whole(name: str, value: Any, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, got {value!r}.")


def require_number(name: str, value: Any, low: float, high: float) -> None:
    if type(value) not in (int, float) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, got {value!r}.")


def require_flag(name: str, value: Any) -> None:
    if type(value) is not bool:
        raise InputError(f"{name} must be true or false, got {value!r}.")
