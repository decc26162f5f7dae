"""A run's description of itself, and the check that new work belongs with the old."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bench.auto import AUTO
from bench.fits import Outcome, SearchKey
from bench.search.protocol import Protocol
from bench.search.search import Search
from bench.tasks.task import find_task
from cosgnn.errors import InputError
from cosgnn.gpu.levels import ABOUT, Level, Verdict
from cosgnn.gpu.verdict import known_verdicts
from cosgnn.training.spec import DEFAULT_PRECISION
from search_spaces.space import Space, parse_space
from search_spaces.variants import DATA_KEYS

Record = dict[str, Any]

PROTOCOL_KEYS = (
    "task",
    "anomaly_validation",
    "folds",
    "split_seed",
    "seed",
    "epochs",
    "sampler",
    "pruning",
    "features",
    "cliques",
    "precision",
)
FREE_KEYS = ("repeats", "reference", "embeddings")
"""Recorded, but free to change."""
_DATA_KEYS = (
    *("metric", "positive_class", "anomalous_class"),
    *("edge_features", "remove_edges", "max_graphs"),
)
SEARCH_VERSION = 1
"""Raise it when rounds, seeds or pruning change: old runs then still open, but do not go on."""


def merge_records(old: Record | None, new: Record, folder: str) -> Record:
    """The run after `new` is added to it: all methods and data sets, under the new budget."""
    kept_precision = old["study"]["precision"] if old else DEFAULT_PRECISION
    new = new | {"study": new["study"] | {"precision": new["study"]["precision"] or kept_precision}}
    if old is None:
        return _with_metric(new)
    if difference := next(_differences(old, new), None):
        raise InputError(
            f"{folder} holds results that do not mix with this study: {difference}. "
            "Restore the old setting to go on, or give --out a new folder."
        )
    merged = old | new | {"sources": dict(new["sources"])}
    for group in ("methods", "datasets"):
        merged[group] = new[group] | {k: v for k, v in old[group].items() if k not in new[group]}
        merged["sources"][group] = old["sources"][group] | new["sources"][group]
    merged["variants"] = old["variants"] | new["variants"]
    for name in old["methods"].keys() & new["methods"].keys():
        both = old["methods"][name]["variants"] + new["methods"][name]["variants"]
        merged["methods"][name] = new["methods"][name] | {"variants": list(dict.fromkeys(both))}
    merged["study"] = new["study"] | {
        group: list(merged[group]) for group in ("methods", "datasets")
    }
    # A command that only adds other methods says nothing against the planned reference.
    planned = old["study"]["reference"]
    if planned and planned.partition(" (")[0] not in {*new["methods"], *new.keys() & {AUTO}}:
        merged["study"]["reference"] = new["study"]["reference"] or planned
    merged["obstacles"] = new["obstacles"] + [
        cell
        for cell in old["obstacles"]
        if cell["method"] not in new["methods"] or cell["dataset"] not in new["datasets"]
    ]
    kept = old.keys() & {"environment", "environments", "gpu_fallbacks", AUTO}
    return _with_metric(merged | {key: old[key] for key in kept})


def _with_metric(record: Record) -> Record:
    """The study's metric is that of its data sets, or None if they differ."""
    metric, *others = {about["metric"] for about in record["datasets"].values()}
    return record | {"study": record["study"] | {"metric": None if others else metric}}


