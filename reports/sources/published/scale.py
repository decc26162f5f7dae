"""Percentages become fractions; a mixture of the two is refused."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pandas as pd

from cosgnn.errors import InputError
from reports.sources.metrics import MetricInfo
from reports.sources.source import Source

PERCENT_UNITS = ["%", "percent"]


def name_lines(rows: pd.DataFrame, limit: int = 5) -> str:
    named = [
        f"line {row.line} ({row.method}, {row.dataset}: {row.text})"
        for row in rows.head(limit).itertuples()
    ]
    return ", ".join(named) + (f" and {len(rows) - limit} more" if len(rows) > limit else "")


def with_stated_unit(path: Path, rows: pd.DataFrame, metric: MetricInfo) -> MetricInfo:
    stated = rows[~rows["unit"].isin(["", *PERCENT_UNITS])].replace({"unit": {"s": "seconds"}})
    firsts = stated.drop_duplicates("unit")
    if len(firsts) > 1:
        raise InputError(
            f"{path} gives {metric.name} in {' and '.join(firsts['unit'])}: see "
            f"{name_lines(firsts)}. Convert to one unit."
        )
    return replace(metric, unit=firsts["unit"].iloc[0]) if len(firsts) else metric


def refuse_unlike_scales(sources: list[Source]) -> None:
    """Sources must agree on the unit of a metric, also where only its values tell."""
    for first, second in permutations(sources, 2):
        for name in first.metrics.keys() & second.metrics.keys():
            ours, theirs = first.metrics[name], second.metrics[name]
            small, large = (
                source.scores.loc[source.scores["metric"] == name, "value"]
                for source in (first, second)
            )
            percent_against_fractions = (
                theirs.higher_is_better and small.max() <= 1 < large.median()
            )
            if percent_against_fractions or "" != ours.unit != theirs.unit != "":
                raise InputError(
                    f"{first.path} and {second.path} give {name} on different scales (up to "
                    f"{small.max():g} and {large.max():g}). Convert one of them."
                )


def in_percent(path: Path, rows: pd.DataFrame, metric: MetricInfo) -> bool:
    """Whether the scores of one metric in one file are percentages."""
    rows = rows[rows["value"].notna()]
    if metric.is_coefficient:
        return _coefficient_in_percent(path, rows, metric)
    if metric.unit != "fraction" and not rows["percent"].any():
        if metric.direction_assumed:
            _refuse_two_scales(path, rows, metric)
        return False
    if len(outside := rows[~rows["value"].between(-1e-6, 100 + 1e-6)]):
        raise InputError(
            f"{path}: {metric.name} must be a fraction or a percentage, but see "
            f"{name_lines(outside)}. Correct these, or name another metric in a metric column."
        )
    percent = rows["percent"] | (rows["value"] > 1 + 1e-6)
    fractions = rows[~percent & (rows["value"] > 0)]
    if percent.any() and len(fractions):
        _refuse_mixture(path, metric, rows[percent], fractions)
    if not percent.any() and len(wide := rows[rows["std"] > 1]):
        raise InputError(
            f"{path}: the mean is a fraction but the std a percentage on {name_lines(wide)}. "
            "Use one scale for both."
        )
    return bool(percent.any())


def _coefficient_in_percent(path: Path, rows: pd.DataFrame, metric: MetricInfo) -> bool:
    """Only a positive value tells, since R² has no lower limit."""
    percent = rows["percent"] | (rows["value"] > 1 + 1e-6)
    if percent.any() and len(fractions := rows[~percent & (rows["value"] > 0)]):
        _refuse_mixture(path, metric, rows[percent], fractions)
    return bool(percent.any())


def _refuse_two_scales(path: Path, rows: pd.DataFrame, metric: MetricInfo) -> None:
    """A metric of unknown range is mixed if one data set has a gap that only a scale explains."""
    for _, column in rows.groupby("dataset"):
        small, large = column[column["value"] <= 1], column[column["value"] > 1]
        if len(small) and len(large) and large["value"].between(20, 100).all():
            _refuse_mixture(path, metric, large, small)


def _refuse_mixture(
    path: Path, metric: MetricInfo, percentages: pd.DataFrame, fractions: pd.DataFrame
) -> None:
    raise InputError(
        f"{path} mixes percentages and fractions of {metric.name}. Percentages: "
        f"{name_lines(percentages)}. Fractions: {name_lines(fractions)}. Use one scale "
        "throughout, and write a percentage below 1 as 0.8%. If these are errors or times, "
        "name their metric."
    )
