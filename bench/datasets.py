"""A study's data sets: loaded, split and described once, in the driver."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bench import shaping
from bench.environment import usable_cores
from bench.fits import Arrays
from bench.tasks import Task, find_task
from cosgnn.data.dataset import Dataset
from cosgnn.data.incidence import edges_into_nodes
from cosgnn.data.options import DATA_VERSION, DataOptions
from cosgnn.data.splits import Split, splits_fingerprint
from cosgnn.errors import InputError
from cosgnn.structure.cache import cached_structure
from cosgnn.structure.table import Structure
from search_spaces.fields import InMemory
from search_spaces.study import DataSettings, Study
from search_spaces.variants import Variant

Progress = Callable[[str, int, int], None]
"""Told what is being done, how much of it is, and how much there is."""
Loaded = TypeVar("Loaded")

_FEATURES = ("node_labels", "node_attributes", "edge_labels", "edge_attributes")
IMBALANCED = 0.9
"""Once one class has this share, accuracy mostly rewards ignoring the others."""


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingData:
    source: str
    """The name or path that the study gave; empty for a data set in memory."""
    dataset: Dataset
    splits: list[Split]
    split_kind: str = "stratified"
    sampled: bool = False
    """Whether `max_graphs` left graphs out."""
    structure: Structure | None = None
    objective: str = "classes"
    metric: str = "accuracy"
    """What selects epochs and configurations."""
    settings: DataSettings = field(default_factory=DataSettings)
    """With the defaults that depend on the data filled in."""
    budget: Mapping[str, int] = field(default_factory=dict)
    """Its own trials and epochs, where it has them in place of the study's."""
    widths: tuple[int, ...] = ()
    """Columns of node labels and attributes, then of the edges', before any were folded in."""
    forms: Mapping[str, "TrainingData"] = field(default_factory=dict)
    """What the variants that change the graphs train on, by name. Equal ones are one object."""
    version: int = DATA_VERSION
    """That of the rules by which it was read and split."""

    def form(self, variant: str) -> "TrainingData":
        return self.forms.get(variant, self)

    @property
    def options(self) -> DataOptions:
        return data_options(self.settings, regression=self.objective == "values")

    @property
    def cost(self) -> float:
        """Rough time of an epoch; each graph adds to the count of batches."""
        return self.dataset.graphs.num_nodes + 10 * self.dataset.graphs.num_graphs

    def describe(self) -> dict[str, Any]:
        dataset = self.dataset
        binary = dataset.target_kind == "classes" and len(dataset.classes) == 2
        return {
            "fingerprint": dataset.fingerprint,
            "splits_fingerprint": splits_fingerprint(self.splits),
            "splits": self.split_kind,
            "shift": dataset.shift,
            "folds": len(self.splits),
            "validation_sets": list(self.splits[0].validation),
            "graphs": dataset.graphs.num_graphs,
            "sampled": self.sampled,
            "target_kind": dataset.target_kind,
            "classes": list(dataset.classes),
            "positive_class": dataset.classes[1] if binary else None,
            "metric": self.metric,
            "settings": self.settings.model_dump(mode="json", exclude_defaults=True),
            "budget": dict(self.budget),
            "notes": list(dataset.notes),
        }

    def arrays(self) -> Arrays:
        """The labels and splits, with which a run scores its predictions without the data."""
        arrays = {"labels": self.dataset.labels}
        for fold, split in enumerate(self.splits):
            arrays[f"{fold}/train"] = split.train
            for kind, sets in (("validation", split.validation), ("test", split.test)):
                arrays |= {f"{fold}/{kind}/{name}": graphs for name, graphs in sets.items()}
        return arrays


def data_options(settings: DataSettings, **others: Any) -> DataOptions:
    """The part of the settings that says how to read a source."""
    names = {option.name for option in fields(DataOptions)}
    return DataOptions(**settings.model_dump(include=names) | others)


def read_source(
    source: Any, data_dir: Path | None, options: DataOptions, progress: Progress
) -> Dataset:
    from cosgnn.data.loading import load_dataset

    if isinstance(source, InMemory):
        return replace(load_dataset(source.graphs, options=options), name=source.name)
    return load_dataset(
        source, data_dir, lambda done, total: progress(f"Reading {source}", done, total), options
    )


def load_all(study: Study, load: Callable[[Any], Loaded]) -> list[Loaded]:
    """Load side by side. One message names every data set that cannot be had."""
    from cosgnn.data.loading import available_datasets

    def attempt(source: Any) -> Any:
        try:
            return load(source)
        except InputError as error:
            return error

    sources, found = study.datasets, dict[Any, Any]()
    local = {name.lower() for name in available_datasets(study.data_dir)} if sources[1:] else set()
    with ThreadPool(min(len(sources), usable_cores(), 8)) as pool:
        # What may be missing goes first, so that its message does not wait for the rest.
        for at_hand in (False, True):
            turn = [source for source in sources if (str(source).lower() in local) == at_hand]
            found |= dict(zip(turn, pool.imap(attempt, turn), strict=True))
            if errors := {
                s: str(item) for s, item in found.items() if isinstance(item, InputError)
            }:
                break
    if not errors:
        return [found[source] for source in sources]
    message = "\n".join(dict.fromkeys(errors.values()))
    others = [source for source in sources if source not in errors]
    if others and all(isinstance(source, str) for source in sources):
        message += f" To run on the others alone, pass --datasets {','.join(others)}"
    raise InputError(message)


