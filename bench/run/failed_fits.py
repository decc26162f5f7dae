"""The fits that gave no score, summed up for each method and data set."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from bench.fits import Outcome, SearchKey
from bench.search.search import Search

MAX_REASONS = 3
MAX_TIMED_OUT = 5
MAX_CHARACTERS = 300


def failed_fits(searches: Sequence[Search], shown: Sequence[Search]) -> list[dict[str, Any]]:
    """run.json's `failed_fits`. An entry's size does not grow with the number of fits.

    Args:
        shown: The same searches, at the budget of the tables.
    """
    cells: dict[tuple[str, ...], list[tuple[Search, Search]]] = defaultdict(list)
    for search, cut in zip(searches, shown, strict=True):
        cells[search.key[:3]].append((search, cut))
    entries = []
    for place, folds in cells.items():
        # The winner that the tables show may be an earlier one, with further seeds of its own.
        fits = {
            (fit.search.fold, fit.number, fit.repeat): fit
            for pair in folds
            for search in pair
            for fit in search.unusable
        }
        if fits:
            entries.append(
                dict(zip(SearchKey._fields, place, strict=False))
                | {
                    "counts": dict(Counter(fit.status for fit in fits.values())),
                    "tried": sum(len(search.searched) for search, _ in folds),
                    "further_seeds": sum(fit.repeat > 0 for fit in fits.values()),
                    "short": sum(not fit.repeat for _, cut in folds for fit in cut.unusable),
                    "reasons": list(_reasons([fits[key] for key in sorted(fits)])),
                }
            )
    return entries


def _reasons(fits: list[Outcome]) -> Iterator[dict[str, Any]]:
    """The commonest, each with its first fit. A stopped fit has only its settings to go by."""
    stopped: dict[str, list[Outcome]] = defaultdict(list)
    others: dict[str, list[Outcome]] = defaultdict(list)
    for fit in fits:
        if fit.status == "timed_out":
            stopped[fit.config_text].append(fit)
        else:
            others[f"{fit.status} {fit.reason[:MAX_CHARACTERS]}"].append(fit)
    for groups, limit in ((stopped, MAX_TIMED_OUT), (others, MAX_REASONS)):
        for first, *rest in sorted(groups.values(), key=len, reverse=True)[:limit]:
            yield {
                "status": first.status,
                "reason": first.reason[:MAX_CHARACTERS],
                "count": 1 + len(rest),
                "fold": first.search.fold,
                "number": first.number,
                "repeat": first.repeat,
                "config": dict(sorted(first.config.items())),
            }
