"""Says what a run lacks, from its run.json: the rest of its budget, and the fits that failed."""

import json
from collections.abc import Iterator
from typing import Any

from cosgnn.text import counted, listed

Record = dict[str, Any]

_NOUNS = {"trials": "configuration", "repeats": "seed"}


def as_reached(record: Record) -> Record:
    """Rewrite an unfinished run's record as if the budget that it reached had been asked for.

    The budgets that were really asked for are kept under "planned".
    """
    if not (reached := record.get("reached")):
        return record
    study, datasets = record["study"], record["datasets"]
    # A data set without a score keeps the budget that it is to get.
    planned = _planned(record)
    reached = {name: entry if entry["trials"] else planned[name] for name, entry in reached.items()}
    scored = [name for name in reached if record["reached"][name]["trials"]] or list(reached)
    plain = [name for name in scored if "trials" not in datasets[name].get("budget", {})]
    shared = {
        "trials": max((reached[name]["trials"] for name in plain), default=study["trials"]),
        "repeats": max(reached[name]["repeats"] for name in scored),
    }

    def revised(name: str) -> Record:
        own = datasets[name].get("budget", {})
        now = {k: reached[name][k] for k in _NOUNS if k in own or reached[name][k] != shared[k]}
        now = now if name in scored else {}
        return datasets[name] | {"budget": own | now}

    return record | {
        "study": study | shared,
        "datasets": {name: revised(name) for name in datasets},
        "planned": planned,
    }


def _planned(record: Record) -> dict[str, dict[str, int]]:
    return record.get("planned") or {
        name: {key: about.get("budget", {}).get(key, record["study"][key]) for key in _NOUNS}
        for name, about in record["datasets"].items()
    }


def reached_sentences(record: Record) -> Iterator[str]:
    """Say which scores fall short of the budget that was asked for, if any do."""
    if not (reached := record.get("reached")):
        return
    planned = _planned(record)
    short: dict[str, list[str]] = {}
    others: dict[str, list[str]] = {}
    for name, entry in reached.items():
        if any(entry[key] < planned[name][key] for key in _NOUNS):
            share = _share(entry, planned[name]) if entry["trials"] else ""
            short.setdefault(share, []).append(name)
        for other in entry["others"]:
            place = _place(other | {"dataset": name})
            others.setdefault(_share(other, planned[name]), []).append(place)
    for share, names in short.items():
        where = "" if len(names) == len(reached) else f" on {listed(names, len(names))}"
        lack = (
            f"the scores{where} are those of {share}" if share else f"it has no scores{where} yet"
        )
        yield f"The sweep is unfinished: {lack}."
    for share, places in others.items():
        yield f"At another budget, of {share}, and so not ranked or tested: {listed(places)}."


def _share(entry: Record, planned: dict[str, int]) -> str:
    keys = ["trials", "repeats"] if planned["repeats"] > 1 else ["trials"]
    return " and ".join(f"{entry[key]} of {counted(planned[key], _NOUNS[key])}" for key in keys)


def failed_fit_notes(record: Record, limit: int = 8) -> Iterator[str]:
    """Say how many fits failed and why, for the methods and data sets that had the most."""
    entries = sorted(record.get("failed_fits", []), key=_count, reverse=True)
    for entry in entries[:limit]:
        seeds = entry["further_seeds"]
        parts = [
            f"{_count(entry) - seeds:,} of {entry['tried']:,} fits" * (_count(entry) > seeds),
            counted(seeds, "further seed") * (seeds > 0),
        ]
        causes = [reason for reason in entry["reasons"] if reason["status"] != "timed_out"]
        reasons = [f"{r['count']:,} × {_status(r)}: {_reason(r)}" for r in causes]
        stopped = entry["counts"].get("timed_out", 0)
        if stopped:
            reasons.append(f"{stopped:,} × timed out")
        if rest := _count(entry) - stopped - sum(reason["count"] for reason in causes):
            reasons.append(f"{rest:,} for other reasons")
        yield f"{_place(entry)}: {listed(parts)} gave no score ({'; '.join(reasons)})."
    if rest := len(entries[limit:]):
        yield f"Fits failed in {counted(rest, 'more cell')}; run.json has them in failed_fits."
    yield from timed_out_notes(record, limit)


def timed_out_notes(record: Record, limit: int = 8) -> Iterator[str]:
    """Name the configurations that were stopped for making no progress."""
    entries = record.get("failed_fits", [])
    stopped = [(e, r) for e in entries for r in e["reasons"] if r["status"] == "timed_out"][:limit]
    for entry, reason in stopped:
        more = f" and {reason['count'] - 1:,} more" if reason["count"] > 1 else ""
        yield (
            f"Timed out: {_place(entry)} with {json.dumps(reason['config'])}, in fold "
            f"{reason['fold']}{more}: {_reason(reason)}."
        )
    total = sum(entry["counts"].get("timed_out", 0) for entry in entries)
    if rest := total - sum(reason["count"] for _, reason in stopped):
        yield f"{counted(rest, 'more fit')} timed out; fits.csv has the configurations."


def _count(entry: Record) -> int:
    return sum(entry["counts"].values())


def _status(reason: Record) -> str:
    return str(reason["status"]).replace("_", " ")


def _reason(reason: Record) -> str:
    return " ".join(reason["reason"].split()).rstrip(".")


def _place(entry: Record) -> str:
    variant = f" ({entry['variant']})" if entry["variant"] else ""
    return f"{entry['method']}{variant} on {entry['dataset']}"
