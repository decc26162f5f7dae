"""Why a sweep is not complete: each score that was asked for and is not in its tables."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bench.fits import FAULTS, Outcome, row_label
from bench.run.entries import candidates
from bench.run.reached import full_budget
from bench.study.work import Work

if TYPE_CHECKING:
    from bench.run.tables import Tables


def find_problems(work: Work, tables: "Tables") -> Iterator[str]:
    yield from _failed(work, tables)
    yield from _undefined(work, tables)
    if remaining := sum(search.remaining for search in work.asked):
        yield f"Time is up, with {remaining:,} fits to go. Run the same command again to go on."
    for ensemble in () if remaining else work.plan.ensembles:
        yield from _without_members(ensemble, work, tables)


def _failed(work: Work, tables: "Tables") -> Iterator[str]:
    searches: dict[tuple[str, str], list[str]] = defaultdict(list)
    for failure in tables.failures:
        row, dataset = (failure["method"], failure["variant"]), failure["dataset"]
        if row in work.plan.rows and dataset in work.data and failure["status"] == "failed":
            searches[row_label(*row), dataset].append(failure["reason"])
    for (label, dataset), reasons in searches.items():
        folds = len(work.data[dataset].splits)
        yield f"{label} on {dataset} failed in {len(reasons)} of {folds} folds: {reasons[0]}"
    seeds: dict[str, list[Outcome]] = defaultdict(list)
    for search in work.asked:
        place = f"{search.key.label} on {search.key.dataset}"
        seeds[place] += (fit for fit in search.unusable if fit.repeat)
    for place, fits in seeds.items():
        if fits:
            yield f"{place} lacks {len(fits)} of its further seeds: {fits[0].reason}"
    if searches or any(fit.status in FAULTS for fits in seeds.values() for fit in fits):
        yield "Once the cause is fixed, run the same command with --retry-failed."


def _undefined(work: Work, tables: "Tables") -> Iterator[str]:
    """A metric may be undefined in a fold, as AUROC is on one class, but a cell needs some."""
    keys = ["dataset", "metric", "split", "method", "variant", "selected_on"]
    cells: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    counts = tables.results.groupby(keys, sort=False)["value"].count()
    for dataset, metric, split, method, variant, _ in counts[counts == 0].index:
        asked = (method, variant) in work.plan.rows or method in work.plan.ensembles
        if asked and dataset in work.data and metric == work.record.datasets[dataset].metric:
            cells[dataset, metric, split][row_label(method, variant)] = None
    for (dataset, metric, split), rows in cells.items():
        yield (
            f"{metric} is undefined on the {split} graphs of {dataset} in every fold, so there is "
            f"no score for {', '.join(rows)}. Choose another --metric or split."
        )


def _without_members(ensemble: str, work: Work, tables: "Tables") -> Iterator[str]:
    rows = tables.results[tables.results["method"] == ensemble]
    scored = set(zip(rows.variant, rows.dataset, rows.fold, rows.selected_on, strict=True))
    keys = candidates(work.record, ensemble, tables.shown.pooled)
    for name in work.data:
        own, reached = [key for key in keys if key.dataset == name], tables.shown.reached[name]
        short = (reached["trials"], reached["repeats"]) != full_budget(work.record, name)
        if not any(search.key.dataset == name for search in work.searches):
            continue  # No method applies, and so the ensemble does not either.
        if short or reached["others"] or not own:
            yield (
                f"{ensemble} on {name} waits for the run's other methods: "
                "run `cosgnn sweep --out RUN`."
            )
        elif empty := {
            key.fold
            for key in own
            for validation in work.record.datasets[name].validation_sets
            if (*key[1:], validation) not in scored
        }:
            yield (
                f"{ensemble} on {name} has no members in {len(empty)} of "
                f"{len(work.data[name].splits)} folds: no fit there has a finite validation loss."
            )
