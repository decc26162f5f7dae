"""The order of a data set's classes, and which of two is the positive one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.tabular.label_words import answer, are_answers, label_key, positive_by_words
from cosgnn.errors import InputError
from cosgnn.text import MOST_LISTED


def find_class(dataset: Dataset, given: str) -> int | None:
    """Find the class that the user means. 1, 1.0 and +1 are one class, and so are yes and TRUE."""
    if given in dataset.classes:
        return dataset.classes.index(given)
    wanted, keys = label_key(given), list(map(label_key, dataset.classes))
    alike = [position for position, key in enumerate(keys) if key == wanted]
    if not alike and are_answers([*keys, wanted]):
        alike = [position for position, key in enumerate(keys) if answer(key) == answer(wanted)]
    return alike[0] if len(alike) == 1 else None


def class_listing(dataset: Dataset) -> str:
    """List the rarest classes with their sizes, for a message."""
    counts = dataset.class_sizes
    rarest = np.argsort(counts, kind="stable")[:MOST_LISTED]
    return ", ".join(f"{dataset.classes[c]} ({counts[c]:,} graphs)" for c in rarest)


def with_positive_second(dataset: Dataset, given: str | None) -> Dataset:
    """Order two classes so that the positive one is second.

    That is the class `given`, or else the one whose name means yes, or else the rarer one.
    """
    if dataset.target_kind != "classes" or len(dataset.classes) != 2:
        return dataset
    if given is None:
        positive = positive_by_words(*dataset.classes)
    elif (positive := find_class(dataset, given)) is None:
        raise InputError(
            f"{dataset.name} has no class {given!r}. "
            f"Give --positive-class one of: {class_listing(dataset)}."
        )
    if positive is None:
        # If the data set has its own split, only training labels are counted, so none leak.
        labels = dataset.labels[dataset.splits[0].train] if dataset.splits else dataset.labels
        positive = int(2 * labels.sum() <= len(labels))
    return _reordered(dataset, [1 - positive, positive])


def in_order_of_appearance(dataset: Dataset, graphs: NDArray[np.int64] | slice) -> Dataset:
    """Order three or more classes as they first appear among these graphs.

    The order decides folds, initial weights and ties, so it must not follow the classes' names.
    """
    if dataset.target_kind != "classes" or len(dataset.classes) < 3:
        return dataset
    met = np.concatenate([dataset.labels[graphs], dataset.labels, np.arange(len(dataset.classes))])
    return _reordered(dataset, np.unique(met, return_index=True)[1].argsort().tolist())


def sorted_positions(classes: Sequence[str]) -> list[int]:
    """The order in which classes are shown: by value if all are numbers, and otherwise by name."""
    keys = list(map(label_key, classes))
    is_numeric = not any(isinstance(key, str) for key in keys)
    return sorted(range(len(classes)), key=lambda i: keys[i] if is_numeric else classes[i])


def _reordered(dataset: Dataset, order: list[int]) -> Dataset:
    if order == sorted(order):
        return dataset
    classes = tuple(dataset.classes[position] for position in order)
    return replace(dataset, labels=np.argsort(order)[dataset.labels], classes=classes)
