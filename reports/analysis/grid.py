"""Arrange the scores of all sources as methods by data sets."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from cosgnn.text import natural_order
from reports.sources.metrics import MetricInfo
from reports.sources.names import dataset_key, unify
from reports.sources.source import KEY_PREFIX, Source, key_columns

_order = lru_cache(1024)(natural_order)


@dataclass(frozen=True, eq=False)
class Entrant:
    """A row of the leaderboard: one variant of one method from one source."""

    label: str
    method: str
    variant: str
    source: Source


@dataclass(frozen=True, eq=False)
class DatasetColumn:
    """A column of the leaderboard: one data set, in one setting and under one metric."""

    label: str
    dataset: str
    metric: MetricInfo
    sample: str
    """Equal for columns that score the same test graphs, chosen on different validation sets."""


@dataclass(frozen=True)
class ScoreCell:
    """The scores of one row of the leaderboard in one of its columns."""

    mean: float = math.nan
    std: float = math.nan
    folds: dict[str, float] = field(default_factory=dict)
    """Each fold's score, averaged over its seeds. Empty without cross-validation."""
    planned: int = 0
    """The number of folds there should be."""
    comparable: bool = True
    """False if it lacks its rivals' folds or budget; it then counts in no rank or test."""
    other_budget: bool = False
    """Its run is unfinished, and shows it with more or fewer trials or seeds than the rest."""
    short: bool = False
    """Some configurations of its searches gave no score."""
    seeds: int = 1
    """The number of scores that each fold should have."""
    rows: list[Any] = field(default_factory=list)
    """The source's rows, as named tuples, in the order of fold and seed."""
    failures: list[tuple[str, str]] = field(default_factory=list)
    """Folds without a score, each with its reason."""
    applicable: bool = True
    """False if the method is not for this data set; `failures` then says why."""
    about: dict[str, Any] = field(default_factory=dict)
    """What the run recorded of the data set."""

    @property
    def is_scored(self) -> bool:
        return not math.isnan(self.mean)

    @property
    def values(self) -> list[float]:
        """The score of each fold and seed that has one."""
        return [row.value for row in self.rows if not math.isnan(row.value)]

    @property
    def sample(self) -> list[float]:
        """What the mean and the deviation are over: the folds, or on one split the seeds."""
        return list(self.folds.values()) if len(self.folds) > 1 else self.values

    @property
    def is_partial(self) -> bool:
        return 0 < len(self.folds) < self.planned


@dataclass(frozen=True)
class Grid:
    """The cells of a leaderboard, before they are ranked."""

    entrants: list[Entrant]
    columns: list[DatasetColumn]
    cells: list[list[ScoreCell]]
    """[entrants][columns]"""

    @property
    def sources(self) -> list[Source]:
        """The sources that have a row here, in the order of their first rows."""
        return list({entrant.source.name: entrant.source for entrant in self.entrants}.values())

    def signed_scores(self) -> np.ndarray:
        """Return [entrants, columns], where higher is better and NaN does not count."""
        means = [[cell.mean if cell.comparable else np.nan for cell in row] for row in self.cells]
        signs = [1 if column.metric.higher_is_better else -1 for column in self.columns]
        return np.array(means, dtype=float).reshape(len(self.entrants), len(signs)) * signs

    def sample_scores(self) -> np.ndarray:
        """`signed_scores`, averaged over the columns of each sample, which is one observation."""
        scores, samples = self.signed_scores(), [column.sample for column in self.columns]
        merged = np.empty((len(scores), len(set(samples))))
        for position, sample in enumerate(dict.fromkeys(samples)):
            merged[:, position] = scores[:, [own == sample for own in samples]].mean(axis=1)
        return merged

    def reordered(self, order: list[int]) -> "Grid":
        return Grid([self.entrants[i] for i in order], self.columns, [self.cells[i] for i in order])


def pool_scores(sources: list[Source]) -> pd.DataFrame:
    """All scores, with each source's position, and one spelling (`shared_name`) a data set.

    What a run planned but has not scored is added, without a value.
    """
    parts = [
        part.assign(source=position)
        for position, source in enumerate(sources)
        for part in (source.scores, _unscored_plan(source))
        if len(part) or part is source.scores
    ]
    scores = pd.concat(parts, ignore_index=True)
    text = ["variant", "fold", "seed", "reason", "config", "picked", "mode", *key_columns(scores)]
    scores[text] = scores[text].astype(object).fillna("")
    scores["shared_name"] = unify(scores["dataset"], scores[["source"]], dataset_key)
    return scores


def _unscored_plan(source: Source) -> pd.DataFrame:
    """Return a row without a value for each score that a run planned and does not have."""
    seen = set(zip(*(source.scores[key] for key in ("method", "variant", "dataset")), strict=True))
    scored = source.scores.groupby("method")["variant"].unique()
    recorded = source.record.get("methods", {})
    fields = ["method", "variant", "dataset", "fold", "reason"]
    rows = [
        ["" if failure.get(name) is None else str(failure[name]) for name in fields]
        for failure in source.record.get("failures", [])
    ]
    seen |= {tuple(row[:3]) for row in rows}
    rows += [
        [method, variant, dataset, "", ""]
        for method in source.study.get("methods", [])
        for variant in recorded.get(method, {}).get("variants") or scored.get(method, [""])
        for dataset in source.record.get("datasets") or source.study.get("datasets", [])
        if (method, variant, dataset) not in seen
    ]
    # Each stands in every column that its data set has in this source.
    columns = source.scores[["dataset", "metric", *key_columns(source.scores)]].drop_duplicates()
    plan = pd.DataFrame(rows, columns=fields, dtype=object).merge(columns.astype(object), "left")
    untouched = plan[plan["metric"].isna()]
    filled = [untouched.assign(metric=metric) for metric in source.metrics]
    return pd.concat([plan.dropna(subset="metric"), *filled])


