"""The HTML page: one file, which loads nothing and carries its own downloads."""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cosgnn.text import counted
from reports.figures.image import Image
from reports.render.cell_details import cell_details
from reports.render.downloads import Downloads
from reports.result import Report
from reports.text.protocol import friedman_sentence
from reports.text.tables import TextTable


def render_page(report: Report, images: list[Image], files: Mapping[str, bytes]) -> str:
    """`files` are offered as downloads, beside those of each table."""
    environment = Environment(
        loader=PackageLoader("reports.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["summary_first"] = _summary_first
    grid = report.board.grid
    datasets = len({column.dataset for column in grid.columns})
    details = json.dumps(cell_details(report), separators=(",", ":"))
    return environment.get_template("page.html").render(
        report=report,
        heading="Timing" if report.board.metrics[0].is_cost else "Leaderboard",
        extent=(f"{counted(len(grid.entrants), 'method')} on {counted(datasets, 'data set')}"),
        friedman=friedman_sentence(report.board),
        images={image.name: image for image in images},
        opens=any(entry.cell for row in report.score_tables[0].rows for entry in row),
        files=files,
        downloads=Downloads(files),
        details=zlib.compress(details.encode(), wbits=-zlib.MAX_WBITS),
    )


def _summary_first(row: list[Any], table: TextTable) -> list[Any]:
    """On a screen, the right end of a wide table is out of sight."""
    start, end = table.label_columns, len(row) - table.summary_columns
    return [*row[:start], *row[end:], *row[start:end]] if end > start + 1 else row
