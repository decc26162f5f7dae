from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from reports.csv_text import to_csv
from reports.options import Options
from reports.output import write_files
from reports.render import frames
from reports.result import Report, analyse


def build(
    sources: str | Path | Iterable[str | Path],
    out: str | Path,
    metric: str | None = None,
    reference: str | None = None,
    *,
    ties: str = "average",
    gaps: str = "skip",
    lower_is_better: bool | None = None,
    alpha: float = 0.05,
    figures: bool = True,
) -> Report:
    """Rank and test the methods of `sources`, and write the report into the folder `out`.

    Args:
        sources: Run folders, timing folders and CSV files, in any mix.
        metric: What to rank by. By default, the metric that most sources have, and of those the
            one on which the runs selected.
        reference: The method against which the others are tested. By default the best ranked,
            and Holm's correction is then over all pairs.
        ties: Tied methods share their "average" rank, or the best ("min").
        gaps: A missing cell is left out of that method's average rank ("skip"), or is "last".
        lower_is_better: The metric's direction, if its run or its name does not tell.
        alpha: The significance level.
        figures: Whether to draw the figures, which take most of the time.

    Raises:
        InputError: A source or an option is at fault. Nothing has been written.
    """
    listed = [sources] if isinstance(sources, str | Path) else sources
    paths = [Path(source).expanduser() for source in listed]
    options = Options(
        metric=metric,
        reference=reference,
        ties=ties,
        gaps=gaps,
        lower_is_better=lower_is_better,
        alpha=alpha,
    )
    report = analyse(paths, options)
    kept = write_files(Path(out).expanduser(), _render(report, figures), paths)
    return replace(report, notes=report.notes + kept) if kept else report


def _render(report: Report, with_figures: bool) -> dict[str, bytes]:
    return {
        "index.html": report.leaderboard().to_html(index=False).encode(),
        "ranking.csv": to_csv(frames.ranking_frame(report.board)),
        "cells.csv": to_csv(frames.cells_frame(report)),
        "pairs.csv": to_csv(frames.pairs_frame(report.board)),
        "fold-tests.csv": to_csv(frames.fold_tests_frame(report.board)),
    }
