"""A study's data sets: loaded, split and described once, in the driver."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.data import shaping
from bench.data.reading import (
    Progress,
    Recorded,
    data_options,
    load_all,
    read_as_recorded,
    read_source,
    refuse_ineffective,
)
from bench.fits import Arrays
from bench.tasks import TASKS, Task, find_task
from cosgnn.data.classes import in_order_of_appearance
from cosgnn.data.dataset import Dataset
from cosgnn.data.edge_features import edges_into_nodes
from cosgnn.data.graphs import FEATURES
from cosgnn.data.options import DATA_VERSION, DataOptions
from cosgnn.data.sources.tu_names import tu_name
from cosgnn.data.splits import Split, splits_fingerprint
from cosgnn.errors import InputError
from cosgnn.metering import metering
from cosgnn.structure.cache import cached_structure
from cosgnn.structure.table import Structure
from cosgnn.training.scorers import Scorer
from search_spaces.fields import InMemory
from search_spaces.study import DataSettings, Study
from search_spaces.variants import Variant

STATISTICS = ":statistics"


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingData:
    source: str
    """The name or path that the study gave; empty for a data set in memory."""
    dataset: Dataset
    fingerprint: str = ""
    """Of the data set before its classes were reordered and unused edge features left out."""
    splits: list[Split]
    split_kind: str = "stratified"
    sampled: bool = False
    """Whether `max_graphs` left graphs out."""
    structure: Structure | None = None
    task: Task = TASKS[0]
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
    copied: Sequence[NDArray[np.int64]] = ()
    """For each fold, the test graphs that have a copy in training."""
    reading: Mapping[str, str] = field(default_factory=dict)
    """What was taken from the source, in words."""
    fields_read: Mapping[str, str] = field(default_factory=dict)
    """The hash of each further field that a model of the run reads. `fingerprint` leaves them out,
    so that a run may take on a model that reads more."""
    preprocessing: Mapping[str, float] = field(default_factory=dict)
    """The seconds that the driver's work takes without a cache: under `STATISTICS`, and under the
    name of each method that has a transform."""

    def reading_fields(self, names: Iterable[str]) -> "TrainingData":
        hashes = {name: self.dataset.graphs.fields[name].fingerprint for name in sorted(names)}
        return replace(self, fields_read={**self.fields_read, **hashes})

    def as_recorded(self, about: Mapping[str, Any]) -> "TrainingData":
        """Refuse graphs in which a field that the run's models have read is no longer the same."""
        read, fields = about.get("fields", {}), self.dataset.graphs.fields
        for name, was in read.items():
            if name not in fields or fields[name].fingerprint != was:
                raise InputError(
                    f"The field {name} of {self.dataset.name}, which a model of this run reads, "
                    f"{'has changed' if name in fields else 'is gone'}. Give the graphs as they "
                    "were, or sweep into a new folder."
                )
        return replace(self, fields_read=read)

    def charged(self, name: str, seconds: Mapping[str, float]) -> "TrainingData":
        return replace(self, preprocessing={**self.preprocessing, name: sum(seconds.values())})

    def form(self, variant: str) -> "TrainingData":
        return self.forms.get(variant, self)

    def without_tests(self, fold: int) -> "TrainingData":
        """Keep only the labels of this fold's training and validation graphs."""
        split, labels = self.splits[fold], np.zeros_like(self.dataset.labels)
        for graphs in (split.train, *split.validation.values()):
            labels[graphs] = self.dataset.labels[graphs]
        splits = [replace(split, test={})] * len(self.splits)
        return replace(self, dataset=replace(self.dataset, labels=labels), splits=splits, copied=())

    @property
    def options(self) -> DataOptions:
        return data_options(
            self.settings, regression=self.task.labels == "values", version=self.version
        )

    @property
    def scorer(self) -> Scorer:
        return self.task.scorer(self.dataset.classes, self.metric, self.version)

    @property
    def cost(self) -> float:
        """Rough time of an epoch; each graph adds to the count of batches."""
        return self.dataset.graphs.num_nodes + 10 * self.dataset.graphs.num_graphs

    def describe(self) -> dict[str, Any]:
        dataset = self.dataset
        binary = dataset.target_kind == "classes" and len(dataset.classes) == 2
        return {
            "version": self.version,
            "fingerprint": self.fingerprint,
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
            "reading": dict(self.reading),
            "notes": list(dataset.notes),
            "fields": dict(self.fields_read),
        }

    def arrays(self) -> Arrays:
        """The labels and splits, with which a run scores its predictions without the data."""
        arrays = {"labels": self.dataset.labels, "rows": self.dataset.source_rows}
        if (ids := self.dataset.ids) is not None:  # In JSON, one long id does not widen them all.
            arrays["ids"] = np.frombuffer(json.dumps(ids.tolist()).encode(), np.uint8)
        arrays |= {f"{fold}/copied": graphs for fold, graphs in enumerate(self.copied)}
        for fold, split in enumerate(self.splits):
            arrays[f"{fold}/train"] = split.train
            for kind, sets in (("validation", split.validation), ("test", split.test)):
                arrays |= {f"{fold}/{kind}/{name}": graphs for name, graphs in sets.items()}
        return arrays


