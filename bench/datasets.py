"""A study's data sets: loaded, split and described once, in the driver."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool
from typing import Any

from bench.environment import usable_cores
from bench.fits import Arrays
from cosgnn.data.dataset import Dataset
from cosgnn.data.splits import Split, find_published_splits, splits_fingerprint, stratified_folds
from cosgnn.errors import InputError
from cosgnn.structure.cache import cached_structure
from cosgnn.structure.table import Structure
from search_spaces.study import Study

Progress = Callable[[str, int, int], None]
"""Told what is being done, how much of it is, and how much there is."""


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingData:
    source: str
    """The name or path that the study gave."""
    dataset: Dataset
    splits: list[Split]
    published: bool = False
    structure: Structure | None = None

    @property
    def cost(self) -> float:
        """Rough time of an epoch; each graph adds to the count of batches."""
        return self.dataset.graphs.num_nodes + 10 * self.dataset.graphs.num_graphs

    def describe(self) -> dict[str, Any]:
        classes = list(self.dataset.classes)
        return {
            "fingerprint": self.dataset.fingerprint,
            "splits_fingerprint": splits_fingerprint(self.splits),
            "splits": "published" if self.published else "stratified",
            "folds": len(self.splits),
            "graphs": self.dataset.graphs.num_graphs,
            "classes": classes,
            "positive_class": classes[1] if len(classes) == 2 else None,
        }

    def arrays(self) -> Arrays:
        """The labels and splits, with which a run scores its predictions without the data."""
        arrays = {"labels": self.dataset.labels}
        for fold, split in enumerate(self.splits):
            arrays[f"{fold}/train"] = split.train
            for kind, sets in (("validation", split.validation), ("test", split.test)):
                arrays |= {f"{fold}/{kind}/{name}": graphs for name, graphs in sets.items()}
        return arrays


def load_datasets(study: Study, progress: Progress) -> dict[str, TrainingData]:
    """By name, in the study's order, without their statistics."""
    found: dict[str, TrainingData] = {}
    with ThreadPool(min(len(study.datasets), usable_cores(), 8)) as pool:
        for data in pool.imap(lambda source: _load(source, study, progress), study.datasets):
            name = data.dataset.name
            if found.setdefault(name, data).dataset.fingerprint != data.dataset.fingerprint:
                raise InputError(f"Two different data sets are called {name}. Rename one of them.")
    if study.splits and not any(data.published for data in found.values()):
        raise InputError(
            f"{study.splits} has no split file for {', '.join(found)}. "
            "Name each NAME_splits.json, or leave --splits out."
        )
    return found


def with_structure(data: TrainingData, cliques: bool, progress: Progress) -> TrainingData:
    name = data.dataset.name
    try:
        structure = cached_structure(
            data.dataset.graphs,
            cliques=cliques,
            progress=lambda done, total: progress(f"Statistics of {name}", done, total),
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return replace(data, structure=structure)


def _load(source: str, study: Study, progress: Progress) -> TrainingData:
    from cosgnn.data.loading import load_dataset

    dataset = load_dataset(
        source, study.data_dir, lambda done, total: progress(f"Downloading {source}", done, total)
    ).with_features(study.features)
    if len(dataset.classes) < 2:
        raise InputError(f"All graphs of {dataset.name} have one class. Check its graph labels.")
    if study.splits and (splits := find_published_splits(study.splits, dataset)):
        return TrainingData(source=source, dataset=dataset, splits=splits, published=True)
    try:
        splits = stratified_folds(dataset.labels, study.folds, study.split_seed)
    except InputError as error:
        raise InputError(f"{dataset.name}: {error}") from None
    return TrainingData(source=source, dataset=dataset, splits=splits)