def load_datasets(
    study: Study, progress: Progress, variants: Sequence[Variant] = ()
) -> dict[str, TrainingData]:
    """By name, in the study's order, without their statistics."""
    found: dict[str, TrainingData] = {}
    for data in load_all(study, lambda source: _load(source, study, variants, progress)):
        name = data.dataset.name
        if found.setdefault(name, data).dataset.fingerprint != data.dataset.fingerprint:
            raise InputError(f"Two different data sets are called {name}. Rename one of them.")
    if study.splits and not any(data.split_kind == "published" for data in found.values()):
        raise InputError(
            f"{study.splits} has no split file for {', '.join(found)}. "
            "Name each NAME_splits.json, or leave --splits out."
        )
    return found


def with_structure(
    data: TrainingData, cliques: bool, progress: Progress, variants: Iterable[str] = ("",)
) -> TrainingData:
    """With the statistics of the graphs that these variants train on."""
    name, done = data.dataset.name, {}
    for form in dict.fromkeys(map(data.form, variants)):
        try:
            structure = cached_structure(
                form.dataset.graphs,
                cliques=cliques,
                progress=lambda done, total: progress(f"Statistics of {name}", done, total),
            )
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        done[form] = replace(form, structure=structure)
    forms = {variant: done.get(form, form) for variant, form in data.forms.items()}
    return replace(done.get(data, data), forms=forms)


def _load(
    source: Any, study: Study, variants: Sequence[Variant], progress: Progress
) -> TrainingData:
    from cosgnn.data.partition import make_splits

    task, settings = find_task(study.task), study.settings_of(source)
    options = data_options(settings, regression="values" in task.target_kinds)
    dataset = read_source(source, study.data_dir, options, progress)
    objective = _objective(task, dataset)
    found: dict[str, Any] = {"edge_features": shaping.wants_edge_features(dataset, settings)}
    if objective == "anomaly":
        found["anomalous_class"] = shaping.find_anomalous_class(dataset, settings.anomalous_class)
        dataset = shaping.as_anomalies(dataset, found["anomalous_class"])
    elif settings.anomalous_class is not None:
        raise InputError("An anomalous class is for --task anomaly. Add that, or leave it out.")
    splits, kind = make_splits(dataset, study.folds, study.split_seed, study.splits)
    metric = _metric(task, settings.metric, dataset, splits[0])
    whole = len(dataset.labels)
    if settings.max_graphs and settings.max_graphs < whole:
        dataset, splits = shaping.sample(dataset, splits, settings.max_graphs, study.split_seed)
        note = f"Only a sample of {len(dataset.labels):,} of its {whole:,} graphs is used."
        dataset = replace(dataset, notes=(*dataset.notes, note))
    if objective == "anomaly":
        labelled = study.anomaly_validation == "labelled"
        splits = [shaping.hide_anomalies(dataset, split, labelled) for split in splits]

    def form(own: DataSettings) -> TrainingData:
        chosen = shaping.chosen_features(dataset, own, study.split_seed)
        return TrainingData(
            source="" if isinstance(source, InMemory) else source,
            dataset=edges_into_nodes(chosen) if own.edge_features else chosen,
            widths=tuple(getattr(chosen.graphs, name).shape[1] for name in _FEATURES),
            splits=splits,
            split_kind=kind,
            sampled=len(dataset.labels) < whole,
            objective=objective,
            metric=metric,
            settings=own,
            budget=study.budget_of(source),
        )

    settings = settings.model_copy(update=found | {"metric": metric})
    changed = {variant.name: settings.model_copy(update=variant.data) for variant in variants}
    forms = {own: form(own) for own in {settings, *changed.values()}}
    return replace(
        forms[settings],
        forms={name: forms[own] for name, own in changed.items() if own != settings},
    )


def _objective(task: Task, dataset: Dataset) -> str:
    if dataset.target_kind == "none":
        raise InputError(f"{dataset.name} has no labels to learn from. Add a table of labels.")
    try:
        objective = task.objective(dataset.target_kind)
    except InputError as error:
        raise InputError(f"{dataset.name}: {error}") from None
    if dataset.target_kind == "classes" and len(dataset.classes) < 2:
        raise InputError(f"All graphs of {dataset.name} have one class. Check its graph labels.")
    return objective


def _metric(task: Task, given: str | None, dataset: Dataset, split: Split) -> str:
    metric = task.find_metric(given)
    if given or metric != "accuracy":
        return metric
    if dataset.target_kind != "classes":
        return "auroc"
    commonest = np.bincount(dataset.labels[split.train]).max() / len(split.train)
    return "auroc" if commonest >= IMBALANCED else metric
