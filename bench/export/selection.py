"""Which of a run's searches an export is made from."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from bench.auto import is_auto
from bench.fits import row_label
from bench.methods import Method
from bench.run.reached import show
from bench.run.readers import Run
from bench.search.search import Search
from cosgnn.errors import InputError, suggest


def choose_searches(
    run: Run, method: str | None, dataset: str | None, variant: str | None
) -> list[Search]:
    """All folds of one row of the leaderboard. Of several, the best on validation is taken."""
    record = run.record
    if method and is_auto(method):
        raise InputError(
            "auto cannot be exported: it may hold kernels and trees, and differs from fold to "
            "fold. Export a neural method."
        )
    if dataset is None and len(record["datasets"]) > 1:
        raise InputError(f"Pass --dataset with one of: {', '.join(record['datasets'])}.")
    sources = {source: name for name, source in record["sources"]["datasets"].items()}
    wanted = dataset or next(iter(record["datasets"]))
    dataset = _match(sources.get(wanted, wanted), record["datasets"], "data sets")
    names = [_match(method, record["methods"], "methods")] if method else list(record["methods"])
    if not (neural := [n for n in names if record["methods"][n]["trainer"] == Method.trainer]):
        raise InputError(
            f"{', '.join(names)} cannot be exported: kernel, tree and other methods that are not "
            "neural networks have no format here that is safe to load. Export a neural method."
        )
    rows: dict[tuple[str, str], list[Search]] = defaultdict(list)
    shown = show(record, run.searches)
    for search in shown.searches:
        key = search.key
        if key.dataset == dataset and key.method in neural and variant in (None, key.variant):
            rows[key.method, key.variant].append(search)
    if not rows:  # The run says why.
        run.find_search(neural[0], dataset, 0, variant or "")
    if len(rows) == 1:
        return next(iter(rows.values()))
    if not (whole := [row for row in rows.values() if all(search.winner for search in row)]):
        choices = ", ".join(row_label(*row) for row in rows)
        raise InputError(f"None of {choices} has a winner in every fold. Finish the sweep.")
    # As on the leaderboard, a row at another budget is not compared with the rest.
    others = {(row["method"], row["variant"]) for row in shown.reached[dataset]["others"]}
    ranked = [row for row in whole if row[0].key[:2] not in others]
    return max(ranked or whole, key=_validation_merit)


def choose_folds(searches: list[Search], fold: int | None) -> list[Search]:
    """That fold, or all that found a usable fit."""
    key = searches[0].key
    subject = f"{row_label(key.method, key.variant)} on {key.dataset}"
    if fold is not None and not 0 <= fold < len(searches):
        raise InputError(f"{key.dataset} has folds 0 to {len(searches) - 1}, not {fold}.")
    chosen = searches if fold is None else [searches[fold]]
    if not all(search.finished for search in chosen):
        raise InputError(f"{subject} is not finished. Run `cosgnn sweep --out RUN` to go on.")
    if not (usable := [search for search in chosen if search.winner]):
        raise InputError(f"{subject} has no usable fit. `cosgnn status` gives the reasons.")
    return usable


def _validation_merit(row: list[Search]) -> tuple[float, float]:
    winners = [search.winner for search in row if search.winner]
    score = fmean(winner.score for winner in winners)
    return row[0].protocol.metric.signed(score), -fmean(winner.loss for winner in winners)


def _match(name: str, known: Iterable[str], kind: str) -> str:
    alike = {each.lower().replace("_", "-"): each for each in known}
    if name not in known and (name := name.strip()).lower().replace("_", "-") not in alike:
        raise InputError(f"{name!r} is not among the run's {kind}. {suggest(name, known)}")
    return name if name in known else alike[name.lower().replace("_", "-")]
