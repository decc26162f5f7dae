"""The one form into which every run, timing and published table is read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from cosgnn.errors import InputError
from reports.sources.metrics import MetricInfo

KEY_PREFIX = "key:"
"""Starts the name of a column that tells apart settings of one data set, such as its split."""

AUTO = "auto"
"""A run's ensemble of its own fits, and the key under which it records the rule."""

TEXT_FIELDS = ["method", "variant", "dataset", "metric", "fold", "seed", "reason", "config", "mode"]
TEXT_FIELDS += ["picked"]
COST_FIELDS = ["search_seconds", "preprocess_seconds", "train_seconds", "inference_seconds"]
FIT_FIELDS = [*COST_FIELDS, "parameters", "epoch", "validation_score"]
PLACE = ["method", "variant", "dataset"]
Place = tuple[str, str, str]


@dataclass(frozen=True, kw_only=True)
class Source:
    """The scores of one run, timing or table, and what is known of how they were made."""

    name: str
    path: Path
    kind: Literal["run", "timing", "published", "scores"]
    """A CSV is `published` if it has one number a cell, and `scores` if it has folds or seeds."""
    scores: pd.DataFrame
    """TEXT_FIELDS, FIT_FIELDS, key columns, line, value and std. A missing value is NaN."""
    metrics: dict[str, MetricInfo]
    record: dict[str, Any] = field(default_factory=dict)
    """The content of run.json or timing.json."""
    notes: list[str] = field(default_factory=list)
    unnamed: frozenset[str] = frozenset()
    """The metrics that were given to scores for which the file names none."""
    parts: dict[Path, frozenset[Place]] = field(default_factory=dict)
    """If it was joined from several folders, the cells that each one gives."""

    def table(self, name: str, read: Callable[[Path], pd.DataFrame]) -> pd.DataFrame | None:
        """Read a further CSV file of a run, or return None if it has no such rows."""
        frames = []
        for folder in (self.parts or [self.path]) if self.kind == "run" else []:
            if not (path := folder / name).exists():
                continue
            try:
                frame = read(path)
                frames.append(in_places(frame, self.parts[folder]) if self.parts else frame)
            except (ValueError, KeyError) as error:
                raise InputError(f"{path} is damaged ({error}). Restore it or remove it.") from None
        frames = [frame for frame in frames if len(frame)]
        return pd.concat(frames, ignore_index=True) if frames else None

    @property
    def study(self) -> dict[str, Any]:
        return self.record.get("study") or {}

    @property
    def selection_metrics(self) -> dict[str, str]:
        """What a run selected on, by data set."""
        recorded = {name: self.about(name) for name in self.record.get("datasets", {})}
        return {name: about["metric"] for name, about in recorded.items() if "metric" in about}

    @property
    def environments(self) -> list[dict[str, Any]]:
        """Versions and hardware; several if a run was resumed elsewhere."""
        return self.record.get("environments") or [self.record.get("environment", {})]

    @cached_property
    def inapplicable(self) -> set[tuple[str, str, str]]:
        """Each method and variant with a data set that it does not apply to."""
        return {
            (failure["method"], failure.get("variant") or "", failure["dataset"])
            for failure in self.record.get("failures", [])
            if failure.get("status") == "not_applicable"
        }

    @cached_property
    def other_budgets(self) -> dict[tuple[str, str, str], dict[str, Any]]:
        """Each method and variant whose budget on a data set is not that of the rest."""
        return {
            (other["method"], other["variant"], dataset): other
            for dataset, reached in self.record.get("reached", {}).items()
            for other in reached["others"]
        }

    @cached_property
    def short_searches(self) -> set[tuple[str, str, str]]:
        """Each method and variant with a data set on which some of its configurations failed."""
        return {
            (entry["method"], entry["variant"], entry["dataset"])
            for entry in self.record.get("failed_fits", [])
            if entry["short"]
        }

    def seeds(self, method: str, variant: str, dataset: str) -> int:
        """How many scores a fold should have. `auto` takes all seeds into one ensemble."""
        own = self.other_budgets.get((method, variant, dataset), {})
        budget = self.study | self.about(dataset).get("budget", {}) | own
        return 1 if method == AUTO else budget.get("repeats", 1)

    def about(self, dataset: str) -> dict[str, Any]:
        """What a run recorded of a data set: fingerprints, splits and number of folds."""
        return self.record.get("datasets", {}).get(dataset, {}) if self.kind == "run" else {}


def in_places(frame: pd.DataFrame, places: Collection[Place]) -> pd.DataFrame:
    return frame[pd.MultiIndex.from_frame(frame[PLACE]).isin(list(places))]


def key_columns(scores: pd.DataFrame) -> list[str]:
    return [name for name in scores.columns if name.startswith(KEY_PREFIX)]
