"""A study with its names resolved and its spaces checked."""

import math
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from bench.data.reading import is_regression_benchmark
from bench.data.training_data import TrainingData
from bench.fits import row_label
from bench.methods import METHODS, Method, find_method
from bench.methods.trainer import Setup
from bench.run.record import (
    SEARCH_VERSION,
    DatasetRecord,
    MethodRecord,
    Obstacle,
    Record,
    SourceRecord,
    StudyRecord,
)
from bench.run.storage.ledger import FORMAT_VERSION
from bench.study.recorded_spaces import recorded_spaces, space_request
from bench.tasks import Task, find_task
from cosgnn.errors import InputError, suggest
from cosgnn.training.spec import DEFAULT_PRECISION, Precision
from search_spaces.documents import shipped
from search_spaces.portfolio import PORTFOLIO
from search_spaces.space import Config, Space, Spaces, load_spaces
from search_spaces.study import DataSettings, Study, is_path
from search_spaces.variants import DATA_KEYS, Variant, variants_of

DEFAULT_TRIALS = 8
SEEDS_ON_ONE_SPLIT = 3
MAX_GRID = 10_000
MAX_FITS = 2_000_000

Row = tuple[str, str]
"""A method and one of its variants; the plain method's is empty."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    study: Study
    task: Task
    trials: int
    methods: Mapping[str, Method]
    spaces: Mapping[str, Space]
    """By method, before any variant."""
    requests: Mapping[str, dict[str, Any]]
    """By method, what the user asked of its space."""
    kept_spaces: tuple[str, ...]
    """The methods whose space is the run's own, because the shipped one has changed since."""
    overrides: Mapping[tuple[str, str], Space]
    """By method and data set's source, the axes that a data set has in place of the method's."""
    variants: Mapping[str, Variant]
    rows: Mapping[Row, Space]
    ensembles: Mapping[str, Method]
    """These are formed from the fits of `methods`, and so have no rows or spaces of their own."""
    has_usual_members: bool
    """Whether the study named only ensembles, which brought `methods` along."""
    precision: Precision
    portfolio: list[Config]

    def setup(self, device: str, **others: Any) -> Setup:
        """What a trainer needs to train this plan's methods."""
        fields: dict[str, Any] = {"epochs": self.study.epochs, "precision": self.precision}
        fields["max_parameters"] = self.study.max_parameters
        return Setup(methods={**self.methods, **self.ensembles}, device=device, **fields | others)

    def for_new_run(self, data: Mapping[str, TrainingData]) -> "Plan":
        """Fill in the defaults that depend on the data."""
        study, methods = self.study, self.methods
        # Folds show the luck of training, and on a single split only further seeds can.
        has_one_split = any(len(item.splits) == 1 for item in data.values())
        if has_one_split and "repeats" not in study.model_fields_set:
            study = study.model_copy(update={"repeats": SEEDS_ON_ONE_SPLIT})
        if self.has_usual_members:
            blocked = Counter(cell.method for cell in self.obstacles(data))
            methods = {n: m for n, m in methods.items() if blocked[n] < len(data)} or methods
        rows = {row: space for row, space in self.rows.items() if row[0] in methods}
        ensembles = {n: replace(e, members=tuple(methods)) for n, e in self.ensembles.items()}
        return replace(self, study=study, methods=methods, rows=rows, ensembles=ensembles)

    def space(self, method: str, variant: str, data: TrainingData | None = None) -> Space:
        """The space of a row, on that data set if one is given."""
        if not data or not (own := self.overrides.get((method, data.source or data.dataset.name))):
            return self.rows[method, variant]
        return self.spaces[method] | own | self.variants[variant].space

    def configure(
        self, name: str, choose: Callable[[Space], Any], data: TrainingData | None = None
    ) -> Any:
        """Apply `choose` to a method's space, or for an ensemble to that of each member."""
        if name in self.ensembles:
            return {member: choose(self.space(member, "", data)) for member in self.methods}
        return choose(self.space(name, "", data))

    def record(self, data: Mapping[str, TrainingData]) -> Record:
        """How a run of this plan describes itself."""
        metrics = {item.metric for item in data.values()}
        study = self.study.model_dump(include=set(StudyRecord.model_fields) - {"datasets"}) | {
            "methods": list(self.methods),
            "datasets": list(data),
            "trials": self.trials,
            "precision": self.precision,
            "portfolio": self.portfolio,
            "metric": min(metrics) if len(metrics) == 1 else None,
        }
        return Record(
            format_version=FORMAT_VERSION,
            search_version=SEARCH_VERSION,
            study=StudyRecord.model_validate(study),
            sources=self._sources(data),
            metrics={
                metric.name: {"higher_is_better": metric.higher_is_better, "unit": metric.unit}
                for metric in self.task.metrics
            },
            methods={
                name: MethodRecord(
                    network=method.network,
                    trainer=method.trainer,
                    code=method.fingerprint,
                    space=self.spaces[name].describe(),
                    space_request=self.requests[name],
                    dataset_spaces={
                        label: own.describe()
                        for label, item in data.items()
                        if (own := self.overrides.get((name, item.source or label)))
                    },
                    variants=[variant for owner, variant in self.rows if owner == name],
                )
                for name, method in self.methods.items()
            },
            variants={name: variant.describe() for name, variant in self.variants.items()},
            datasets={name: self._describe(name, item) for name, item in data.items()},
            obstacles=self.obstacles(data),
            environment={"versions": {}, "hardware": {}},
            environments=[],
        ).but(**{name: ensemble.rule for name, ensemble in self.ensembles.items()})

    def _describe(self, name: str, data: TrainingData) -> DatasetRecord:
        """A choice on one official split has seen no test graph, if that split is used again."""
        about = DatasetRecord(**data.describe())
        same = (
            o for o in self.study.chosen_on if name == o.dataset or about.fingerprint == o.graphs
        )
        has_seen = any(about.folds > 1 or o.splits != about.splits_fingerprint for o in same)
        return about.but(optimistic=True) if has_seen else about

    def obstacles(self, data: Mapping[str, TrainingData]) -> list[Obstacle]:
        return [
            Obstacle(method=method.name, dataset=name, reason=reason)
            for method in self.methods.values()
            for name, item in data.items()
            if (reason := method.unsupported_reason(item.dataset, item.task))
        ]

    def _sources(self, data: Mapping[str, TrainingData]) -> SourceRecord:
        study, keys = self.study, set(DataSettings.model_fields)
        names = _own_names(self.methods)
        named = {find_method(name, names).name: _named(name) for name in study.methods}
        return SourceRecord(
            data_dir=_absolute(str(study.data_dir)) if study.data_dir else None,
            splits=_absolute(str(study.splits)) if study.splits else None,
            settings=study.model_dump(mode="json", include=keys, exclude_defaults=True),
            space=_space_source(study.space),
            dataset_spaces={
                name: _space_source(own)
                for name, item in data.items()
                if (own := study.space_of(item.source or name))
            },
            methods={name: named.get(name, name) for name in self.methods},
            datasets={name: _named(item.source) for name, item in data.items()},
        )