def arrange(scores: pd.DataFrame, sources: list[Source], metrics: dict[str, MetricInfo]) -> Grid:
    """The grid of the pooled `scores` of these metrics, in an order that ignores the rows' own."""
    scores = scores[scores["metric"].isin(list(metrics))]
    unselected = scores.drop(columns=KEY_PREFIX + "selected_on", errors="ignore")
    labels_of = partial(_column_labels, name_metric=len(metrics) > 1)
    sets = {name: scores.get(KEY_PREFIX + name, "") for name in ("split", "selected_on")}
    keys_dropped = scores.drop(columns=key_columns(scores)).assign(**sets)
    scores = keys_dropped.assign(column=labels_of(scores), sample=labels_of(unselected))
    grouped: dict[tuple[int, str, str], dict[str, list[Any]]] = {}
    columns = {}
    for row in scores.itertuples(index=False):
        by_column = grouped.setdefault((row.source, row.method, row.variant), {})
        by_column.setdefault(row.column, []).append(row)
        if row.column not in columns:
            columns[row.column] = DatasetColumn(
                row.column, row.shared_name, metrics[row.metric], row.sample
            )

    names = {key: f"{key[1]} ({key[2]})" if key[2] else key[1] for key in grouped}
    uses = Counter(names.values())
    labels = {
        key: name if uses[name] == 1 else f"{name} [{sources[key[0]].name}]"
        for key, name in names.items()
    }
    keys = sorted(grouped, key=lambda key: natural_order(labels[key]))
    entrants = [Entrant(labels[key], key[1], key[2], sources[key[0]]) for key in keys]
    ordered = [columns[label] for label in sorted(columns, key=natural_order)]
    cells = [
        [_summarise(grouped[key].get(column.label, []), sources[key[0]]) for column in ordered]
        for key in keys
    ]
    _mark_incomparable(entrants, cells)
    return Grid(entrants, ordered, cells)


def _column_labels(scores: pd.DataFrame, name_metric: bool) -> pd.Series:
    """The data set's name, followed by the keys that vary within it."""
    labels = scores["shared_name"].astype(object)
    for key in key_columns(scores):
        stated = scores[key].where(scores[key] != "")
        varies = stated.groupby(scores["shared_name"]).transform("nunique") > 1
        labels = labels.where(~varies | stated.isna(), labels + " / " + scores[key])
    return labels + " (" + scores["metric"].astype(object) + ")" if name_metric else labels


def _summarise(rows: list[Any], source: Source) -> ScoreCell:
    if not rows:
        return ScoreCell()
    rows = sorted(rows, key=lambda row: (_order(row.fold), _order(row.seed)))
    about = source.about(rows[0].dataset)
    scored = [row for row in rows if not math.isnan(row.value)]
    seeds: dict[str, list[float]] = {}
    for row in scored:
        seeds.setdefault(row.fold, []).append(row.value)
    failed = [(row.fold, row.reason) for row in rows if row.reason and math.isnan(row.value)]
    place = (rows[0].method, rows[0].variant, rows[0].dataset)
    cell = ScoreCell(
        planned=about.get("folds") or source.study.get("folds") or 0,
        rows=[row for row in rows if not math.isnan(row.line)],
        failures=list(dict.fromkeys(failed)),
        about=about,
        seeds=source.seeds(*place),
        short=place in source.short_searches,
    )
    if not scored:
        return replace(cell, applicable=place not in source.inapplicable)
    # Seeds of one fold share its test graphs, so together they are one observation.
    folds = {fold: math.fsum(values) / len(values) for fold, values in seeds.items()}
    sample = list(folds.values()) if len(folds) > 1 else [row.value for row in scored]
    return replace(
        cell,
        other_budget=place in source.other_budgets,
        mean=math.fsum(sample) / len(sample),
        std=_deviation(sample) if len(sample) > 1 else scored[0].std,
        folds={fold: score for fold, score in folds.items() if fold},
    )


def _deviation(sample: list[float]) -> float:
    """NumPy would take ten times as long on so few numbers."""
    mean = math.fsum(sample) / len(sample)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in sample) / (len(sample) - 1))


def well_covered(counts: np.ndarray) -> np.ndarray:
    """Which rows have more than half as many data sets as the best-covered one."""
    return 2 * counts > counts.max(initial=0)


def _mark_incomparable(entrants: list[Entrant], cells: list[list[ScoreCell]]) -> None:
    """Mark the cells that lack folds which their rivals have, since folds differ in difficulty."""
    for position, column in enumerate(zip(*cells, strict=True)):
        splits = [splits_identity(e, cell) for e, cell in zip(entrants, column, strict=True)]
        known: dict[str, set[str]] = {}
        for identity, cell in zip(splits, column, strict=True):
            known.setdefault(identity, set()).update(() if cell.other_budget else cell.folds)
        rivals = {identity for identity, cell in zip(splits, column, strict=True) if cell.is_scored}
        for row, identity, cell in zip(cells, splits, column, strict=True):
            planned = max(cell.planned, len(known[identity]))
            needed = planned if len(rivals) > 1 else len(known[identity])
            comparable = not (0 < len(cell.folds) < needed or cell.other_budget)
            row[position] = replace(cell, planned=planned, comparable=comparable)


def splits_identity(entrant: Entrant, cell: ScoreCell) -> str:
    """Return a key that two cells of a column share if their folds hold the same graphs."""
    if fingerprint := cell.about.get("splits_fingerprint"):
        return f"{cell.about.get('fingerprint')} {fingerprint}"
    return entrant.source.name
