"""A run's description of itself, as the ledger and run.json store it. See docs/run-format.md."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from bench.fits import Outcome, SearchKey
from bench.search.ensembling import Rule
from bench.search.protocol import Protocol
from bench.search.search import Search
from bench.tasks import Task, find_task
from cosgnn.gpu.levels import Level
from cosgnn.training.spec import Precision
from search_spaces.space import Space, parse_space
from search_spaces.variants import DATA_KEYS

SEARCH_VERSION = 1
"""Raise it when rounds, seeds or pruning change: old runs then still open, but do not go on."""
Settings = dict[str, Any]


class _Section(BaseModel):
    """A key with a default is one that some runs lack, and it is stored only if it was set."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class ProtocolRecord(_Section):
    """The study's keys that must stay the same for all of a run's fits."""

    task: str
    anomaly_validation: str
    folds: int
    split_seed: int
    seed: int
    epochs: int
    sampler: str
    pruning: bool
    features: str
    cliques: bool
    precision: Precision = "tf32"
    max_parameters: int | None = None
    portfolio: list[Settings] = []


class StudyRecord(ProtocolRecord):
    methods: list[str]
    datasets: list[str]
    repeats: int
    reference: str | None
    embeddings: bool
    trials: int
    metric: str | None
    """That of the data sets, or None if they differ."""


class SourceRecord(_Section):
    """Where things were found, so that `sweep --out RUN` alone can go on."""

    data_dir: str | None
    splits: str | None
    settings: Settings
    space: Any
    dataset_spaces: dict[str, Any] = {}
    methods: dict[str, str]
    datasets: dict[str, str]


class MethodRecord(_Section):
    network: str
    trainer: str
    code: str
    space: Settings
    space_request: Settings | None = None
    dataset_spaces: dict[str, Settings] = {}
    """By data set, the axes that it has in place of those of `space`."""
    variants: list[str]

    def space_on(self, dataset: str) -> Settings:
        return self.space | self.dataset_spaces.get(dataset, {})


class DatasetRecord(_Section):
    version: int = 1
    fingerprint: str
    splits_fingerprint: str
    splits: str
    shift: str
    folds: int
    validation_sets: list[str]
    graphs: int
    sampled: bool
    target_kind: str
    classes: list[str]
    positive_class: str | None
    metric: str
    settings: Settings
    budget: dict[str, int] = {}
    reading: dict[str, str] = {}
    notes: list[str]
    fields: dict[str, str] = {}
    """The hash of each further field that a model of the run reads."""
    optimistic: bool = False
    """Whether the study's settings were chosen with the help of graphs that it tests on."""


class SizeLimit(_Section):
    """The combinations of a space's sizes that keep within the budget on one data set."""

    method: str
    variant: str
    dataset: str
    axes: list[str]
    allowed: list[list[Any]]
    excluded: int


class Obstacle(_Section):
    method: str
    dataset: str
    reason: str


class Outset(_Section):
    """The rows and data sets that the latest command named, and what the tables showed before."""

    variants: dict[str, list[str]]
    datasets: list[str]
    reached: dict[str, Settings]


class Record(_Section):
    __pydantic_extra__: dict[str, Rule] = Field(init=False)
    """Each further key is the name of an ensemble, such as `auto`, and holds its rule."""

    format_version: int
    search_version: int
    study: StudyRecord
    sources: SourceRecord
    metrics: dict[str, Settings]
    methods: dict[str, MethodRecord]
    """Those that are searched."""
    variants: dict[str, Settings]
    datasets: dict[str, DatasetRecord]
    obstacles: list[Obstacle]
    environment: Settings
    environments: list[Settings]
    size_limits: list[SizeLimit] = []
    superseded: dict[str, MethodRecord] = {}
    gpu_fallbacks: dict[str, dict[str, str]] = {}
    outset: Outset | None = None

    @property
    def ensembles(self) -> dict[str, Rule]:
        return dict(self.__pydantic_extra__)

    @property
    def own_methods(self) -> list[str]:
        """The names of the user's methods."""
        return [name for name, method in self.methods.items() if method.code]

    def task(self, dataset: str) -> Task:
        return find_task(self.study.task, self.datasets[dataset].target_kind)

    def budget(self, dataset: str) -> dict[str, int]:
        """The trials and epochs of a data set's searches."""
        shared = {"trials": self.study.trials, "epochs": self.study.epochs}
        return shared | self.datasets[dataset].budget

    def protocol(self, dataset: str, epochs: int | None = None) -> Protocol:
        study, about = self.study, self.datasets[dataset]
        return Protocol(
            metric=self.task(dataset).find_metric(about.metric),
            validation_sets=tuple(about.validation_sets),
            sampler=study.sampler,
            portfolio=study.portfolio,
            pruning=study.pruning,
            epochs=epochs or self.budget(dataset)["epochs"],
            seed=study.seed,
            repeats=study.repeats,
        )

    def space(self, method: str, variant: str, dataset: str) -> Space:
        axes = self.methods[method].space_on(dataset) | self.variants[variant]
        space = parse_space(axes, skip=DATA_KEYS)
        for limit in self.size_limits:
            if (limit.method, limit.variant, limit.dataset) == (method, variant, dataset):
                allowed = [dict(zip(limit.axes, own, strict=True)) for own in limit.allowed]
                return replace(space, allowed=allowed if limit.excluded else ())
        return space

    def searches(self, outcomes: Mapping[SearchKey, list[Outcome]]) -> list[Search]:
        """Every search of the run, at the point to which its outcomes take it."""
        rows = ((name, v) for name in self.study.methods for v in self.methods[name].variants)
        return [search for row in rows for search in self._searches_of(*row, outcomes)]

    def _searches_of(
        self, method: str, variant: str, outcomes: Mapping[SearchKey, list[Outcome]]
    ) -> Iterator[Search]:
        blocked = {cell.dataset for cell in self.obstacles if cell.method == method}
        for dataset in (name for name in self.study.datasets if name not in blocked):
            space = self.space(method, variant, dataset)
            protocol = self.protocol(dataset, int(space.first.get("epochs", 0)))
            trials = self.budget(dataset)["trials"]
            for fold in range(self.datasets[dataset].folds):
                key = SearchKey(method, variant, dataset, fold)
                yield Search(key, space, trials, protocol, outcomes.get(key, ()))

    def gpu_level(self, method: str) -> Level:
        """The lowest level that faults have made a fit of this method run at."""
        fallback = self.gpu_fallbacks.get(method)
        return Level[fallback["level"].upper()] if fallback else Level.STREAMS