def make_plan(study: Study, record: Record | None = None) -> Plan:
    """With the `record` of the run so far, its methods keep the shipped spaces that they had.

    A budget that the study does not name is at least the run's, so that adding lowers nothing.
    """
    if study.pairs != "all" and study.measure != "expressiveness":
        raise InputError("--pairs is for --measure expressiveness. Add that, or leave it out.")
    if study.serial and study.address:
        raise InputError("--serial runs in this process, so it takes no --address.")
    if record and "repeats" not in study.model_fields_set:
        study = study.model_copy(update={"repeats": record.study.repeats})
    if any(isinstance(method, type) for method in study.methods):
        from bench.custom.snapshots import path_of

        study = study.model_copy(update={"methods": list(map(path_of, study.methods))})
    if "task" not in study.model_fields_set and all(map(is_regression_benchmark, study.datasets)):
        study = study.model_copy(update={"task": "regression"})
    task = find_task(study.task)
    methods, ensembles = _methods(study, task, record)
    if study.metric:
        task.find_metric(study.metric)
    spaces = _spaces(study, task, methods, ensembles, load_spaces(study.space))
    overrides = dict(_overrides(study, task, methods, ensembles, spaces))
    requests = {name: space_request(study.space, space) for name, space in spaces.items()}
    kept = recorded_spaces(record, spaces, requests, _space_source(study.space)) if record else {}
    spaces |= kept
    variants, rows = _rows(study, task, methods, spaces)
    every = [(name, space) for (name, _), space in rows.items()]
    every += (
        (name, spaces[name] | own | variants[variant].space)
        for (name, _), own in overrides.items()
        for variant in variants
        if (name, variant) in rows
    )
    for name, space in every:
        methods[name].trainer_type.check(methods[name], space)
    labels = [row_label(*row) for row in (*rows, *product(ensembles, ("", *variants)))]
    if study.reference and study.reference not in labels:
        hint = suggest(study.reference, labels)
        raise InputError(f"The reference {study.reference!r} is not in the study. {hint}")
    return Plan(
        study=study,
        task=task,
        trials=_trials(study, rows, every, record.study.trials if record else 0),
        methods=methods,
        spaces=spaces,
        requests=requests,
        overrides=overrides,
        kept_spaces=tuple(kept),
        variants=variants,
        rows=rows,
        ensembles=ensembles,
        has_usual_members=all(find_method(name).rule for name in study.methods),
        precision=study.precision or (record.study.precision if record else DEFAULT_PRECISION),
        portfolio=_portfolio(study, record, every),
    )