def _differences(old: Record, new: Record) -> Iterator[str]:
    if old["search_version"] != new["search_version"]:
        yield "another release of cosgnn, with other search rules, made them"
    for key in PROTOCOL_KEYS:
        if old["study"][key] != new["study"][key]:
            hint = " (to add seeds, raise --repeats)" if key == "seed" else ""
            yield _change(key, old["study"][key], new["study"][key]) + hint
    for name in sorted(old["methods"].keys() & new["methods"].keys()):
        was, now = old["methods"][name], new["methods"][name]
        for axis in sorted(was["space"].keys() | now["space"].keys()):
            before, after = was["space"].get(axis), now["space"].get(axis)
            if before != after:
                yield _change(f"in the space of {name}, {axis}", before, after)
    for name in sorted(old["variants"].keys() & new["variants"].keys()):
        if old["variants"][name] != new["variants"][name]:
            yield _change(f"the variant {name}", old["variants"][name], new["variants"][name])
    for name in sorted(old["datasets"].keys() & new["datasets"].keys()):
        was, now = old["datasets"][name], new["datasets"][name]
        for key in _DATA_KEYS:
            before, after = was["settings"].get(key), now["settings"].get(key)
            if before != after:
                yield _change(f"for {name}, {key}", before, after)
        before, after = (budget(record, name)["epochs"] for record in (old, new))
        if before != after:
            yield _change(f"for {name}, epochs", before, after)
        if was["fingerprint"] != now["fingerprint"]:
            yield f"the graphs or labels of {name} have changed"
        if was["splits_fingerprint"] != now["splits_fingerprint"]:
            yield f"the splits of {name} have changed (they were {was['splits']})"


def _change(subject: str, before: object, after: object) -> str:
    was, now = ("not set" if value is None else json.dumps(value) for value in (before, after))
    return f"{subject} was {was} and is now {now}"


def budget(record: Record, dataset: str) -> dict[str, int]:
    """The trials and epochs of a data set's searches."""
    shared = {key: record["study"][key] for key in ("trials", "epochs")}
    return shared | record["datasets"][dataset].get("budget", {})


def rebuild_searches(record: Record, outcomes: Mapping[SearchKey, list[Outcome]]) -> list[Search]:
    """Every search of the run, at the point to which its outcomes take it."""
    study = record["study"]
    protocols = {
        name: Protocol(
            metric=find_task(study["task"]).metrics[about["metric"]],
            validation_sets=tuple(about["validation_sets"]),
            **{key: study[key] for key in ("sampler", "pruning", "epochs", "seed", "repeats")},
        )
        for name, about in record["datasets"].items()
    }
    blocked = {(cell["method"], cell["dataset"]) for cell in record["obstacles"]}
    searches = []
    for method, variant, space in _rows(record):
        for dataset in (name for name in study["datasets"] if (method, name) not in blocked):
            own = budget(record, dataset)
            epochs = int(space.first.get("epochs", own["epochs"]))
            protocol = replace(protocols[dataset], epochs=epochs)
            for fold in range(record["datasets"][dataset]["folds"]):
                key = SearchKey(method, variant, dataset, fold)
                searches.append(Search(key, space, own["trials"], protocol, outcomes.get(key, ())))
    return searches


def _rows(record: Record) -> Iterator[tuple[str, str, Space]]:
    for name in record["study"]["methods"]:
        method = record["methods"][name]
        for variant in method["variants"]:
            axes = method["space"] | record["variants"][variant]
            yield name, variant, parse_space(axes, skip=DATA_KEYS)


def lowest_gpu_level(record: Record, method: str) -> Level:
    """The lowest level that faults have made a fit of this method run at."""
    fallback = record.get("gpu_fallbacks", {}).get(method)
    return Level[fallback["level"].upper()] if fallback else Level.STREAMS


def gpu_notes(record: Record) -> Iterator[str]:
    """Where a GPU was used below its top level, unless this process has already said so."""
    verdicts = (
        Verdict(Level[environment["gpu_level"].upper()], environment["gpu_reason"])
        for environment in record["environments"]
        if environment.get("gpu_reason")
    )
    for verdict in dict.fromkeys(verdicts):
        if verdict not in known_verdicts():
            yield f"On some worker, {verdict.explain()}"
    for subject, about in record.get("gpu_fallbacks", {}).items():
        use = ABOUT[lowest_gpu_level(record, subject)].use
        yield f"After a fault on a GPU, some fits of {subject} used {use}: {about['reason']}"


def obstacle_notes(record: Record) -> Iterator[str]:
    for cell in record["obstacles"]:
        yield f"{cell['method']} does not run on {cell['dataset']}: {cell['reason']}"
