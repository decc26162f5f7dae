"""The one form into which every run, timing and published table is read."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from reports.sources.metrics import MetricInfo

KEY_PREFIX = "key:"
"""Starts the name of a column that tells apart settings of one data set, such as its split."""

AUTO = "auto"
"""A run's ensemble of its own fits, and the key under which it records the rule."""

TEXT_FIELDS = ["method", "variant", "dataset", "metric", "fold", "seed", "reason", "config", "mode"]
FIT_FIELDS = ["train_seconds", "inference_seconds", "epoch", "parameters"]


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


def key_columns(scores: pd.DataFrame) -> list[str]:
    return [name for name in scores.columns if name.startswith(KEY_PREFIX)]
