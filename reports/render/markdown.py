"""Renders a report as Markdown."""

import re

from reports.figures.image import Image
from reports.result import Report
from reports.text.tables import TextCell, TextTable

_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#!]")


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def render_markdown(report: Report, images: list[Image]) -> str:
    blocks = ["# Leaderboard", escape(report.verdict), _table(report.score_tables[0])]
    if report.notes:
        blocks += ["## Notes", "\n".join(f"- {escape(note)}" for note in report.notes)]
    blocks += map(_table, report.further_tables)
    for image in images:
        link = f"![{image.title}](figures/{image.name}.png)"
        blocks += [f"## {image.title}", link, escape(image.caption)]
    blocks += [*map(_table, report.worst_tables), "## Methods", escape(report.methods)]
    return "\n\n".join([*blocks, *map(_table, report.appendix)]) + "\n"


def _table(table: TextTable) -> str:
    return f"## {escape(table.title)}\n\n{render_table(table)}"


def render_table(table: TextTable) -> str:
    """The grid, and its legend below."""
    labels = table.label_columns
    lines = [
        list(map(escape, table.header)),
        [":--"] * labels + ["--:"] * (len(table.header) - labels),
        *(list(map(_entry, row)) for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"{grid}\n\n{escape(table.legend('in italics'))}".rstrip()


def _entry(entry: TextCell) -> str:
    fence = {"best": "**", "significant": "**", "second": "_"}.get(entry.emphasis, "")
    return f"{fence}{escape(entry.text)}{fence}{escape(entry.mark)}"
