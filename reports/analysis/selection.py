"""Which metrics make the leaderboard, and which row the user means as the reference."""

from dataclasses import replace

import pandas as pd

from cosgnn.errors import InputError
from reports.analysis.grid import Entrant, Grid
from reports.options import Options
from reports.sources.metrics import KNOWN, UNNAMED, MetricInfo, canonical_name, describe_metric
from reports.sources.names import method_key
from reports.sources.source import Source


def choose_metrics(
    sources: list[Source], scores: pd.DataFrame, options: Options
) -> list[list[MetricInfo]]:
    """Return the metrics of each leaderboard, starting with the one that is ranked by."""
    metrics: dict[str, MetricInfo] = {}
    for source in sorted(sources, key=lambda source: source.kind != "run"):
        metrics = source.metrics | metrics
    scored = scores[scores["value"].notna()]
    in_sources = scored.groupby("metric")["source"].nunique()
    selected_on = {source.study.get("metric") for source in sources}

    def preference(metric: MetricInfo) -> tuple[bool, int, bool, int, str]:
        name = metric.name
        known = list(KNOWN).index(name) if name in KNOWN else len(KNOWN)
        return metric.is_cost, -in_sources.get(name, 0), name not in selected_on, known, name

    ordered = sorted(metrics.values(), key=preference) or [describe_metric(UNNAMED)]
    quality = [metric for metric in ordered if not metric.is_cost]
    pairs = scores.loc[scores["metric"].isin([metric.name for metric in quality])]
    if options.metric and metrics:
        if (name := canonical_name(options.metric)) not in metrics:
            raise InputError(
                f"No source has the metric {options.metric!r}. "
                f"Choose from: {', '.join(metric.name for metric in ordered)}."
            )
        main = [metrics[name]]
    elif quality and pairs.groupby("shared_name")["metric"].nunique().max() == 1:
        main = quality
    else:
        main = ordered[:1]
    others = [[metric] for metric in ordered if metric not in main and metric.name in in_sources]
    if options.lower_is_better is not None:
        main = _directed(main, sources, not options.lower_is_better)
    return [main, *others]


def _directed(metrics: list[MetricInfo], sources: list[Source], higher: bool) -> list[MetricInfo]:
    """Apply the user's direction. Of several metrics, those that state their own keep it."""
    unknown = [metric for metric in metrics if len(metrics) == 1 or metric.direction_assumed]
    opposed = [metric.name for metric in metrics if metric.higher_is_better != higher]
    if opposed and not unknown and not any(source.unnamed for source in sources):
        raise InputError(
            f"--{'higher' if higher else 'lower'}-is-better contradicts {', '.join(opposed)}. "
            "Leave it out, or choose one metric with --metric."
        )
    return [
        replace(m, higher_is_better=higher, direction_assumed=False) if m in unknown else m
        for m in metrics
    ]


def on_own_metrics(sources: list[Source], scores: pd.DataFrame) -> pd.DataFrame | None:
    """If the runs selected on different metrics for different data sets, the scores of those."""
    chosen: dict[str, str] = {}
    names = dict(zip(scores["dataset"], scores["shared_name"], strict=True))
    for source in sources:
        for dataset, metric in source.selection_metrics.items():
            if chosen.setdefault(names.get(dataset, dataset), metric) != metric:
                return None
    if len(set(chosen.values())) < 2:
        return None
    own = scores["shared_name"].map(chosen)
    return scores[(scores["metric"] == own) | (own.isna() & scores["metric"].isin(chosen.values()))]


def find_reference(grid: Grid, name: str) -> Entrant:
    """The row of this label or method, in any letter case if that leaves no doubt."""
    matches = (
        [row for row in grid.entrants if row.label == name]
        or [row for row in grid.entrants if row.method == name]
        or [row for row in grid.entrants if method_key(name) == method_key(row.label)]
        or [row for row in grid.entrants if method_key(name) == method_key(row.method)]
    )
    if len(matches) == 1:
        return matches[0]
    choices = ", ".join(repr(row.label) for row in matches or grid.entrants)
    problem = "could be several rows" if matches else "is not on the leaderboard"
    raise InputError(f"The reference {name!r} {problem}. Choose from: {choices}.")
