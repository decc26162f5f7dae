"""What the page shows when a score is opened: its folds, their settings, and a study to run."""

import json
import math
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

from reports.analysis.grid import Entrant, ScoreCell
from reports.analysis.leaderboard import Leaderboard
from reports.csv_text import read_csv
from reports.result import Report
from reports.sources.metrics import describe_metric
from reports.sources.paths import path_cutter
from reports.sources.source import AUTO, COST_FIELDS, PLACE, Place, Source
from reports.text.costs import TIMES
from reports.text.formatting import Scale
from reports.text.tables import column_scales, spread_of


def cell_details(report: Report) -> dict[str, Any]:
    """All but a cell's scores is the same for each metric, and so is stored once, in `fits`."""
    studies = {source.name: _studies(source) for source in report.sources}
    numbers: dict[Hashable, int] = {}
    fits: list[dict[str, Any]] = []

    def details(entrant: Entrant, cell: ScoreCell) -> dict[str, Any]:
        rows = [row for row in cell.rows if row.fold or row.seed]
        places = tuple((row.dataset, row.selected_on, row.fold, row.seed) for row in rows)
        key = (entrant.source.name, entrant.method, entrant.variant, places)
        if numbers.setdefault(key, len(fits)) == len(fits):
            fits.append(_fits(entrant, cell, rows, studies[entrant.source.name]))
        facts = ["" if math.isnan(cell.std) else f"± is the deviation {spread_of(entrant, cell)}"]
        if cell.planned > 1 and cell.applicable:
            facts.append(f"{len(cell.folds)} of {cell.planned} folds")
        facts += [
            f"from {entrant.source.name}",
            "left out of ranks and tests" * (not cell.comparable),
        ]
        return {
            "fits": numbers[key],
            "scores": [_number(row.value) for row in rows],
            "facts": list(filter(None, facts)),
            "failures": _failure_lines(cell),
        }

    def of_board(board: Leaderboard) -> dict[str, Any]:
        grid, scales = board.grid, column_scales(board)
        return {
            "methods": [entrant.label for entrant in grid.entrants],
            "datasets": [column.label for column in grid.columns],
            "metrics": [
                _form(c.metric.label, s) for c, s in zip(grid.columns, scales, strict=True)
            ],
            "cells": [
                [details(entrant, cell) for cell in cells]
                for entrant, cells in zip(grid.entrants, grid.cells, strict=True)
            ],
        }

    costs = [_form(*item) for item in TIMES.items()] + [_form("Parameters", Scale(decimals=0))]
    return {"boards": list(map(of_board, report.boards)), "fits": fits, "costs": costs}


def _fits(
    entrant: Entrant, cell: ScoreCell, rows: list[Any], studies: dict[Place, str]
) -> dict[str, Any]:
    """A list for each column of the dialog, with a value for each fold and seed."""
    source = entrant.source
    metric = describe_metric(cell.about.get("metric") or source.study.get("metric") or "score")
    scale = Scale(100, "%", 1) if metric.unit == "fraction" else Scale(digits=4)
    is_scaled = cell.about.get("target_kind") == "values" and len(cell.about["classes"]) > 1
    if is_scaled and not metric.higher_is_better and cell.about.get("version", 1) > 1:
        scale = Scale(unit="standardised", digits=4)
    texts = {
        "Fold": [row.fold for row in rows],
        "Repeat" if source.kind == "timing" else "Seed": [row.seed for row in rows],
    }
    return {
        "keys": {title: own for title, own in texts.items() if any(own)},
        "validation": _form(f"Validation {metric.label}", scale),
        "validations": [_number(row.validation_score) for row in rows],
        "costs": [
            [_number(getattr(row, name) or math.nan) for row in rows]
            for name in (*COST_FIELDS, "parameters")
        ],
        "configs": [row.config for row in rows],
        "picked": [_picked(row) for row in rows],
        "members": entrant.method == AUTO and AUTO in source.record,
        "study": studies.get((entrant.method, entrant.variant, rows[0].dataset), "")
        if rows
        else "",
    }


def _picked(row: Any) -> str:
    if row.mode:
        return json.dumps({"mode": row.mode})
    # Tables of an earlier release do not say whether the number is an epoch.
    return row.picked or (json.dumps({"epoch or stage": row.epoch}) if row.epoch > 0 else "")


def _form(title: str, scale: Scale) -> dict[str, Any]:
    return {"title": scale.titled(title), **vars(scale)}


def _number(value: float) -> float | None:
    return float(f"{value:.7g}") if math.isfinite(value) else None


def _studies(source: Source) -> dict[Place, str]:
    def read(path: Path) -> pd.DataFrame:
        return read_csv(path)[[*PLACE, "study"]]

    if (table := source.table("studies.csv", read)) is None:
        return {}
    shorten = path_cutter(source)
    return {row[:3]: shorten(row[3]) for row in table.itertuples(index=False, name=None)}


def _failure_lines(cell: ScoreCell) -> list[str]:
    if not cell.applicable:
        return sorted({f"Not applicable: {reason}" for _, reason in cell.failures})
    return [
        f"Fold {fold} failed: {reason}" if fold else f"No score: {reason}"
        for fold, reason in cell.failures
    ]
