"""Tell run folders, timing folders and CSV files apart, and read them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cosgnn.errors import InputError
from reports.options import Options
from reports.sources.folders import read_run, read_timing
from reports.sources.joining import join_sources
from reports.sources.metrics import UNNAMED, MetricInfo, canonical_name, describe_metric
from reports.sources.paths import without_paths
from reports.sources.published.scale import refuse_unlike_scales
from reports.sources.published.table import read_table
from reports.sources.shortfalls import as_reached
from reports.sources.source import Source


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
    joined = join_sources([without_paths(source) for source in _with_distinct_names(sources)])
    return [replace(source, record=as_reached(source.record)) for source in joined]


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
    readers = {"results.csv": read_run, "timing.csv": read_timing}
    sources = [read(path) for name, read in readers.items() if (path / name).exists()]
    if not sources:
        raise InputError(
            f"{path} holds neither results.csv nor timing.csv. Name the --out folder of "
            "`cosgnn sweep` or `cosgnn timing`, or a CSV file."
        )
    return sources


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
