"""What a study does to a data set between reading it and training on it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.damage import remove_edges
from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import Graphs
from cosgnn.data.io.text import as_number
from cosgnn.data.splits import MIN_FOLDS, Split, random_words
from cosgnn.errors import InputError
from search_spaces.study import DataSettings

_FEW_CLASSES = 10


def wants_edge_features(dataset: Dataset, settings: DataSettings) -> bool:
    """By default, molecules get their bonds' features, and other sets those that were named."""
    if settings.edge_features is not None:
        return settings.edge_features
    has_bonds = dataset.has_molecule_codes or dataset.has_bond_types
    return has_bonds or bool(settings.edge_labels or settings.edge_attributes)


def chosen_features(dataset: Dataset, settings: DataSettings, seed: int) -> Dataset:
    """The edges and the kinds of feature that the settings leave."""
    if settings.remove_edges:
        dataset = remove_edges(dataset, settings.remove_edges, seed)
    return dataset.with_features(settings.features)


def without_edge_features(graphs: Graphs) -> Graphs:
    """For a study that does not use them, so that no method that could read them has more."""
    return replace(
        graphs,
        edge_labels=graphs.edge_labels[:, :0].copy(),
        edge_attributes=graphs.edge_attributes[:, :0].copy(),
    )


def refuse_measurements(dataset: Dataset) -> None:
    """Many whole numbers are classes only if they run without a gap and each has some graphs."""
    if dataset.target_kind != "classes" or len(dataset.classes) <= _FEW_CLASSES:
        return
    numbers = [n for name in dataset.classes if (n := as_number(name)) is not None]
    sizes = dataset.class_sizes
    if len(numbers) == len(sizes):
        is_doubtful = sizes.min() < MIN_FOLDS or np.ptp(numbers) >= len(numbers)
        doubt = "look like measurements. Pass --task regression to predict them as numbers"
    else:
        is_doubtful = np.median(sizes) < 2
        doubt = "look like names of graphs. Name another column with --label-columns"
    if is_doubtful:
        raise InputError(
            f"{dataset.name}: the {len(sizes):,} different labels of its {sizes.sum():,} graphs "
            f"{doubt}, or pass --task classification if they are classes."
        )


def sample(
    dataset: Dataset, splits: list[Split], size: int, seed: int
) -> tuple[Dataset, list[Split]]:
    """About `size` graphs, each in the sets that it was in. No set loses a whole class."""
    count = len(dataset.labels)
    strata = np.zeros((count, 3), np.int64)
    if dataset.target_kind == "classes":
        strata[:, 0] = dataset.labels
    for number, graphs in enumerate(splits[0].sets.values(), 1):
        strata[graphs, 1] = number
    for number, split in enumerate(splits):
        strata[np.concatenate(list(split.test.values())), 2] = number
    _, stratum, sizes = np.unique(strata, axis=0, return_inverse=True, return_counts=True)
    order = np.lexsort((random_words(seed, count), stratum))
    place = np.arange(count) - np.repeat(sizes.cumsum() - sizes, sizes)
    kept = np.sort(order[place * count < np.repeat(sizes, sizes) * size])

    def within(_: str, graphs: NDArray[np.int64]) -> NDArray[np.int64]:
        if not len(chosen := graphs[np.isin(graphs, kept)]):
            raise InputError(f"A sample of {dataset.name} leaves a set empty. Raise --max-graphs.")
        return kept.searchsorted(chosen)

    note = f"Only a sample of {len(kept):,} of its {count:,} graphs is used."
    chosen = dataset.select(kept)
    return replace(chosen, notes=(*chosen.notes, note)), [split.mapped(within) for split in splits]
