"""Fills the page's template from the kept results."""

from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from experiments.leaderboard import comparisons, costs
from experiments.leaderboard.text import percent
from reports.csv_text import read_csv
from reports.figures.critical_difference import critical_difference
from reports.figures.gallery import draw_figures
from reports.options import Options
from reports.render.markdown import render_table
from reports.result import Report, analyse
from reports.text.protocol import friedman_sentence
from reports.text.tables import TextCell, TextTable


def write_page(docs: Path) -> Path:
    kept = docs / "leaderboard"
    report = analyse([kept], Options())
    names = ("results", "published-splits", "probes", "printed")
    results, check, probes, printed = (read_csv(kept / f"{name}.csv") for name in names)
    record = report.sources[0].record
    (diagram,) = draw_figures(report, [critical_difference])
    (kept / f"{diagram.name}.png").write_bytes(diagram.png)

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
    )
    environment.filters["table"] = render_table
    page = environment.get_template("page.md.j2").render(
        scores=_with_means(report),
        tests=report.test_tables[0],
        friedman=friedman_sentence(report.board),
        diagram=diagram,
        backbones=comparisons.backbones(report),
        paper=comparisons.beside_the_paper(results, printed),
        probes=comparisons.probes(probes),
        outside=comparisons.beside_errica(check, printed),
        budgets=costs.budgets(record),
        times=costs.search_minutes(report, results),
        hours=results.query("method != 'auto'").search_seconds.sum() / 3600,
        check_hours=check.search_seconds.sum() / 3600,
        study=record["study"],
        **record["environment"],
    )
    (path := docs / "leaderboard.md").write_text(page)
    return path


def _with_means(report: Report) -> TextTable:
    """The report's leaderboard, with rank and mean first and its tests left to their own table."""
    table = report.score_tables[0]
    means, rank = report.board.grid.signed_scores().mean(axis=1), -table.summary_columns
    return replace(
        table,
        caption="Accuracy in percent: mean ± standard deviation over the 10 test folds.",
        header=["Method", "Rank", "Mean", *table.header[1:rank]],
        rows=[
            [row[0], row[rank], TextCell(percent(mean)), *row[1:rank]]
            for row, mean in zip(table.rows, means, strict=True)
        ],
    )