def _methods(
    study: Study, task: Task, record: Record | None
) -> tuple[dict[str, Method], dict[str, Method]]:
    """The methods that are searched, and the ensembles of them."""
    named: dict[str, Method] = {}
    own = record.own_methods if record else []
    for method in (find_method(name, own) for name in study.methods):
        if method.name in own and method is METHODS.get(method.name):
            raise InputError(
                f"In this run, {method.name} is your own model. Run the shipped one with another "
                "--out, and give both folders to `cosgnn report`."
            )
        if named.setdefault(method.name, method) != method:
            raise InputError(f"Two different methods are called {method.name}. Rename one.")
        method.check(task)
        # A model that the run has already trained goes on, with whatever it ignored before.
        known = record.methods.get(method.name) if record else None
        if not known or known.code != method.fingerprint:
            method.check_code()
    ensembles = {name: method for name, method in named.items() if method.rule}
    methods = {name: method for name, method in named.items() if name not in ensembles}
    # An ensemble by itself brings its usual members, unless it joins a run of other methods.
    members = (METHODS[name] for ensemble in ensembles.values() for name in ensemble.members)
    usual = {member.name: member for member in members if member.suits(task)}
    if not methods and not record:
        methods = usual
    elif not methods and record and record.ensembles and record.methods.keys() <= usual.keys():
        methods = {name: usual[name] for name in record.methods}
    uses_structure = any(method.uses_structure for method in methods.values())
    return methods, {
        name: replace(ensemble, members=tuple(methods), uses_structure=uses_structure)
        for name, ensemble in ensembles.items()
    }


def _portfolio(study: Study, record: Record | None, every: list[tuple[str, Space]]) -> list[Config]:
    """A method skips the values that its space lacks, so a user's mistake would go unseen."""
    shipped = PORTFOLIO if study.sampler == "tpe" else []
    usual = record.study.portfolio if record else shipped
    if study.portfolio is None or study.portfolio == usual:
        return usual
    if study.portfolio and study.sampler != "tpe":
        raise InputError(f"The {study.sampler} sampler takes no portfolio. Use --sampler tpe.")
    for name, value in (item for config in study.portfolio for item in config.items()):
        if not any(name in space.axes and value in space.axes[name] for _, space in every):
            raise InputError(
                f"The portfolio has {name}: {value!r}, which is in no method's space. Add it to "
                "the space, or take it out of the portfolio."
            )
    return study.portfolio


def _own_names(methods: Mapping[str, Method]) -> list[str]:
    return [name for name, method in methods.items() if method is not METHODS.get(name)]


def _space_source(space: Any) -> Any:
    source = to_jsonable_python(space)
    is_file = isinstance(source, str) and source.lower() not in shipped("spaces")
    return _absolute(source) if is_file else source


def check_applies(
    obstacles: Sequence[Obstacle],
    methods: int,
    datasets: int,
    settled: Container[str] = (),
) -> None:
    """Refuse a study without a cell that can run, or with a data set that would compare nothing.

    Args:
        settled: Data sets that the run already holds.
    """
    counts = Counter(cell.dataset for cell in obstacles)
    empty = [name for name, count in counts.items() if count == methods]
    if len(empty) < datasets:
        empty = [name for name in empty if methods > 1 and name not in settled]
    if empty:
        own = [cell for cell in obstacles if cell.dataset == empty[0]][:3]
        reasons = "; ".join(f"{cell.method}: {cell.reason.rstrip('.')}" for cell in own)
        raise InputError(
            f"No method of this study applies to {empty[0]} ({reasons}). Name one that does, or "
            "another data set."
        )


