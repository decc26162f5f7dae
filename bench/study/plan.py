"""A study with its names resolved and its spaces checked."""

import math
import pkgutil
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from bench.auto import AUTO, is_auto
from bench.custom.loading import method_fingerprint
from bench.data.training_data import TrainingData
from bench.fits import row_label
from bench.methods import METHODS, Method, find_method, is_own_network
from bench.methods.own_space import space_of
from bench.run.spec import FREE_KEYS, PROTOCOL_KEYS, SEARCH_VERSION, Record
from bench.run.storage.ledger import FORMAT_VERSION
from bench.search.ensembling import Rule
from bench.study.recorded_spaces import recorded_spaces, space_request
from bench.tasks.task import Task, find_task
from cosgnn.data.dataset import Dataset
from cosgnn.errors import InputError, suggest
from search_spaces.documents import shipped
from search_spaces.space import Space, load_spaces
from search_spaces.study import DataSettings, Study, is_path
from search_spaces.variants import DATA_KEYS, Variant, variants_of

DEFAULT_TRIALS = 8
MAX_GRID = 10_000
MAX_FITS = 2_000_000
_TARGETS = {"classes": "classes", "tasks": "several tasks at once", "values": "numbers"}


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
    variants: Mapping[str, Variant]
    rows: Mapping[Row, Space]
    auto: bool
    """Whether the study names `auto`, which is in neither `methods` nor `rows`."""

    def record(self, data: Mapping[str, TrainingData]) -> Record:
        """How a run of this plan describes itself."""
        study = {key: getattr(self.study, key) for key in (*PROTOCOL_KEYS, *FREE_KEYS)}
        study |= {"trials": self.trials}
        return {
            "format_version": FORMAT_VERSION,
            "search_version": SEARCH_VERSION,
            "study": {"methods": list(self.methods), "datasets": list(data)} | study,
            "sources": self._sources(data),
            "metrics": {
                name: {"higher_is_better": metric.higher_is_better, "unit": metric.unit}
                for name, metric in self.task.metrics.items()
            },
            "methods": {
                name: {
                    "network": method.network,
                    "trainer": method.trainer,
                    "code": method_fingerprint(method),
                    "space": self.spaces[name].describe(),
                    "space_request": self.requests[name],
                    "variants": [variant for owner, variant in self.rows if owner == name],
                }
                for name, method in self.methods.items()
            },
            "variants": {name: variant.describe() for name, variant in self.variants.items()},
            "datasets": {name: item.describe() for name, item in data.items()},
            "obstacles": self.obstacles(data),
            "environment": {"versions": {}, "hardware": {}},
            "environments": [],
        } | ({AUTO: asdict(Rule())} if self.auto else {})

    def obstacles(self, data: Mapping[str, TrainingData]) -> list[dict[str, str]]:
        return [
            {"method": method.name, "dataset": name, "reason": reason}
            for method in self.methods.values()
            for name, item in data.items()
            if (reason := find_obstacle(method, item.dataset))
        ]

    def _sources(self, data: Mapping[str, TrainingData]) -> dict[str, Any]:
        """Where things were found, so that `sweep --out RUN` alone can go on."""
        sources = self.study.model_dump(mode="json", include={"data_dir", "splits"})
        sources["settings"] = self.study.model_dump(
            mode="json", include=set(DataSettings.model_fields), exclude_defaults=True
        )
        for key in ("data_dir", "splits"):
            sources[key] = sources[key] and _absolute(sources[key])
        sources["space"] = _space_source(self.study)
        return sources | {
            "methods": {find_method(name).name: _named(name) for name in _trained(self.study)},
            "datasets": {name: _named(item.source) for name, item in data.items()},
        }


def make_plan(study: Study, record: Record | None = None) -> Plan:
    """With the `record` of the run so far, its methods keep the shipped spaces that they had.

    A budget that the study does not name is at least the run's, so that adding lowers nothing.
    """
    if study.pairs != "all" and study.measure != "expressiveness":
        raise InputError("--pairs is for --measure expressiveness. Add that, or leave it out.")
    if study.serial and study.address:
        raise InputError("--serial runs in this process, so it takes no --address.")
    if record and "repeats" not in study.model_fields_set:
        study = study.model_copy(update={"repeats": record["study"]["repeats"]})
    task = find_task(study.task)
    methods: dict[str, Method] = {}
    for source in _trained(study):
        method = find_method(source)
        if methods.setdefault(method.name, method) != method:
            raise InputError(f"Two different methods are called {method.name}. Rename one.")
        if task.name not in method.tasks:
            raise InputError(f"{method.name} cannot do {task.name}. Leave it out of --methods.")
        # A model that the run has already trained goes on, with whatever it ignored before.
        if is_own_network(method) and not _is_recorded(method, record):
            from bench.custom.attributes import check_attributes

            check_attributes(pkgutil.resolve_name(method.network))
    auto = any(map(is_auto, study.methods))
    if auto and (study.measure != "scores" or task.name == "anomaly"):
        work = task.name if study.measure == "scores" else study.measure
        raise InputError(f"auto cannot do {work}. Leave it out of --methods.")
    task.find_metric(study.metric)
    spaces = {name: _without_study_keys(own) for name, own in _spaces(study, methods).items()}
    requests = {name: space_request(study.space, space) for name, space in spaces.items()}
    kept = recorded_spaces(record, spaces, requests, _space_source(study)) if record else {}
    spaces |= kept
    variants, rows = _rows(study, methods, spaces)
    for (name, _), space in rows.items():
        _resolve(methods[name], methods[name].trainer).check(methods[name], space)
    labels = [row_label(*row) for row in rows]
    if auto:
        labels += [row_label(AUTO, variant) for variant in ("", *variants)]
    if study.reference and study.reference not in labels:
        hint = suggest(study.reference, labels)
        raise InputError(f"The reference {study.reference!r} is not in the study. {hint}")
    return Plan(
        study=study,
        task=task,
        trials=_trials(study, rows, record["study"]["trials"] if record else 0),
        methods=methods,
        spaces=spaces,
        requests=requests,
        kept_spaces=tuple(kept),
        variants=variants,
        rows=rows,
        auto=auto,
    )


