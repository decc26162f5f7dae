"""A study with its names resolved and its spaces checked."""

import math
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.datasets import TrainingData
from bench.methods import METHODS, Method, find_method
from bench.store.ledger import FORMAT_VERSION
from bench.store.record import PROTOCOL_KEYS, SEARCH_VERSION, Record
from bench.tasks import Task, find_task
from bench.user_code import code_fingerprint
from cosgnn.errors import InputError
from search_spaces.documents import shipped
from search_spaces.errors import suggest
from search_spaces.space import Space, load_spaces
from search_spaces.study import Study, is_path

DEFAULT_TRIALS = 8
MAX_GRID = 10_000
MAX_FITS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Plan:
    study: Study
    task: Task
    metric: str
    trials: int
    methods: Mapping[str, Method]
    spaces: Mapping[str, Space]

    def record(self, data: Mapping[str, TrainingData]) -> Record:
        """How a run of this plan describes itself."""
        study = {key: getattr(self.study, key) for key in (*PROTOCOL_KEYS, "repeats")}
        study |= {"metric": self.metric, "trials": self.trials}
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
                    "code": code_fingerprint(method.modules),
                    "space": self.spaces[name].describe(),
                }
                for name, method in self.methods.items()
            },
            "datasets": {name: item.describe() for name, item in data.items()},
            "obstacles": [
                {"method": method.name, "dataset": name, "reason": reason}
                for method in self.methods.values()
                for name, item in data.items()
                if method.obstacle and (reason := _resolve(method, method.obstacle)(item.dataset))
            ],
            "environment": {"versions": {}, "hardware": {}},
            "environments": [],
        }

    def _sources(self, data: Mapping[str, TrainingData]) -> dict[str, Any]:
        """Where things were found, so that `sweep --out RUN` alone can go on."""
        sources = self.study.model_dump(mode="json", include={"data_dir", "splits", "space"})
        for key in ("data_dir", "splits"):
            sources[key] = sources[key] and _absolute(sources[key])
        if isinstance(sources["space"], str) and sources["space"].lower() not in shipped("spaces"):
            sources["space"] = _absolute(sources["space"])
        return sources | {
            "methods": {find_method(name).name: _named(name) for name in self.study.methods},
            "datasets": {name: _named(item.source) for name, item in data.items()},
        }


def make_plan(study: Study) -> Plan:
    if study.serial and study.address:
        raise InputError("--serial runs in this process, so it takes no --address.")
    task = find_task(study.task)
    methods: dict[str, Method] = {}
    for source in study.methods:
        method = find_method(source)
        if methods.setdefault(method.name, method) != method:
            raise InputError(f"Two different methods are called {method.name}. Rename one.")
        if task.name not in method.tasks:
            raise InputError(f"{method.name} cannot do {task.name}. Leave it out of --methods.")
    spaces = _spaces(study, methods)
    trials = study.trials or DEFAULT_TRIALS
    if study.sampler == "grid":
        for name, space in spaces.items():
            if space.size > MAX_GRID:
                size = "has a continuous range" if math.isinf(space.size) else "is larger"
                raise InputError(
                    f"A grid holds up to {MAX_GRID:,} configurations, and the space of {name} "
                    f"{size}. List fewer values, or use --sampler tpe."
                )
        trials = study.trials or int(max(space.size for space in spaces.values()))
    per_fold = sum(min(trials, space.size) + study.repeats - 1 for space in spaces.values())
    if (fits := per_fold * len(study.datasets) * study.folds) > MAX_FITS:
        raise InputError(
            f"The study has {fits:,.0f} fits, and one run holds up to {MAX_FITS:,}. "
            "Lower --trials, or split the study; `cosgnn report` takes several runs."
        )
    metric = task.find_metric(study.metric)
    return Plan(
        study=study, task=task, metric=metric, trials=trials, methods=methods, spaces=spaces
    )


def _spaces(study: Study, methods: Mapping[str, Method]) -> dict[str, Space]:
    layers = load_spaces(study.space)
    known = METHODS | dict(methods)
    for name in layers.methods:
        if name not in known:
            raise InputError(f"The space names an unknown method {name!r}. {suggest(name, known)}")
    spaces = {name: layers.of(name) for name in methods}
    for name, method in methods.items():
        _resolve(method, method.trainer).check(method, spaces[name])
    return spaces


def _resolve(method: Method, path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{path}, which {method.name} needs, cannot be imported: {error}"
        ) from None


def _named(source: str) -> str:
    """A name as it is, and a path from the root."""
    return _absolute(source) if is_path(source) else source


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())