def _trials(
    study: Study, rows: Mapping[Row, Space], every: list[tuple[str, Space]], recorded: int
) -> int:
    trials = study.trials or DEFAULT_TRIALS
    if study.sampler == "grid":
        for name, space in every:
            if space.size > MAX_GRID:
                size = "has a continuous range" if math.isinf(space.size) else "is larger"
                raise InputError(
                    f"A grid holds up to {MAX_GRID:,} configurations, and the space of {name} "
                    f"{size}. List fewer values, or use --sampler tpe."
                )
        trials = study.trials or int(max((space.size for _, space in every), default=trials))
    trials = study.trials or max(trials, recorded)
    fits = study.folds * sum(
        min(own, space.size) + study.repeats - 1
        for own in (study.budget_of(source).get("trials", trials) for source in study.datasets)
        for space in rows.values()
    )
    if fits > MAX_FITS:
        raise InputError(
            f"The study has {fits:,.0f} fits, and one run holds up to {MAX_FITS:,}. Lower "
            "--trials, or give each run some of the methods and all the data sets; "
            "`cosgnn report` ranks such runs together."
        )
    return trials


def _spaces(
    study: Study,
    task: Task,
    methods: Mapping[str, Method],
    ensembles: Mapping[str, Method],
    layers: Spaces,
) -> dict[str, Space]:
    known = METHODS | dict(methods)
    for name, layer in (*layers.layers, *layers.last):
        if name and name not in known:
            raise InputError(f"The space names an unknown method {name!r}. {suggest(name, known)}")
        if name and name in ensembles:
            ensembles[name].trainer_type.check(ensembles[name], layer)
    written = {name for name, layer in (*layers.layers, *layers.last) if layer.is_users}
    for name in sorted(filter(None, written - methods.keys())):
        if f"own-{name}" in methods.keys() - written:
            raise InputError(
                f"The space has settings for {name}, a shipped method that is not in the study. "
                f"Your class is called own-{name}, so put its settings under that name."
            )
    layers = layers.without_shipped(_own_names(methods))
    spaces = {name: task.searched(method.space(layers), study) for name, method in methods.items()}
    for space in spaces.values():
        for key in sorted(space.axes.keys() & {"epochs", "metric", *DATA_KEYS}):
            raise InputError(
                f"{space.places[key]}: {key} is a key of the study, so move it out of the space."
            )
    return spaces


def _overrides(
    study: Study,
    task: Task,
    methods: Mapping[str, Method],
    ensembles: Mapping[str, Method],
    spaces: Mapping[str, Space],
) -> Iterator[tuple[tuple[str, str], Space]]:
    """The axes that each data set's own space sets, for each method."""
    for source in (source for source in study.datasets if study.space_of(source)):
        layers = replace(load_spaces(study.space), last=load_spaces(study.space_of(source)).layers)
        for name, space in _spaces(study, task, methods, ensembles, layers).items():
            if axes := {k: a for k, a in space.axes.items() if a != spaces[name].axes.get(k)}:
                yield (name, str(source)), Space(axes, {k: space.places[k] for k in axes})


def _rows(
    study: Study, task: Task, methods: Mapping[str, Method], spaces: Mapping[str, Space]
) -> tuple[dict[str, Variant], dict[Row, Space]]:
    """A method that no variant applies to runs plainly."""
    offered = variants_of(study)
    for name in (name for variant in offered for name in variant.methods if name not in methods):
        if find_method(name).rule:
            raise InputError(f"{name} has no settings of its own, so no variant can name it.")
    owners = {
        variant.name: {
            n if n in methods else find_method(n, _own_names(methods)).name for n in variant.methods
        }
        for variant in offered
    }
    variants, rows = {}, {}
    for name, space in spaces.items():
        own = [
            variant for variant in offered if not variant.methods or name in owners[variant.name]
        ]
        for variant in own or [Variant()]:
            variants[variant.name] = replace(variant, space=task.searched(variant.space, study))
            rows[name, variant.name] = space | variants[variant.name].space
    return variants, rows


def _named(source: str) -> str:
    """A name as it is, and a path from the root."""
    is_file = "." in source and Path(source).is_file()
    return _absolute(source) if is_path(source) or is_file else source


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())
