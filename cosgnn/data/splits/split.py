"""One fold: the graphs that train, validate and test."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cosgnn.cache import content_hash


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    """One fold, as graph indices.

    Set names are unique across `validation` and `test`. The usual fold has one of each, named
    "validation" and "test". The first validation set is the one that a search sees.

    Args:
        train: The graphs to train on.
        validation: Sets of graphs by name, for choosing epochs and configurations.
        test: Sets of graphs by name, for the final scores.

    Example:
        >>> split = usual_split(np.array([0, 1]), np.array([2]), np.array([3]))
        >>> {name: graphs.tolist() for name, graphs in split.sets.items()}
        {'train': [0, 1], 'validation': [2], 'test': [3]}
    """

    train: NDArray[np.int64]
    validation: Mapping[str, NDArray[np.int64]]
    test: Mapping[str, NDArray[np.int64]]

    @property
    def sets(self) -> dict[str, NDArray[np.int64]]:
        return {"train": self.train, **self.validation, **self.test}

    def mapped(self, change: Callable[[str, NDArray[np.int64]], NDArray[np.int64]]) -> "Split":
        """A copy with `change(name, graphs)` in place of each set."""
        return Split(
            train=change("train", self.train),
            validation={name: change(name, graphs) for name, graphs in self.validation.items()},
            test={name: change(name, graphs) for name, graphs in self.test.items()},
        )


def usual_split(
    train: NDArray[np.int64], validation: NDArray[np.int64], test: NDArray[np.int64]
) -> Split:
    """A fold with one validation set and one test set."""
    return Split(train=train, validation={"validation": validation}, test={"test": test})


def splits_fingerprint(splits: Sequence[Split]) -> str:
    """A hash of which graphs are in which set of which fold."""
    parts: list[str | NDArray[np.int64]] = []
    for split in splits:
        for role in ({"train": split.train}, split.validation, split.test):
            parts.append(json.dumps(list(role)))
            parts += [np.asarray(indices, np.int64) for indices in role.values()]
    return content_hash(*parts)
