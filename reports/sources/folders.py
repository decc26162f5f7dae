"""Reads the run and timing folders that cosgnn wrote, whose format is known."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cosgnn.errors import InputError
from reports.csv_text import TEXT_COLUMNS, read_csv
from reports.sources.metrics import MetricInfo, canonical_name, describe_metric
from reports.sources.source import FIT_FIELDS, KEY_PREFIX, TEXT_FIELDS, Source, key_columns

FORMAT_VERSION = 2

_TEXT_COLUMNS = {*TEXT_COLUMNS, "fold", "seed", "repeat"}
_KEYS = {name: KEY_PREFIX + name for name in ("task", "split", "selected_on")}
_BESIDE_SCORES = {
    "copies.csv": {name: name for name in ("test_graphs", "copies", "value_without_copies")},
    "bootstrap.csv": {"test_graphs": "resampled_graphs", "scores": "resampled"},
}
"""The columns that these files add to the scores, with the names that they get."""


def read_run(folder: Path) -> Source:
    """Read results.csv, with run.json, copies.csv and bootstrap.csv if the folder has them."""
    record, scores = _read_record(folder / "run.json"), _read_scores(folder / "results.csv")
    for name, columns in _BESIDE_SCORES.items():
        scores = _with_columns(scores, folder / name, columns)
    declared = {canonical_name(name): facts for name, facts in record.get("metrics", {}).items()}
    metrics = {name: _metric(name, declared.get(name)) for name in sorted(set(scores["metric"]))}
    run = Source(
        name=folder.resolve().name,
        path=folder,
        kind="run",
        scores=scores,
        metrics=metrics,
        record=record,
    )
    run = _with_id_tests_apart(run)
    # A run that has no score yet still has a leaderboard, of the metrics that it selects on.
    selected = sorted(filter(None, {run.study.get("metric"), *run.selection_metrics.values()}))
    return replace(run, metrics={name: describe_metric(name) for name in selected} | run.metrics)


def read_timing(folder: Path) -> Source:
    """Read timing.csv, with timing.json if the folder has it."""
    record = _read_record(folder / "timing.json")
    scores = _read_scores(folder / "timing.csv")
    configs = {method: json.dumps(own) for method, own in record.get("configs", {}).items()}
    scores["config"] = [configs.get(method, "") for method in scores["method"]]
    units = sorted(set(zip(scores["metric"], scores["unit"], strict=True)))
    return Source(
        name=folder.resolve().name,
        path=folder,
        kind="timing",
        scores=scores,
        metrics={name: replace(describe_metric(name), unit=unit) for name, unit in units},
        record=record,
    )


def _read_scores(path: Path) -> pd.DataFrame:
    """Return the rows of results.csv or timing.csv in the columns of `Source.scores`."""
    try:
        table = read_csv(path, _TEXT_COLUMNS).rename(columns={"repeat": "seed", **_KEYS})
        if (table[["method", "dataset", "metric"]] == "").any(axis=None):
            raise ValueError("a row lacks its method, data set or metric")
        if "status" in table:
            table["reason"] = table["status"].replace("ok", "")
        texts = table.reindex(columns=[*TEXT_FIELDS, "unit", *key_columns(table)], fill_value="")
        identity = ["method", "variant", "dataset", "metric", "fold", "seed", *key_columns(table)]
        if texts.duplicated(identity).any():
            raise ValueError("a score is given twice")
        value = table["value"].astype(float)
        numbers = table.reindex(columns=[*FIT_FIELDS, "std"]).astype(float)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} is not as cosgnn wrote it ({error}). Restore it, or name the file itself as "
            "the source, in place of its folder."
        ) from None
    infinite = np.isinf(value)
    texts.loc[infinite, "reason"] = value[infinite].astype(str)
    texts["metric"] = texts["metric"].map({n: canonical_name(n) for n in set(texts["metric"])})
    return texts.astype(object).assign(value=value.mask(infinite), line=table.index + 2, **numbers)


def _metric(name: str, facts: dict[str, Any] | None) -> MetricInfo:
    """Describe a metric by its name, and by the direction and unit that the run recorded."""
    metric = describe_metric(name)
    if facts is None:
        return metric
    stated = {"higher_is_better": facts["higher_is_better"], "unit": facts.get("unit", "")}
    return replace(metric, direction_assumed=False, **stated)


def _with_columns(scores: pd.DataFrame, path: Path, columns: dict[str, str]) -> pd.DataFrame:
    if not path.exists() or scores.empty:
        return scores
    try:
        if (more := read_csv(path, _TEXT_COLUMNS).rename(columns=_KEYS | columns)).empty:
            return scores
        keys = [name for name in more if name in scores and name != "value"]
        more = more[[*keys, *columns.values()]].astype(scores.dtypes[keys])
        return scores.merge(more, "left", keys, validate="m:1")
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore or remove it.") from None


def _with_id_tests_apart(run: Source) -> Source:
    """Under a shift, make the in-distribution test a further metric, so that OOD is ranked."""
    scores, split = run.scores.copy(), KEY_PREFIX + "split"
    if split not in scores or not (inside := scores[split] == "id_test").any():
        return run
    further = [
        replace(metric, name=f"{name}_id_test", label=f"{metric.label} in distribution")
        for name, metric in run.metrics.items()
    ]
    scores.loc[inside, "metric"] += "_id_test"
    return replace(run, scores=scores, metrics=run.metrics | {m.name: m for m in further})


def _read_record(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        record = json.loads(path.read_bytes())
        version = int(record["format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Restore it, or name the CSV beside it as the source."
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer release. Upgrade cosgnn.")
    return record
