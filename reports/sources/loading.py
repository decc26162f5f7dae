"""Tell run folders, timing folders and CSV files apart, and read them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from cosgnn.errors import InputError
from reports.csv_text import TEXT_COLUMNS, read_csv
from reports.options import Options
from reports.sources.metrics import UNNAMED, MetricInfo, canonical_name, describe_metric
from reports.sources.published.scale import refuse_unlike_scales
from reports.sources.published.table import read_table
from reports.sources.shortfalls import as_reached
from reports.sources.source import KEY_PREFIX, Source

FORMAT_VERSION = 2


def load_sources(paths: Sequence[Path], options: Options) -> list[Source]:
    if not paths:
        raise InputError("A report needs a source: a run folder, a timing folder or a CSV file.")
    distinct = {path.resolve(): path for path in paths}.values()
    unnamed = describe_metric(canonical_name(options.metric or UNNAMED))
    if options.lower_is_better is not None:
        higher = not options.lower_is_better
        unnamed = replace(unnamed, higher_is_better=higher, direction_assumed=False)
    sources = [source for path in distinct for source in _load(path, unnamed)]

    # Scores without a metric are there to be compared with those of the other sources.
    for position, source in enumerate(loaded := sources.copy()):
        nameless = {UNNAMED} | (set() if options.metric else source.unnamed)
        if not nameless & source.metrics.keys():
            continue
        named = [metric for other in loaded if other is not source for metric in _named(other)]
        count = len({metric.name for metric in named})
        if count > 1 and source.metrics.keys() <= nameless:
            raise InputError(
                f"{source.path} names no metric, and the other sources have several. "
                "Give it a metric column, or pass --metric."
            )
        if count == 1 and source.path.is_file():
            sources[position] = read_table(source.path, named[0])
    refuse_unlike_scales(sources)
    return _with_distinct_names(sources)


def _named(source: Source) -> list[MetricInfo]:
    return [
        source.metrics.get(source.study.get("metric", "")) or metric
        for metric in source.metrics.values()
        if metric.name not in {UNNAMED, *source.unnamed} and not metric.is_cost
    ]


def _load(path: Path, unnamed: MetricInfo) -> list[Source]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a run folder, a timing folder or a CSV.")
    if not path.is_dir():
        table = read_table(path, unnamed)
        if table.scores.empty:
            raise InputError(f"{path} has a header but no scores below it. Add its rows.")
        return [table]
    name = path.resolve().name
    sources = []
    if (path / "results.csv").exists():
        record = as_reached(_read_record(path / "run.json"))
        table = read_table(path / "results.csv", unnamed, _declared_metrics(record))
        scores = _with_copies(table.scores, path / "copies.csv")
        table = _with_id_tests_apart(replace(table, kind="run", record=record, scores=scores))
        selected = {record.get("study", {}).get("metric"), *table.selection_metrics.values()}
        metrics = {name: describe_metric(name) for name in sorted(filter(None, selected))}
        metrics |= table.metrics
        sources.append(replace(table, name=name, path=path, metrics=metrics))
    if (path / "timing.csv").exists():
        record = _read_record(path / "timing.json")
        table = read_table(path / "timing.csv", unnamed, {})
        sources.append(replace(table, name=name, path=path, kind="timing", record=record))
    if not sources:
        raise InputError(
            f"{path} holds neither results.csv nor timing.csv. Name the --out folder of "
            "`cosgnn sweep` or `cosgnn timing`, or a CSV file."
        )
    return sources


def _with_copies(scores: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Each score with its count of test graphs that have a copy, and its value without them."""
    if not path.exists() or scores.empty:
        return scores
    try:
        copies = read_csv(path, {*TEXT_COLUMNS, "fold", "seed"})
        copies = copies.rename(columns={k: KEY_PREFIX + k for k in ("split", "selected_on")})
        keys = [name for name in copies if name in scores and name != "value"]
        counts = copies[[*keys, "test_graphs", "copies", "value_without_copies"]]
        return scores.merge(counts.astype(scores.dtypes[keys]), "left", keys, validate="m:1")
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore or remove it.") from None


def _with_id_tests_apart(run: Source) -> Source:
    """Under a shift, the leaderboard is of the OOD test. The other becomes a further metric."""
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


def _declared_metrics(record: dict[str, Any]) -> dict[str, MetricInfo]:
    return {
        canonical_name(name): replace(
            describe_metric(canonical_name(name)),
            higher_is_better=facts["higher_is_better"],
            unit=facts.get("unit", ""),
            direction_assumed=False,
        )
        for name, facts in record.get("metrics", {}).items()
    }


def _with_distinct_names(sources: list[Source]) -> list[Source]:
    """Name each source by as much of the end of its path as tells it from its namesakes."""
    renamed = []
    for source in sources:
        parts = source.path.resolve().parts
        namesakes = [other for other in sources if other.name == source.name]
        others = {other.path.resolve().parts for other in namesakes} - {parts}
        name = source.name
        if others:
            depth = 1
            while any(other[-depth:] == parts[-depth:] for other in others):
                depth += 1
            name = "/".join(parts[-depth:])
        if source.kind == "timing" and sum(other.path == source.path for other in sources) > 1:
            name += " timing"
        renamed.append(replace(source, name=name))
    return renamed
