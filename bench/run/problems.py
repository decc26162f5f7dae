"""Why a sweep is not complete: each score that was asked for and is not in its"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bench.fits import FAULTS, Outcome, row_label
from bench.run.entries import candidates
from bench.run.reached import Shown, full_budget
from bench.run.record import Record
from bench.search.search import Search

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Scope:
    """A run, and the part of it that was asked for."""

    record: Record
    searches: list[Search]
    asked: list[Search]
    ensembles: list[str]
    datasets: list[str]


def find_problems(
    scope: Scope,
    results: "pd.DataFrame",
    failures: list[dict[str, Any]],
    shown: Shown,
    unfinished: str,
) -> Iterator[str]:
    """`unfinished` is what to say if fits are still to run, with a field for their number."""
    yield from _failed(scope, failures)
    yield from _undefined(scope, results)
    if remaining := sum(search.remaining for search in scope.asked):
        yield unfinished.format(remaining)
    for ensemble in () if remaining else scope.ensembles:
        yield from _without_members(ensemble, scope, results, shown)


def _failed(scope: Scope, failures: list[dict[str, Any]]) -> Iterator[str]:
    searches: dict[tuple[str, str], list[str]] = defaultdict(list)
    cells = {search.key[:3] for search in scope.asked}
    for failure in failures:
        row, dataset = (failure["method"], failure["variant"]), failure["dataset"]
        if (*row, dataset) in cells and failure["status"] == "failed":
            searches[row_label(*row), dataset].append(failure["reason"])
    for (label, dataset), reasons in searches.items():
        folds = scope.record.datasets[dataset].folds
        yield f"{label} on {dataset} failed in {len(reasons)} of {folds} folds: {reasons[0]}"
    seeds: dict[str, list[Outcome]] = defaultdict(list)
    for search in scope.asked:
        place = f"{search.key.label} on {search.key.dataset}"
        seeds[place] += (fit for fit in search.unusable if fit.repeat)
    for place, fits in seeds.items():
        if fits:
            yield f"{place} lacks {len(fits)} of its further seeds: {fits[0].reason}"
    if searches or any(fit.status in FAULTS for fits in seeds.values() for fit in fits):
        yield "Once the cause is fixed, run the same command with --retry-failed."


def _undefined(scope: Scope, results: "pd.DataFrame") -> Iterator[str]:
    """A metric may be undefined in a fold, as AUROC is on one class, but a cell needs some."""
    keys = ["dataset", "metric", "split", "method", "variant", "selected_on"]
    cells: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    named = {search.key[:2] for search in scope.asked}
    counts = results.groupby(keys, sort=False)["value"].count()
    for dataset, metric, split, method, variant, _ in counts[counts == 0].index:
        asked = (method, variant) in named or method in scope.ensembles
        if asked and dataset in scope.datasets and metric == scope.record.datasets[dataset].metric:
            cells[dataset, metric, split][row_label(method, variant)] = None
    for (dataset, metric, split), rows in cells.items():
        yield (
            f"{metric} is undefined on the {split} graphs of {dataset} in every fold, so there is "
            f"no score for {', '.join(rows)}. Choose another --metric or split."
        )


def _without_members(
    ensemble: str, scope: Scope, results: "pd.DataFrame", shown: Shown
) -> Iterator[str]:
    rows = results[results["method"] == ensemble]
    scored = set(zip(rows.variant, rows.dataset, rows.fold, rows.selected_on, strict=True))
    keys = candidates(scope.record, ensemble, shown.pooled)
    for name in scope.datasets:
        own, reached = [key for key in keys if key.dataset == name], shown.reached[name]
        short = (reached["trials"], reached["repeats"]) != full_budget(scope.record, name)
        if not any(search.key.dataset == name for search in scope.searches):
            continue  # No method applies, and so the ensemble does not either.
        if short or reached["others"] or not own:
            yield (
                f"{ensemble} on {name} waits for the run's other methods: "
                "run `cosgnn sweep --out RUN`."
            )
        elif empty := {
            key.fold
            for key in own
            for validation in scope.record.datasets[name].validation_sets
            if (*key[1:], validation) not in scored
        }:
            folds = scope.record.datasets[name].folds
            yield (
                f"{ensemble} on {name} has no members in {len(empty)} of {folds} folds: "
                "no fit there has a finite validation loss."
            )
