"""The table of what each method costs, in the order of the ranking."""

import math
from collections.abc import Iterator

import numpy as np

from cosgnn.text import counted, listed
from reports.analysis.costs import Costs, identity
from reports.analysis.leaderboard import Leaderboard
from reports.sources.source import AUTO
from reports.text.formatting import MISSING, Scale
from reports.text.tables import (
    PARTIAL_MARK,
    TextCell,
    TextTable,
    column_scales,
    rank_entries,
    row_labels,
)

_SECONDS = Scale(1, "s")
TIMES = {
    "Search": _SECONDS,
    "Preprocessing": _SECONDS,
    "Training": _SECONDS,
    "Inference": Scale(1000, "ms"),
}
"""The heading and unit of each of `COST_FIELDS`."""


def cost_table(board: Leaderboard, costs: Costs) -> TextTable | None:
    if not costs.columns or board.metrics[0].is_cost:
        return None
    grid, labels, has_any = board.grid, row_labels(board), costs.known.any(axis=1)
    partial = has_any & ~costs.known[:, costs.columns].all(axis=1)
    rows = []
    for index, rank in enumerate(rank_entries(board)):
        if not has_any[index]:
            continue
        shared = costs.known[index, costs.columns].any()
        *times, sizes = (
            values[~np.isnan(values)]
            for values in costs.values[index, costs.columns if shared else ...].T
        )
        totals = [float(own.sum()) if len(own) else math.nan for own in times]
        size, mark = (
            float(np.median(sizes)) if len(sizes) else math.nan,
            PARTIAL_MARK * int(partial[index]),
        )
        entries = [
            TextCell(
                "<0.001" if total * scale.factor < 0.001 else scale.text(total), total, mark=mark
            )
            for scale, total in zip(TIMES.values(), totals, strict=True)
        ]
        entries.append(TextCell(f"{size:,.0f}" if len(sizes) else MISSING, size))
        rows.append([labels[index], rank, *entries])
    header = ["Method", "Rank", *(s.titled(name) for name, s in TIMES.items()), "Parameters"]

    over = counted(len(costs.columns), "data set")
    over = f"the {over} that the methods share" if len(costs.columns) < _samples(board) else over
    summed = f", added up over {over}; parameters are their median" * (len(grid.columns) > 1)
    caption = [
        f"The cost of one fold, as the median over the folds{summed}. Search is all that the "
        "fold's search took. The rest is of its chosen fit: preprocessing of all graphs as if "
        "nothing were cached, training with validation, and inference on the test graphs. Times "
        "are those of the sweep, in which fits share a device."
    ]
    if any(entrant.method == AUTO for entrant in grid.entrants):
        caption.append(f"{AUTO} is charged all the fits that it chose from.")
    if partial.any():
        caption.append(f"{PARTIAL_MARK} Over only those data sets that the method has.")
    caption += preprocessing_remarks(board, costs)
    if unknown := [label.text for label, has in zip(labels, has_any, strict=True) if not has]:
        caption.append(f"No cost is recorded for {listed(unknown, 12)}.")
    descending = []
    if len(grid.columns) == 1:
        scale, cells = column_scales(board)[0], np.flatnonzero(has_any)
        header.insert(2, scale.titled(board.title))
        for row, mean in zip(rows, (grid.cells[at][0].mean for at in cells), strict=True):
            row.insert(2, TextCell(scale.text(mean), mean))
        descending = [2] * grid.columns[0].metric.higher_is_better
    return TextTable("costs", "Costs", " ".join(caption), header, rows, descending=descending)


def _samples(board: Leaderboard) -> int:
    return len({column.sample for column in board.grid.columns})


def preprocessing_remarks(board: Leaderboard, costs: Costs) -> Iterator[str]:
    pairs = zip(board.grid.entrants, costs.lacks_preprocessing, strict=True)
    if names := [entrant.label for entrant, lacks in pairs if lacks]:
        who = "" if len(names) == costs.known.any(axis=1).sum() else f" for {listed(names)}"
        yield f"Preprocessing was not recorded{who}, so the times are too low by that much."


def untimed_remarks(main: Leaderboard, board: Leaderboard) -> Iterator[str]:
    """Name the ranked methods that a table of measured costs lacks."""
    timed = set(map(identity, board.grid.entrants))
    if names := [e.label for e in main.grid.entrants if identity(e) not in timed]:
        yield f"Not measured: {listed(names, 12)}."
