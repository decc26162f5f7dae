"""The HTML page: one file, which loads nothing."""

import base64
import math
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cosgnn.text import counted
from reports.analysis.grid import ScoreCell
from reports.analysis.leaderboard import Leaderboard
from reports.figures.image import Image
from reports.result import Report
from reports.text.formatting import MISSING, Scale, fixed
from reports.text.protocol import friedman_sentence
from reports.text.tables import TextTable, column_scales

_ROW_FIELDS = {
    "fold": "Fold",
    "seed": "Seed",
    "value": "Score",
    "epoch": "Epoch",
    "train_seconds": "Training (s)",
    "parameters": "Parameters",
    "mode": "Mode",
}


def render_page(report: Report, images: list[Image], appendix: list[TextTable]) -> str:
    environment = Environment(
        loader=PackageLoader("reports.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["summary_first"] = _summary_first
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    grid = report.board.grid
    datasets = len({column.dataset for column in grid.columns})
    configs: dict[str, int] = {}
    details = [_details(board, configs) for board in report.boards]
    return environment.get_template("page.html").render(
        report=report,
        heading="Timing" if report.board.metrics[0].is_cost else "Leaderboard",
        extent=(f"{counted(len(grid.entrants), 'method')} on {counted(datasets, 'data set')}"),
        friedman=friedman_sentence(report.board),
        images=images,
        appendix=appendix,
        data={"fields": list(_ROW_FIELDS.values()), "configs": list(configs), "boards": details},
    )


def _summary_first(row: list[Any], table: TextTable) -> list[Any]:
    """On a screen, the right end of a wide table is out of sight."""
    start, end = table.label_columns, len(row) - table.summary_columns
    return [*row[:start], *row[end:], *row[start:end]]


def _details(board: Leaderboard, configs: dict[str, int]) -> dict[str, Any]:
    """What a click on a cell shows. A configuration is stored once, in `configs`."""
    scales = column_scales(board)
    grid = board.grid
    return {
        "methods": [entrant.label for entrant in grid.entrants],
        "sources": [entrant.source.name for entrant in grid.entrants],
        "datasets": [column.label for column in grid.columns],
        "metrics": [s.titled(c.metric.label) for s, c in zip(scales, grid.columns, strict=True)],
        "cells": [
            [
                {
                    "rows": [
                        [*_texts(row, scale), configs.setdefault(row.config, len(configs))]
                        for row in cell.rows
                        if row.fold or row.seed
                    ],
                    "failures": _failure_lines(cell),
                    "folds": [len(cell.folds), cell.planned * cell.applicable],
                    "ranked": cell.comparable,
                }
                for cell, scale in zip(cells, scales, strict=True)
            ]
            for cells in grid.cells
        ],
    }


def _failure_lines(cell: ScoreCell) -> list[str]:
    if not cell.applicable:
        return sorted({f"Not applicable: {reason}" for _, reason in cell.failures})
    return [
        f"Fold {fold} failed: {reason}" if fold else f"No score: {reason}"
        for fold, reason in cell.failures
    ]


def _texts(row: Any, scale: Scale) -> list[str]:
    """In the order of `_ROW_FIELDS`; empty where the source has no such field."""
    epoch, parameters = ("" if math.isnan(x) else f"{x:.0f}" for x in (row.epoch, row.parameters))
    seconds = fixed(row.train_seconds, 2).replace(MISSING, "")
    return [row.fold, row.seed, scale.text(row.value), epoch, seconds, parameters, row.mode]
