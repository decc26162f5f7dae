"""Choosing the splits that suit a data set."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import pointers
from cosgnn.data.shifts import concept_split, covariate_split
from cosgnn.data.splits import (
    Split,
    check_folds,
    find_published_splits,
    random_words,
    rotate_parts,
    stratified_folds,
)
from cosgnn.errors import InputError

_VALUE_BANDS = 5
_VALIDATION_PARTS = 10


class Splits(NamedTuple):
    folds: list[Split]
    kind: str
    """published, official, regenerated, user, shift, grouped or stratified."""


def make_splits(
    dataset: Dataset, folds: int, seed: int, published: str | Path | None = None
) -> Splits:
    """The first that applies: a published file, the set's own split, a shift, cross-validation.

    Args:
        folds: Matters only for cross-validation.
        published: A folder that may hold NAME_splits.json.
    """
    if dataset.target_kind == "none":
        raise InputError(f"{dataset.name} has no labels to learn from. Add a table of labels.")
    from_file = find_published_splits(published, dataset) if published else None
    try:
        if given := from_file or dataset.splits:
            completed = [_with_validation(split, dataset, seed) for split in given]
            _check_groups(completed, dataset)
            return Splits(completed, "published" if from_file else dataset.split_origin or "user")
        if dataset.shift:
            return Splits([shift_split(dataset, _domains(dataset), seed)], "shift")
        kind = "stratified" if dataset.groups is None else "grouped"
        return Splits(_cross_validation(dataset, folds, seed), kind)
    except InputError as error:
        raise InputError(f"{dataset.name}: {error}") from None


def shift_split(dataset: Dataset, domain: NDArray[np.int64], seed: int) -> Split:
    if dataset.shift.endswith("covariate"):
        return covariate_split(domain, seed)
    if dataset.target_kind == "classes" and len(dataset.classes) > 2:
        raise InputError("a concept shift needs two classes. Use a covariate shift.")
    labels = np.ma.masked_invalid(dataset.labels.reshape(len(domain), -1).astype(np.float64))
    return concept_split(domain, labels.mean(axis=1).filled(0), seed)


def grouped_folds(
    strata: NDArray[np.int64], groups: NDArray[np.int64], folds: int, seed: int
) -> list[Split]:
    """Deal whole groups, largest first, each to the part that has least of its strata."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    _, strata, totals = np.unique(strata, return_inverse=True, return_counts=True)
    check_folds(folds, len(sizes), "groups")
    members, starts = strata[np.argsort(groups, kind="stable")], pointers(sizes)
    # Whole numbers, so that ties fall the same way on every machine.
    weights = (1 << 30) // totals
    filled, part_sizes = np.zeros((len(totals), folds), np.int64), np.zeros(folds, np.int64)
    part = np.empty(len(sizes), np.int64)
    for group in np.lexsort((random_words(seed, len(sizes)), -sizes)):
        own = members[starts[group] : starts[group + 1]]
        part[group] = best = np.lexsort((part_sizes, filled[own].sum(axis=0)))[0]
        np.add.at(filled[:, best], own, weights[own])
        part_sizes[best] += len(own)
    return rotate_parts(part[groups], folds)


def _cross_validation(dataset: Dataset, folds: int, seed: int) -> list[Split]:
    if dataset.groups is None:
        return stratified_folds(_strata(dataset, max(folds, 1)), folds, seed)
    band = -(-len(dataset.labels) // _VALUE_BANDS)
    return grouped_folds(_strata(dataset, band), dataset.groups, folds, seed)


def _strata(dataset: Dataset, band: int) -> NDArray[np.int64]:
    """What to spread evenly: the class, the rarest positive task, or runs of `band` by value."""
    labels = dataset.labels
    if dataset.target_kind == "classes":
        return labels
    if dataset.target_kind == "values":
        return np.argsort(np.argsort(labels[:, 0], kind="stable")) // band
    positive = labels == 1
    positive = positive[:, np.argsort(positive.sum(axis=0), kind="stable")]
    return np.where(positive.any(axis=1), positive.argmax(axis=1), -1)


def _domains(dataset: Dataset) -> NDArray[np.int64]:
    if dataset.shift.startswith("size"):
        return np.diff(dataset.graphs.node_ptr)
    from cosgnn.data.readers.molecules import scaffold_ranks

    if dataset.smiles is None:
        raise InputError("scaffolds need molecules read from SMILES. Use a size shift.")
    return scaffold_ranks(dataset.smiles.tolist())


def _with_validation(split: Split, dataset: Dataset, seed: int) -> Split:
    """A split into training and test graphs gives a tenth of the former for validation."""
    if split.validation:
        return split
    training = dataset.select(split.train)
    units = len(split.train if training.groups is None else np.unique(training.groups))
    held_out = _cross_validation(training, max(min(_VALIDATION_PARTS, units), 3), seed)[0]
    chosen = held_out.test["test"]
    return replace(
        split, train=np.delete(split.train, chosen), validation={"validation": split.train[chosen]}
    )


def _check_groups(splits: list[Split], dataset: Dataset) -> None:
    if (groups := dataset.groups) is None:
        return
    for split in splits:
        for (one, first), (other, second) in combinations(split.sets.items(), 2):
            if len(shared := first[np.isin(groups[first], groups[second])]):
                raise InputError(
                    f"the group of graph {dataset.source_rows[shared[0]]} (counted from 0) is in "
                    f"both the {one} and the {other} set of the given split. Correct the split, "
                    "or leave group_column out."
                )
