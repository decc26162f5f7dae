"""`cosgnn report` and `cosgnn status`."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import reports

if TYPE_CHECKING:
    from bench.search.search import Search

_REASONS_SHOWN = 10


def report(
    sources: Annotated[
        list[Path], Argument(metavar="SOURCE...", help="Run folders, timing folders, CSV files.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for index.html and the rest.")],
    metric: Annotated[
        str | None, Option(metavar="M", help="What to rank by. Default: what the runs selected on.")
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="METHOD", help="Test the others against it. Default: the best.")
    ] = None,
    ties: Annotated[
        str,
        Option(metavar="average|min", help="Tied methods share the average rank, or the best."),
    ] = "average",
    gaps: Annotated[
        str,
        Option(metavar="skip|last", help="A missing cell is left out of the rank, or ranks last."),
    ] = "skip",
    lower_is_better: Annotated[
        bool | None,
        Option(
            "--lower-is-better/--higher-is-better",
            help="Default: known from the run or the metric's name.",
        ),
    ] = None,
    alpha: Annotated[float, Option(metavar="LEVEL", help="The significance level.")] = 0.05,
    figures: Annotated[bool, Option(help="Draw the figures.")] = True,
) -> None:
    """Rank and test the methods of runs, finished or not, and of published tables."""
    from bench.store.readers import current_tables

    with tempfile.TemporaryDirectory(prefix="cosgnn-report-") as scratch:
        built = reports.build(
            list(current_tables([source.expanduser() for source in sources], Path(scratch))),
            out,
            metric,
            reference,
            ties=ties,
            gaps=gaps,
            lower_is_better=lower_is_better,
            alpha=alpha,
            figures=figures,
        )
    print_report(built, out)


def print_report(built: "reports.Report", folder: Path, said: tuple[str, ...] = ()) -> None:
    """Notes that end in what was already `said` are not repeated."""
    from bench.display import print_table, say

    timing = built.board.metrics[0].is_cost
    for table in built.score_tables if timing else built.score_tables[:1]:
        if table.rows:
            say(table.caption, "bold")
            print_table(table.header, table.rows)
            say("")
    for note in built.notes:
        if not note.endswith(said):
            say(note, "dim")
    say(f"Report: {folder / 'index.html'}")


def status(run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")]) -> None:
    """Show how far a run has come, also while it is running."""
    from bench.display import print_table, say
    from bench.store.folder import has_driver
    from bench.store.readers import open_run
    from bench.store.record import obstacle_notes

    with open_run(run) as opened:
        searches, obstacles = opened.searches, list(obstacle_notes(opened.record))
    cells: dict[tuple[str, str], list[Search]] = {}
    for search in searches:
        cells.setdefault((search.key.label, search.key.dataset), []).append(search)
    print_table(
        ["Method", "Data set", "Folds", "Fits", "Pruned", "Failed"],
        ([*cell, *_counts(folds)] for cell, folds in cells.items()),
    )
    reasons = Counter(
        f"{search.key.label} on {search.key.dataset}, {outcome.status}: {outcome.reason}"
        for search in searches
        for outcome in search.unusable
    )
    say("")
    for reason, count in reasons.most_common(_REASONS_SHOWN):
        say(f"{count} × {reason}")
    if len(reasons) > _REASONS_SHOWN:
        say("The other reasons are in fits.csv.")
    for note in obstacles:
        say(note)
    if has_driver(run.expanduser()):
        state = "running"
    elif not all(search.finished for search in searches):
        state = f"stopped; `cosgnn sweep --out {run}` goes on"
    else:
        state = "complete" if all(search.winner for search in searches) else "ended with failures"
    folds, fits, *_ = _counts(searches)
    say(f"{fits} fits, {folds} searches: {state}.")


def _counts(searches: "list[Search]") -> list[object]:
    planned = sum(search.planned for search in searches)
    return [
        f"{sum(bool(search.scored) for search in searches)}/{len(searches)}",
        f"{planned - sum(search.remaining for search in searches)}/{planned}",
        sum(outcome.status == "pruned" for search in searches for outcome in search.searched),
        sum(len(search.unusable) for search in searches),
    ]