def load_datasets(
    study: Study,
    progress: Progress,
    variants: Sequence[Variant] = (),
    recorded: Recorded | None = None,
) -> dict[str, TrainingData]:
    """By name, in the study's order, without their statistics.

    Args:
        recorded: The data sets that the run already has, which keep their rules and metric.
    """
    known, names = recorded or {}, [metric.name for metric in find_task(study.task).metrics]

    def load(source: Any) -> tuple[Dataset, TrainingData]:
        dataset, version = read_as_recorded(
            lambda version: read_labelled(source, study, progress, version), known
        )
        is_new = dataset.name not in known
        if is_new and "task" not in study.model_fields_set and not tu_name(dataset.name):
            shaping.refuse_measurements(dataset)
        is_kept = not is_new and known[dataset.name]["metric"] in names
        metric = known[dataset.name]["metric"] if is_kept else None
        data = training_data_of(dataset, source, study, variants, version, metric)
        return dataset, data.as_recorded(known.get(dataset.name, {}))

    loaded = load_all(study, load)
    refuse_ineffective(study, [dataset for dataset, _ in loaded], known, variants)
    found: dict[str, TrainingData] = {}
    for _, data in loaded:
        name = data.dataset.name
        if found.setdefault(name, data).fingerprint != data.fingerprint:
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
            with metering() as seconds:
                structure = cached_structure(
                    form.dataset.graphs,
                    cliques=cliques,
                    progress=lambda done, total: progress(f"Statistics of {name}", done, total),
                )
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        done[form] = replace(form, structure=structure).charged(STATISTICS, seconds)
    forms = {variant: done.get(form, form) for variant, form in data.forms.items()}
    return replace(done.get(data, data), forms=forms)


def read_labelled(source: Any, study: Study, progress: Progress, version: int) -> Dataset:
    regression = find_task(study.task).labels == "values"
    return read_source(source, study, progress, regression=regression, version=version)


def training_data_of(
    dataset: Dataset,
    source: Any,
    study: Study,
    variants: Sequence[Variant],
    version: int,
    kept_metric: str | None = None,
) -> TrainingData:
    """Split and shape a data set. `kept_metric` selects, unless the study names a metric."""
    from cosgnn.data.partition import make_splits

    task = _task_of(dataset, study)
    dataset, settings = task.relabel(dataset, study.settings_of(source))
    splits, kind = make_splits(dataset, study.folds, study.split_seed, study.splits, version)
    validates_on_training = kind == "user" and not dataset.splits[0].validation
    if not (metric := settings.metric or kept_metric):
        # Folds that take turns have the classes' shares of the whole set.
        metric = task.default_metric(dataset, slice(None) if splits[1:] else splits[0].train)
    metric = task.find_metric(metric).name
    found = {"metric": metric, "edge_features": shaping.wants_edge_features(dataset, settings)}
    settings = settings.model_copy(update=found)
    whole = len(dataset.labels)
    if settings.max_graphs and settings.max_graphs < whole:
        dataset, splits = shaping.sample(dataset, splits, settings.max_graphs, study.split_seed)
    unshaped = TrainingData(
        source="" if isinstance(source, InMemory) else source,
        dataset=dataset,
        splits=[task.restrict(dataset, split, study) for split in splits],
        split_kind=kind,
        sampled=len(dataset.labels) < whole,
        task=task,
        metric=metric,
        budget=study.budget_of(source),
        version=version,
    )
    changed = {variant.name: settings.model_copy(update=variant.data) for variant in variants}
    forms = {own: shaped(unshaped, own, study.split_seed) for own in {settings, *changed.values()}}
    return replace(
        _with_account(forms[settings], dataset, validates_on_training),
        forms={name: forms[own] for name, own in changed.items() if own != settings},
    )


def shaped(data: TrainingData, settings: DataSettings, seed: int) -> TrainingData:
    """Give the graphs the edges and features that these settings leave to the methods."""
    chosen = shaping.chosen_features(data.dataset, settings, seed)
    seen = edges_into_nodes(chosen) if settings.edge_features else chosen
    fingerprint = seen.fingerprint
    if data.version > 1:
        seen = in_order_of_appearance(seen, data.splits[0].train)
        if not settings.edge_features:
            seen = replace(seen, graphs=shaping.without_edge_features(seen.graphs))
    widths = tuple(getattr(chosen.graphs, name).shape[1] for name in FEATURES)
    return replace(data, dataset=seen, fingerprint=fingerprint, widths=widths, settings=settings)


def _with_account(data: TrainingData, read: Dataset, validates_on_training: bool) -> TrainingData:
    """Add the copies among the graphs, and in words what was taken from the data set as read."""
    from bench.data.account import describe_reading
    from cosgnn.data.duplicates.copies import copied_tests, copy_groups

    # Molecules are copies by their chemistry, and other graphs by what the methods see of them.
    copies, settings = copy_groups(read if read.is_molecular else data.dataset), data.settings
    copied = [copied_tests(copies, split, validates_on_training) for split in data.splits]
    chosen, with_edges = read.with_features(settings.features), bool(settings.edge_features)
    reading = describe_reading(chosen, data.splits, data.split_kind, copies, copied, with_edges)
    return replace(data, copied=copied, reading=reading)


def _task_of(dataset: Dataset, study: Study) -> Task:
    if dataset.target_kind == "none":
        raise InputError(f"{dataset.name} has no labels to learn from. Add a table of labels.")
    try:
        task = find_task(study.task, dataset.target_kind)
    except InputError as error:
        raise InputError(f"{dataset.name}: {error}") from None
    if dataset.target_kind == "classes" and len(dataset.classes) < 2:
        raise InputError(f"All graphs of {dataset.name} have one class. Check its graph labels.")
    return task
