"""`cosgnn report`, `cosgnn status` and `cosgnn optuna`."""

import math
import re
import shlex
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import reports
from bench.run.destination import check_lasting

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
    from bench.run.tables.current import current_tables

    check_lasting(out)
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
    """Notes that end in what is `said` elsewhere, or that a caption holds, are not repeated."""
    from bench.display import print_table, say

    timing = built.board.metrics[0].is_cost
    tables = built.score_tables if timing else built.score_tables[:1]
    if not (built.board.decides_across or built.board.only_tests):
        tables = [*tables, *filter(None, built.within_tables[:1])]
    say(f"{built.verdict}\n", "bold")
    for table in tables:
        if table.rows:
            say(table.caption)
            print_table(table.header, table.rows)
            say("")
    for note in built.notes:
        if not note.endswith(said) and note not in built.caption + built.verdict:
            say(note, "dim")
    say(f"Report: {folder / 'index.html'}")


def status(run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")]) -> None:
    """Show how far a run has come and its validation scores, also while it is running."""
    from bench.display import print_table, say
    from bench.run.failed_fits import failed_fits
    from bench.run.folder import has_driver
    from bench.run.notes import obstacle_notes
    from bench.run.readers import open_run
    from reports.sources.shortfalls import reached_sentences, timed_out_notes

    with open_run(run) as opened:
        searches, record, shown = opened.searches, opened.record, opened.shown
    lacking = {"reached": shown.reached, "failed_fits": failed_fits(searches, shown.searches)}
    cells: dict[tuple[str, str], list[Search]] = {}
    for search in searches:
        cells.setdefault((search.key.label, search.key.dataset), []).append(search)
    print_table(
        ["Method", "Data set", "Validation", "Trials", "Folds", "Fits", "Pruned", "Failed"],
        (
            [
                *cell,
                _validation(folds, record.datasets[cell[1]].metric),
                f"{min(search.depth for search in folds)}/{folds[0].trials}",
                *_counts(folds),
            ]
            for cell, folds in cells.items()
        ),
    )
    say("Validation is the mean of each fold's best score so far. It is not a test score.", "dim")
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
    lacking |= record.stored()
    for note in (*timed_out_notes(lacking), *obstacle_notes(record), *reached_sentences(lacking)):
        say(note)
    if has_driver(run.expanduser()):
        state = "running"
    elif not all(search.finished for search in searches):
        state = f"stopped; `cosgnn sweep --out {run}` goes on"
    else:
        whole = all(s.scored and all(o.status == "done" for o in s.scored) for s in searches)
        state = "complete" if whole else "ended with failures"
    folds, fits, *_ = _counts(searches)
    say(f"{fits} fits, {folds} searches: {state}.")


def optuna(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[
        str | None,
        Option(
            "--out",
            "--storage",
            metavar="FILE|URL",
            help="A journal file, a .db file or a database. Default: RUN/optuna.log.",
        ),
    ] = None,
) -> None:
    """Write a run's searches to an Optuna storage, for Optuna Dashboard."""
    from bench.display import say
    from bench.tools.optuna_studies import export_searches, storage_address

    storage = out or run / "optuna.log"
    studies = export_searches(run, storage, progress=True)
    address = re.sub(r"(://[^:/]*):.*@", r"\1:PASSWORD@", storage_address(storage))
    say(f"The storage has a study for each search, {len(studies):,} in all. To see them:")
    say(f"optuna-dashboard {shlex.quote(address)}")


def _validation(folds: "list[Search]", metric: str) -> str:
    best = (search.protocol.winner(search.searched) for search in folds)
    if not (scores := [fit.score for fit in best if fit and not math.isnan(fit.score)]):
        return "–"
    mean = fmean(scores)
    number = f"{mean:.1%}" if folds[0].protocol.metric.unit == "fraction" else f"{mean:.4g}"
    some = f" ({len(scores)} of {len(folds)} folds)" if len(scores) < len(folds) else ""
    return f"{number} {metric}{some}"


def _counts(searches: "list[Search]") -> list[object]:
    planned = sum(search.planned for search in searches)
    return [
        f"{sum(bool(search.scored) for search in searches)}/{len(searches)}",
        f"{planned - sum(search.remaining for search in searches)}/{planned}",
        sum(outcome.status == "pruned" for search in searches for outcome in search.searched),
        sum(len(search.unusable) for search in searches),
    ]
