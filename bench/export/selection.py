"""Which row of a run's leaderboard an export is made from."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

from bench.fits import row_label
from bench.run.entries import Entry
from bench.run.readers import OpenRun
from cosgnn.errors import InputError, suggest


def choose_row(
    run: OpenRun,
    method: str | None,
    dataset: str | None,
    variant: str | None,
    exports: Callable[[str], bool],
) -> list[Entry]:
    """Return a row's entries for the first validation set. Of several rows, that set picks one.

    An ensemble is taken only by name: its validation score is not comparable with the others,
    because its weights were fitted on the same graphs.
    """
    record = run.record
    if dataset is None and len(record.datasets) > 1:
        raise InputError(f"Pass --dataset with one of: {', '.join(record.datasets)}.")
    sources = {source: name for name, source in record.sources.datasets.items()}
    wanted = dataset or next(iter(record.datasets))
    dataset = _match(sources.get(wanted, wanted), record.datasets, "data sets")
    names = [_match(method, run.methods, "methods")] if method else list(record.methods)
    names = list(filter(exports, names)) or names if names[1:] else names
    about = record.datasets[dataset]
    rows: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in run.entries:
        key, is_first = entry.key, entry.selected_on == about.validation_sets[0]
        if is_first and key.dataset == dataset and key.method in names:
            rows[key[:2]] += [entry] if variant in (None, key.variant) else []
    if not (found := [row for row in rows.values() if row]):
        if names[0] in record.methods:  # The run may know why.
            run.find_search(names[0], dataset, 0, variant or record.methods[names[0]].variants[0])
        raise _no_winner(run, row_label(names[0], variant or ""), names[0], dataset, None)
    if len(found) == 1:
        return found[0]
    if not (whole := [row for row in found if len({e.key.fold for e in row}) == about.folds]):
        choices = ", ".join(row[0].key.label for row in found)
        raise InputError(f"None of {choices} has a winner in every fold. Finish the sweep.")
    # As on the leaderboard, a row at another budget is not compared with the rest.
    others = {(row["method"], row["variant"]) for row in run.shown.reached[dataset]["others"]}
    ranked, metric = (
        [r for r in whole if r[0].key[:2] not in others],
        record.protocol(dataset).metric,
    )

    def merit(row: list[Entry]) -> tuple[float, float]:
        fits, weights = zip(*(m for e in row if not e.repeat for m in e.members), strict=True)
        score = fmean([fit.score for fit in fits], weights)
        return metric.signed(score), -fmean([fit.loss for fit in fits], weights)

    return max(ranked or whole, key=merit)


def choose_folds(run: OpenRun, row: list[Entry], fold: int | None) -> list[Entry]:
    """That fold, or all that found a usable fit, under the search's own seed."""
    key = row[0].key
    if fold is not None and not 0 <= fold < (folds := run.record.datasets[key.dataset].folds):
        raise InputError(f"{key.dataset} has folds 0 to {folds - 1}, not {fold}.")
    chosen = [entry for entry in row if not entry.repeat and fold in (None, entry.key.fold)]
    if not chosen or _is_unfinished(run, key.method, key.variant, key.dataset, fold):
        raise _no_winner(run, key.label, key.method, key.dataset, fold)
    return chosen


def _is_unfinished(
    run: OpenRun, method: str, variant: str | None, dataset: str, fold: int | None
) -> bool:
    """An ensemble has no searches, and has an entry only where those of its members are done."""
    return any(
        (search.key.method, search.key.dataset) == (method, dataset)
        and variant in (None, search.key.variant)
        and fold in (None, search.key.fold)
        and not search.finished
        for search in run.shown.searches
    )


def _no_winner(run: OpenRun, label: str, method: str, dataset: str, fold: int | None) -> InputError:
    if method in run.record.ensembles or _is_unfinished(run, method, None, dataset, fold):
        return InputError(
            f"{label} on {dataset} is not finished. Run `cosgnn sweep --out RUN` to go on."
        )
    return InputError(f"{label} on {dataset} has no usable fit. `cosgnn status` gives the reasons.")


def _match(name: str, known: Iterable[str], kind: str) -> str:
    alike = {each.lower().replace("_", "-"): each for each in known}
    if name not in known and (name := name.strip()).lower().replace("_", "-") not in alike:
        raise InputError(f"{name!r} is not among the run's {kind}. {suggest(name, known)}")
    return name if name in known else alike[name.lower().replace("_", "-")]
