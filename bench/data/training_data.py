"""A study's data sets: loaded, split and described once, in the driver."""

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
from bench.tasks.task import Task, find_task
from cosgnn.data.classes import in_order_of_appearance
from cosgnn.data.dataset import Dataset
from cosgnn.data.edge_features import edges_into_nodes
from cosgnn.data.graphs import FEATURES
from cosgnn.data.options import DATA_VERSION, DataOptions
from cosgnn.data.sources.standard_metrics import standard_metric
from cosgnn.data.sources.tu_names import tu_name
from cosgnn.data.splits import Split, splits_fingerprint
from cosgnn.errors import InputError
from cosgnn.structure.cache import cached_structure
from cosgnn.structure.table import Structure
from search_spaces.fields import InMemory
from search_spaces.study import DataSettings, Study
from search_spaces.variants import Variant

IMBALANCED = 0.8
"""Once one class has more than this share, accuracy mostly rewards ignoring the others."""
IMBALANCED_TU = 0.9
"""The literature scores TU sets by accuracy, but for those in which one class has this share."""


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
    copied: Sequence[NDArray[np.int64]] = ()
    """For each fold, the test graphs that have a copy in training."""
    reading: Mapping[str, str] = field(default_factory=dict)
    """What was taken from the source, in words."""

    def form(self, variant: str) -> "TrainingData":
        return self.forms.get(variant, self)

    @property
    def options(self) -> DataOptions:
        return data_options(
            self.settings, regression=self.objective == "values", version=self.version
        )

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
        }

    def arrays(self) -> Arrays:
        """The labels and splits, with which a run scores its predictions without the data."""
        arrays = {"labels": self.dataset.labels}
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
    known = recorded or {}

    def load(source: Any) -> tuple[Dataset, TrainingData]:
        dataset, version = read_as_recorded(
            lambda version: read_labelled(source, study, progress, version), known
        )
        is_new = dataset.name not in known
        if is_new and "task" not in study.model_fields_set and not tu_name(dataset.name):
            shaping.refuse_measurements(dataset)
        metric = None if is_new else known[dataset.name]["metric"]
        return dataset, training_data_of(dataset, source, study, variants, version, metric)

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


def read_labelled(source: Any, study: Study, progress: Progress, version: int) -> Dataset:
    regression = "values" in find_task(study.task).target_kinds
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
    from bench.data.account import describe_reading
    from cosgnn.data.duplicates.copies import copied_tests, copy_groups
    from cosgnn.data.partition import make_splits

    task, settings = find_task(study.task), study.settings_of(source)
    objective = _objective(task, dataset)
    found: dict[str, Any] = {"edge_features": shaping.wants_edge_features(dataset, settings)}
    if objective == "anomaly":
        if settings.positive_class is not None:
            raise InputError("Anomalies are the positive class. Leave --positive-class out.")
        found["anomalous_class"] = shaping.find_anomalous_class(dataset, settings.anomalous_class)
        dataset = shaping.as_anomalies(dataset, found["anomalous_class"])
    elif settings.anomalous_class is not None:
        raise InputError("An anomalous class is for --task anomaly. Add that, or leave it out.")
    splits, kind = make_splits(dataset, study.folds, study.split_seed, study.splits, version)
    if settings.metric:
        metric = task.find_metric(settings.metric)
    elif kept_metric in task.metric_names:
        metric = kept_metric
    else:
        # Folds that take turns have the classes' shares of the whole set.
        metric = _suited_metric(task, dataset, slice(None) if splits[1:] else splits[0].train)
    validates_on_training = kind == "user" and not dataset.splits[0].validation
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
        seen = edges_into_nodes(chosen) if own.edge_features else chosen
        fingerprint = seen.fingerprint
        if version > 1:
            seen = in_order_of_appearance(seen, splits[0].train)
            if not own.edge_features:
                seen = replace(seen, graphs=shaping.without_edge_features(seen.graphs))
        return TrainingData(
            source="" if isinstance(source, InMemory) else source,
            dataset=seen,
            fingerprint=fingerprint,
            widths=tuple(getattr(chosen.graphs, name).shape[1] for name in FEATURES),
            splits=splits,
            split_kind=kind,
            sampled=len(dataset.labels) < whole,
            objective=objective,
            metric=metric,
            settings=own,
            budget=study.budget_of(source),
            version=version,
        )

    settings = settings.model_copy(update=found | {"metric": metric})
    changed = {variant.name: settings.model_copy(update=variant.data) for variant in variants}
    forms = {own: form(own) for own in {settings, *changed.values()}}
    main = forms[settings]
    # Molecules are copies by their chemistry, and other graphs by what the methods see of them.
    copies = copy_groups(dataset if dataset.is_molecular else main.dataset)
    copied = [copied_tests(copies, split, validates_on_training) for split in splits]
    chosen = dataset.with_features(settings.features)
    return replace(
        main,
        copied=copied,
        reading=describe_reading(
            chosen, splits, kind, copies, copied, bool(settings.edge_features)
        ),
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


def _suited_metric(task: Task, dataset: Dataset, graphs: NDArray[np.int64] | slice) -> str:
    """A benchmark's own metric, or else the one that suits the labels of these graphs."""
    usual = task.metric_names[0]
    if task.name != "anomaly" and (own := standard_metric(dataset.name)) in task.metric_names:
        return str(own)
    if usual != "accuracy":
        return usual
    if dataset.target_kind != "classes" or (dataset.is_molecular and len(dataset.classes) == 2):
        return "auroc"
    labels = dataset.labels[graphs]
    commonest = np.bincount(labels).max() / len(labels)
    is_imbalanced = commonest >= IMBALANCED_TU if tu_name(dataset.name) else commonest > IMBALANCED
    return "auroc" if is_imbalanced else usual
