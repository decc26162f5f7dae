"""Choosing the splits that suit a data set."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.chemistry.molecules import scaffold_ranks
from cosgnn.data.classes import in_order_of_appearance
from cosgnn.data.dataset import Dataset
from cosgnn.data.duplicates.copies import copy_groups
from cosgnn.data.options import DATA_VERSION
from cosgnn.data.splits import Split, stratified_folds
from cosgnn.data.splits.folds import grouped_folds, number_by_appearance
from cosgnn.data.splits.published import find_published_splits
from cosgnn.data.splits.shifts import concept_split, covariate_split
from cosgnn.errors import InputError

_VALUE_BANDS = 5
_VALIDATION_PARTS = 10


class Splits(NamedTuple):
    folds: list[Split]
    kind: str
    """One of published, official, regenerated, scaffold, user, shift, grouped and stratified."""


def make_splits(
    dataset: Dataset,
    folds: int,
    seed: int,
    published: str | Path | None = None,
    version: int = DATA_VERSION,
) -> Splits:
    """Split a data set into training, validation and test graphs.

    The first of these that applies is used: a published file, the data set's own split, a
    distribution shift, and cross-validation. In every split that is drawn here, the copies of a
    molecule stay together.

    Args:
        dataset: It must have labels.
        folds: The number of folds, at least 3. It matters only for cross-validation.
        seed: Fixes whatever is drawn at random.
        published: A folder that may hold NAME_splits.json.
        version: As in `DataOptions`.

    Example:
        >>> from cosgnn.data.loading import load_dataset
        >>> folds, kind = make_splits(load_dataset("demo-cycles"), folds=10, seed=0)
        >>> kind, len(folds), len(folds[0].train), len(folds[0].test["test"])
        ('stratified', 10, 120, 15)
    """
    if dataset.target_kind == "none":
        raise InputError(f"{dataset.name} has no labels to learn from. Add a table of labels.")
    from_file = find_published_splits(published, dataset) if published else None
    given = from_file or dataset.splits
    # Finding the copies takes time, so it is skipped if no set has to be drawn.
    is_drawn = not (given and all(split.validation for split in given))
    drawn = _for_drawing(dataset) if is_drawn and version > 1 else dataset
    try:
        if given:
            completed = [_with_validation(split, drawn, seed) for split in given]
            _check_groups(completed, dataset)
            return Splits(completed, "published" if from_file else dataset.split_origin or "user")
        if dataset.shift:
            return Splits([shift_split(drawn, _domains(dataset, version), seed)], "shift")
        kind = "stratified" if dataset.groups is None else "grouped"
        return Splits(_cross_validation(drawn, folds, seed), kind)
    except InputError as error:
        cause = ""
        if drawn.groups is not dataset.groups:
            cause = (
                " Copies and salts of one molecule are one group. If they should be apart, as "
                "ionic liquids or conformers may be, give a split of your own with --split-column."
            )
        raise InputError(f"{dataset.name}: {error}{cause}") from None


def shift_split(dataset: Dataset, domain: NDArray[np.int64], seed: int) -> Split:
    """Split by each graph's domain, for the data set's distribution shift.

    A whole group goes where its graph with the lowest domain goes, so a salt stays with its parent.
    """
    groups = (
        np.arange(len(domain)) if dataset.groups is None else number_by_appearance(dataset.groups)
    )
    by_domain = np.argsort(domain, kind="stable")
    leaders = by_domain[np.unique(groups[by_domain], return_index=True)[1]]
    if dataset.shift.endswith("covariate"):
        split = covariate_split(domain[leaders], seed)
    elif dataset.target_kind == "classes" and len(dataset.classes) > 2:
        raise InputError("a concept shift needs two classes. Use a covariate shift.")
    else:
        labels = dataset.labels[leaders].reshape(len(leaders), -1).astype(np.float64)
        means = np.ma.masked_invalid(labels).mean(axis=1).filled(0)
        split = concept_split(domain[leaders], means, seed)
    return split.mapped(lambda _, chosen: np.flatnonzero(np.isin(groups, chosen)))


def _for_drawing(dataset: Dataset) -> Dataset:
    """Prepare a data set for drawing splits.

    Its classes get an order that does not depend on their names, and the copies of a molecule are
    put in one group.
    """
    dataset = in_order_of_appearance(
        dataset, dataset.splits[0].train if dataset.splits else slice(None)
    )
    if not dataset.is_molecular or (copies := copy_groups(dataset)).max() + 1 == len(copies):
        return dataset
    if dataset.groups is None:
        return replace(dataset, groups=copies)
    from scipy.sparse import coo_array, csgraph

    count = len(copies)
    ends = (number_by_appearance(dataset.groups), count + copies)
    links = coo_array((np.ones(count), ends), shape=(2 * count, 2 * count))
    joined = csgraph.connected_components(links, directed=False)[1][ends[0]]
    return replace(dataset, groups=number_by_appearance(joined))


def _cross_validation(dataset: Dataset, folds: int, seed: int) -> list[Split]:
    if dataset.groups is None:
        return stratified_folds(_strata(dataset, max(folds, 1)), folds, seed)
    band = -(-len(dataset.labels) // _VALUE_BANDS)
    return grouped_folds(_strata(dataset, band), dataset.groups, folds, seed)


def _strata(dataset: Dataset, band: int) -> NDArray[np.int64]:
    """What the folds are stratified by: the class, the rarest positive task, or the value's rank.

    Values are stratified in runs of `band` graphs.
    """
    labels = dataset.labels
    if dataset.target_kind == "classes":
        return labels
    if dataset.target_kind == "values":
        return np.argsort(np.argsort(labels[:, 0], kind="stable")) // band
    positive = labels == 1
    positive = positive[:, np.argsort(positive.sum(axis=0), kind="stable")]
    return np.where(positive.any(axis=1), positive.argmax(axis=1), -1)


def _domains(dataset: Dataset, version: int) -> NDArray[np.int64]:
    if dataset.shift.startswith("size"):
        return np.diff(dataset.graphs.node_ptr)
    if dataset.smiles is None:
        raise InputError("scaffolds need molecules read from SMILES. Use a size shift.")
    return scaffold_ranks(dataset.smiles.tolist(), of_parents=version > 1)


def _with_validation(split: Split, dataset: Dataset, seed: int) -> Split:
    """If the split has no validation set, take a tenth of its training graphs for one."""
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
