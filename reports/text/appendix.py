"""The appendix: what each method searched, what the folds chose, and how large the models are."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from statistics import median
from typing import Any

from reports.analysis.grid import Entrant, ScoreCell
from reports.analysis.leaderboard import Leaderboard
from reports.text.formatting import MISSING
from reports.text.tables import TextCell, TextTable, row_labels

Axes = dict[str, Any]
"""For each setting, a list of values or a range, as a run records them."""


def appendix_tables(board: Leaderboard) -> list[TextTable]:
    """Those that have rows. Published tables and timings record no searches."""
    tables = (_spaces_table(board), _choices_table(board), _parameters_table(board))
    return [table for table in tables if table.rows]


def _spaces_table(board: Leaderboard) -> TextTable:
    sharing: dict[tuple[tuple[str, str], ...], list[str]] = defaultdict(list)
    for entrant in board.grid.entrants:
        if lines := tuple(_space_lines(entrant)):
            sharing[lines].append(entrant.label)
    rows = [
        [TextCell(name), *map(TextCell, line)]
        for lines, labels in sharing.items()
        for name, line in [
            *((labels[0], line) for line in lines),
            *((label, ("all", f"as for {labels[0]}")) for label in labels[1:]),
        ]
    ]
    caption = "Search spaces: the values that each method could try. A single value was fixed."
    if budgets := {n for source in board.grid.sources if (n := source.study.get("max_parameters"))}:
        limits = " or ".join(f"{budget:,}" for budget in sorted(budgets))
        caption += f" Configurations with over {limits} parameters were left out."
    return TextTable("spaces", "Search spaces", caption, ["Method", "Setting", "Values"], rows, 3)


def _space_lines(entrant: Entrant) -> Iterator[tuple[str, str]]:
    """A data set's own axis is listed only if it was searched, as its choice is listed anyway."""
    shared, by_dataset = _spaces(entrant)
    yield from ((name, _values(axis)) for name, axis in shared.items())
    for dataset, axes in by_dataset.items():
        for name, axis in axes.items():
            if _varies(axis) or _varies(shared.get(name)):
                yield f"{name}, on {dataset}", _values(axis)


def _choices_table(board: Leaderboard) -> TextTable:
    rows: list[list[TextCell]] = []
    for entrant, label, cells in zip(
        board.grid.entrants, row_labels(board), board.grid.cells, strict=True
    ):
        shared, by_dataset = _spaces(entrant)
        names = {name for name, axis in shared.items() if _varies(axis)}.union(*by_dataset.values())
        # A fold's further seeds repeat its configuration.
        chosen = [{row.fold: row.config for row in cell.rows if row.config} for cell in cells]
        configs = [list(map(_parsed, folds.values())) for folds in chosen] if names else []
        rows += (
            [label, TextCell(name), *(_commonest(name, own) for own in configs)]
            for name in sorted(names)
        )
    caption = (
        "Chosen settings: the value that most folds chose by their validation scores, and in "
        "brackets how many did, unless all."
    )
    header = ["Method", "Setting", *(column.label for column in board.grid.columns)]
    return TextTable("choices", "Chosen settings", caption, header, rows, 2)


def _parameters_table(board: Leaderboard) -> TextTable:
    rows = [
        [label, *map(_parameters, cells)]
        for label, cells in zip(row_labels(board), board.grid.cells, strict=True)
    ]
    caption = (
        "Parameters of the chosen models: the median over the folds, and their range. Trees "
        "count leaves, kernels dual coefficients, and an ensemble those of all its members."
    )
    header = ["Method", *(column.label for column in board.grid.columns)]
    counted = [row for row in rows if any(entry.text != MISSING for entry in row[1:])]
    return TextTable("parameter-counts", "Parameters", caption, header, counted)


def _spaces(entrant: Entrant) -> tuple[Axes, dict[str, Axes]]:
    """A row's axes, and for each data set those that it has in their place."""
    record = entrant.source.record if entrant.source.kind == "run" else {}
    if not (method := record.get("methods", {}).get(entrant.method)):
        return {}, {}
    variant = record.get("variants", {}).get(entrant.variant, {})
    by_dataset = {
        dataset: {name: axis for name, axis in axes.items() if name not in variant}
        for dataset, axes in method.get("dataset_spaces", {}).items()
    }
    return method.get("space", {}) | variant, by_dataset


def _varies(axis: Any) -> bool:
    return isinstance(axis, dict) or (isinstance(axis, list) and len(axis) > 1)


def _values(axis: Any) -> str:
    if isinstance(axis, dict):
        return f"{_text(axis['low'])} to {_text(axis['high'])}{', log scale' * axis['log']}"
    values = axis if isinstance(axis, list) else [axis]
    are_numbers = not any(isinstance(value, str) for value in values)
    return ", ".join(map(_text, sorted(values) if are_numbers else values))


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


_parsed = lru_cache(4096)(json.loads)


def _commonest(name: str, configs: list[dict[str, Any]]) -> TextCell:
    if not (values := [config[name] for config in configs if name in config]):
        return TextCell(MISSING)
    ((value, count),) = Counter(values).most_common(1)
    if count == 1 and len(values) > 2 and isinstance(value, float):
        return TextCell(f"{_text(min(values))} to {_text(max(values))}")
    return TextCell(_text(value) + (f" ({count}/{len(values)})" if count < len(values) else ""))


def _parameters(cell: ScoreCell) -> TextCell:
    if not (counts := [row.parameters for row in cell.rows if 0 < row.parameters < math.inf]):
        return TextCell(MISSING)
    low, middle, high = min(counts), median(counts), max(counts)
    return TextCell(
        f"{middle:,.0f}" + (f" ({low:,.0f} to {high:,.0f})" if low < high else ""), middle
    )