def _is_recorded(method: Method, record: Record | None) -> bool:
    known = record["methods"].get(method.name) if record else None
    return known is not None and known["code"] == method_fingerprint(method)


def _space_source(study: Study) -> Any:
    source = study.model_dump(mode="json", include={"space"})["space"]
    is_file = isinstance(source, str) and source.lower() not in shipped("spaces")
    return _absolute(source) if is_file else source


def _trained(study: Study) -> list[str]:
    return [name for name in study.methods if not is_auto(name)]


def find_obstacle(method: Method, dataset: Dataset) -> str | None:
    """Why the method cannot run on the data set, if it cannot."""
    if dataset.target_kind not in (*method.target_kinds, "none"):
        return f"It cannot predict {_TARGETS[dataset.target_kind]}."
    return _resolve(method, method.obstacle)(dataset) if method.obstacle else None


def check_applies(
    obstacles: Sequence[Mapping[str, Any]],
    methods: int,
    datasets: int,
    settled: Container[str] = (),
) -> None:
    """Refuse a study without a cell that can run, or with a data set that would compare nothing.

    Args:
        settled: Data sets that the run already holds.
    """
    counts = Counter(cell["dataset"] for cell in obstacles)
    empty = [name for name, count in counts.items() if count == methods]
    if len(empty) < datasets:
        empty = [name for name in empty if methods > 1 and name not in settled]
    if empty:
        own = [cell for cell in obstacles if cell["dataset"] == empty[0]][:3]
        reasons = "; ".join(f"{cell['method']}: {cell['reason'].rstrip('.')}" for cell in own)
        raise InputError(
            f"No method of this study applies to {empty[0]} ({reasons}). Name one that does, or "
            "another data set."
        )


def _trials(study: Study, rows: Mapping[Row, Space], recorded: int) -> int:
    trials = study.trials or DEFAULT_TRIALS
    if study.sampler == "grid":
        for (name, _), space in rows.items():
            if space.size > MAX_GRID:
                size = "has a continuous range" if math.isinf(space.size) else "is larger"
                raise InputError(
                    f"A grid holds up to {MAX_GRID:,} configurations, and the space of {name} "
                    f"{size}. List fewer values, or use --sampler tpe."
                )
        trials = study.trials or int(max((space.size for space in rows.values()), default=trials))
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


def _spaces(study: Study, methods: Mapping[str, Method]) -> dict[str, Space]:
    layers = load_spaces(study.space)
    known = METHODS | dict(methods)
    for name in layers.methods:
        if name not in known:
            raise InputError(f"The space names an unknown method {name!r}. {suggest(name, known)}")
    return {name: _searched(study, space_of(method, layers)) for name, method in methods.items()}


def _without_study_keys(space: Space) -> Space:
    for name in sorted(space.axes.keys() & {"epochs", "metric", *DATA_KEYS}):
        raise InputError(
            f"{space.places[name]}: {name} is a key of the study, so move it out of the space."
        )
    return space


def _searched(study: Study, space: Space) -> Space:
    """Without labelled anomalies nothing sound selects: the lowest loss is a collapsed model's."""
    if study.anomaly_validation == "labelled":
        return space
    if study.task != "anomaly":
        raise InputError("--anomaly-validation is for --task anomaly. Add that, or leave it out.")
    return space.fixed()


def _rows(
    study: Study, methods: Mapping[str, Method], spaces: Mapping[str, Space]
) -> tuple[dict[str, Variant], dict[Row, Space]]:
    """A method that no variant applies to runs plainly."""
    offered = variants_of(study)
    owners = {
        variant.name: {n if n in methods else find_method(n).name for n in variant.methods}
        for variant in offered
    }
    variants, rows = {}, {}
    for name, space in spaces.items():
        own = [
            variant for variant in offered if not variant.methods or name in owners[variant.name]
        ]
        for variant in own or [Variant()]:
            variants[variant.name] = replace(variant, space=_searched(study, variant.space))
            rows[name, variant.name] = space | variants[variant.name].space
    return variants, rows


def _resolve(method: Method, path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{path}, which {method.name} needs, cannot be imported: {error}"
        ) from None


def _named(source: str) -> str:
    """A name as it is, and a path from the root."""
    is_file = "." in source and Path(source).is_file()
    return _absolute(source) if is_path(source) or is_file else source


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())
