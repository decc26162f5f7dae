"""Joins the runs of one study, as from several machines, and says why others stay apart."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from cosgnn.text import listed, natural_order
from reports.sources.source import AUTO, PLACE, Place, Source, in_places, key_columns

Record = dict[str, Any]
_MAY_DIFFER = ("methods", "datasets", "reference", "embeddings", "description")
_OF_EARLIER_RUNS: dict[str, Any] = {"precision": "tf32", "max_parameters": None, "portfolio": []}
_OF_DATASETS = {
    "fingerprint": "graphs or features",
    "splits_fingerprint": "splits",
    **{key: key for key in ("metric", "settings", "budget")},
}
_REACHED = "the budget reached on"
_MOST_NOTES = 10


def join_sources(sources: list[Source]) -> list[Source]:
    """Make one source of the folders whose protocols agree and whose shared scores are equal."""
    groups: list[list[Source]] = []
    for source in sorted(sources, key=lambda source: natural_order(source.name)):
        homes = (g for g in groups if all(_are_alike(s, source) and not _why(s, source) for s in g))
        if home := next(homes, None):
            home.append(source)
        else:
            groups.append([source])
    notes: list[list[str]] = [[] for _ in groups]
    apart = [
        (a, b)
        for a, b in combinations(range(len(groups)), 2)
        if _are_alike(groups[a][0], groups[b][0])
    ]
    for first, second in apart[:_MOST_NOTES]:
        reasons = (_why(*pair) for pair in product(groups[first], groups[second]))
        notes[second].append(next(filter(None, reasons)))
    joined = [_join(group) if group[1:] else group[0] for group in groups]
    return [replace(s, notes=s.notes + own) for s, own in zip(joined, notes, strict=True)]


def _are_alike(one: Source, other: Source) -> bool:
    """Only runs with runs, and timings with timings, and only if they record how they were made."""
    return one.kind == other.kind and bool(one.record and other.record)


def _why(one: Source, other: Source) -> str:
    """The reason why the two stay apart, or nothing."""
    first, second = dict(_facts(one)), dict(_facts(other))
    unequal = []
    for name in (name for name in first if name in second and first[name] != second[name]):
        is_plain = name in one.study or name in one.record.get("settings", {})
        values = f" ({one.name}: {first[name]}, {other.name}: {second[name]})"
        unequal.append(name + values * is_plain)
    # Runs that ask for different budgets reach different ones, which is no further reason.
    unequal = [name for name in unequal if not name.startswith(_REACHED)] or unequal
    names = f"{one.name} and {other.name}"
    if unequal:
        return f"Not comparable, and so not joined: {names} differ in {listed(unequal)}."
    if cells := _disagreements(one.scores, other.scores):
        return f"Not joined: {names} follow one protocol, but have different scores for {cells}."
    return ""


def _facts(source: Source) -> Iterator[tuple[str, Any]]:
    """All that decides a score, by its name in a note. Only what both have is compared."""
    record = source.record
    study = _OF_EARLIER_RUNS | source.study if source.study else {}
    ignored = {*_MAY_DIFFER, *["metric"] * bool(source.selection_metrics)}
    yield from ((key, value) for key, value in study.items() if key not in ignored)
    yield from record.get("settings", {}).items()
    yield "what they measure", study.get("measure")
    yield "the rules of their searches", record.get("search_version")
    if source.kind == "timing":
        yield "hardware", record.get("environment", {}).get("hardware")
    datasets = record.get("datasets", {})
    for name, method in record.get("methods", {}).items():
        yield f"the code of {name}", method.get("code")
        yield f"the search space of {name}", method.get("space")
        for dataset in datasets:
            own = method.get("dataset_spaces", {}).get(dataset)
            yield f"the search space of {name} on {dataset}", own or {}
    yield from ((f"the settings of {name}", own) for name, own in record.get("configs", {}).items())
    yield from ((f"the variant {name}", own) for name, own in record.get("variants", {}).items())
    if AUTO in record:
        yield (
            f"the rule or the members of {AUTO}",
            (record[AUTO], sorted(record.get("methods", {}))),
        )
    for name, about in datasets.items():
        for key, words in _OF_DATASETS.items():
            yield f"the {words} of {name}", about.get(key) or None
    for name, reached in record.get("reached", {}).items():
        if reached["trials"]:
            yield f"{_REACHED} {name}", (reached["trials"], reached["repeats"])


def _disagreements(one: pd.DataFrame, other: pd.DataFrame) -> str:
    keys = [*PLACE, "metric", "fold", "seed", *set(key_columns(one)) & set(key_columns(other))]
    both = one[[*keys, "value"]].dropna().merge(other[[*keys, "value"]].dropna(), on=keys)
    differ = both[~np.isclose(both["value_x"], both["value_y"], rtol=1e-9, atol=0)]
    return listed(list(dict.fromkeys(f"{r.method} on {r.dataset}" for r in differ.itertuples())), 3)


def _join(group: list[Source]) -> Source:
    """A cell that several have is taken from the one with the most of it."""
    counts = [_evidence(source) for source in group]
    owned: list[set[Place]] = [set() for _ in group]
    for place in set().union(*counts):
        owned[max(range(len(group)), key=lambda index: counts[index][place])].add(place)
    pairs = list(zip(group, map(frozenset, owned), strict=True))
    scores = [in_places(source.scores, places) for source, places in pairs]
    return replace(
        group[0],
        name=" + ".join(source.name for source in group),
        scores=pd.concat([part for part in scores if len(part)] or scores, ignore_index=True),
        metrics={name: metric for source in group for name, metric in source.metrics.items()},
        record=_joined_record(pairs),
        parts={source.path: places for source, places in pairs},
    )


def _evidence(source: Source) -> Counter[Place]:
    """A score counts for more than any number of failures."""
    found: Counter[Place] = Counter(map(_place, source.record.get("failures", [])))
    found.update(map(_place, source.record.get("failed_fits", [])))
    rows = source.scores[[*PLACE, "value"]].itertuples(index=False, name=None)
    for method, variant, dataset, value in rows:
        found[method, variant, dataset] += 1 if np.isnan(value) else 10**6
    return found


def _place(entry: Record) -> Place:
    return entry["method"], entry.get("variant") or "", entry["dataset"]


def _joined_record(pairs: list[tuple[Source, frozenset[Place]]]) -> Record:
    record: Record = {}
    for source, places in pairs:
        lists = (key for key in ("failures", "failed_fits") if key in source.record)
        own = {key: [e for e in source.record[key] if _place(e) in places] for key in lists}
        record = _merged(record, source.record | own | {"environments": source.environments})
    for source, _ in pairs:
        for name, reached in source.record.get("reached", {}).items():
            if reached["trials"]:
                record["reached"][name] |= {key: reached[key] for key in ("trials", "repeats")}
        if (
            AUTO in source.record
            and source.record.get("methods", {}).keys() != record.get("methods", {}).keys()
        ):
            record[AUTO] = record[AUTO] | {"members": list(source.record["methods"])}
    for key in ("metric", "reference"):
        if len({source.study.get(key) for source, _ in pairs} - {None}) > 1:
            record["study"][key] = None
    return record


def _merged(first: Any, second: Any) -> Any:
    """The union of mappings and of lists. Of two plain values, the first that is set is kept."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _merged(first.get(key), second.get(key)) for key in first | second}
    if isinstance(first, list) and isinstance(second, list):
        return first + [item for item in second if item not in first]
    return second if first is None else first
