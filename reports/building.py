"""Builds a report: analyses the sources, renders every format and writes the files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from reports.csv_text import to_csv
from reports.figures.image import Image
from reports.options import Options
from reports.output import write_files
from reports.render import frames, latex
from reports.render.markdown import render_markdown
from reports.render.page import render_page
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
    r"""Rank and test the methods of `sources`, and write the report into the folder `out`.

    Args:
        sources: Run folders, timing folders and CSV files, in any mix.
        out: The folder for the report. Files in it that no report wrote are never replaced.
        metric: What to rank by. By default, the metric that most sources have, and of those the
            one on which the runs selected.
        reference: The method against which the others are tested. By default the best ranked,
            and Holm's correction is then over all pairs.
        ties: Tied methods share their "average" rank, or the best ("min").
        gaps: A missing cell is left out of that method's average rank ("skip"), or is "last".
        lower_is_better: The metric's direction, if its run or its name does not tell.
        alpha: The significance level.
        figures: Whether to draw the figures, which take most of the time.

    Returns:
        The result from which the files were rendered.

    Raises:
        InputError: A source or an option is at fault. Nothing has been written.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     table = Path(folder, "published.csv")
        ...     _ = table.write_text("Method,MUTAG,NCI1\nGCN,80.5,76.0\nGIN,85.0,80.1\n")
        ...     report = build(table, Path(folder, "report"), metric="accuracy", figures=False)
        >>> report.leaderboard()[["Method", "MUTAG", "Rank"]].values.tolist()
        [['GIN', '85.0', '1.00'], ['GCN', '80.5', '2.00']]
    """
    listed = [sources] if isinstance(sources, str | Path) else sources
    paths = [Path(source).expanduser() for source in listed]
    options = Options(metric, reference, ties, gaps, lower_is_better, alpha)
    report = analyse(paths, options)
    kept = write_files(Path(out).expanduser(), _render(report, figures), paths)
    return replace(report, notes=report.notes + kept) if kept else report


def _render(report: Report, with_figures: bool) -> dict[str, bytes]:
    images: list[Image] = []
    if with_figures:
        from reports.figures.gallery import draw_figures  # Importing seaborn takes a second.

        images = draw_figures(report)
    texts = {
        "methods.txt": report.methods + "\n",
        "leaderboard.tex": latex.render_tables(report.score_tables[:1]),
        "tables.tex": latex.render_tables(report.further_tables),
        "appendix.tex": latex.render_tables(report.appendix),
        "report.tex": latex.render_document(report, images),
    }
    tables = {
        "ranking.csv": frames.ranking_frame(report.board),
        "cells.csv": frames.cells_frame(report),
        "pairs.csv": frames.pairs_frame(report.board),
        "fold-tests.csv": frames.fold_tests_frame(report.board),
        "costs.csv": frames.costs_frame(report),
    }
    files = {
        **{name: text.encode() for name, text in texts.items()},
        **{name: to_csv(frame) for name, frame in tables.items()},
        **{f"figures/{image.name}.pdf": image.pdf for image in images},
    }
    return {
        "index.html": render_page(report, images, files).encode(),
        "report.md": render_markdown(report, images).encode(),
        **files,
        **{f"figures/{image.name}.png": image.png for image in images},
    }
