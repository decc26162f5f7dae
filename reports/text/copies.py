"""How many test graphs have a copy in training, and the scores on the others."""

import math
from collections.abc import Iterator
from statistics import fmean, stdev

from cosgnn.text import listed
from reports.analysis.grid import ScoreCell
from reports.analysis.leaderboard import Leaderboard
from reports.text.formatting import MISSING
from reports.text.tables import (
    TextCell,
    TextTable,
    column_scales,
    higher_columns,
    row_labels,
    spread,
)

TITLE = "Without copies"


def copies_table(board: Leaderboard) -> TextTable | None:
    """Tabulate the scores without copies, or return None if no test graph is known to have one."""
    shares = _shares(board)
    if not any(share > 0 for share in shares):
        return None
    rows = [[TextCell("Test graphs with a copy"), *(TextCell(_percent(s), s) for s in shares)]]
    scales = column_scales(board)
    for label, cells in zip(row_labels(board), board.grid.cells, strict=True):
        scores = zip(scales, map(_score_without, cells), strict=True)
        rows.append([label, *(TextCell(scale.text(*score), score[0]) for scale, score in scores)])
    title = board.title + (f", {over}," if (over := spread(board)) else "")
    caption = (
        f"{title} on the test graphs that have no copy in their fold's training set. Graphs "
        "are copies if they are isomorphic with equal features, and molecules if they differ only "
        "as salts, stereoisomers or tautomers do. A fold without such a score is left out."
    )
    header = ["Method", *(column.label for column in board.grid.columns)]
    return TextTable("copies", TITLE, caption, header, rows, descending=higher_columns(board))


def copy_notes(board: Leaderboard) -> Iterator[str]:
    pairs = zip(board.grid.columns, _shares(board), strict=True)
    if found := list(dict.fromkeys(f"{_percent(s)} in {c.dataset}" for c, s in pairs if s > 0)):
        yield (
            f"Test graphs with a copy in training: {listed(found, 12)}. A method can score by "
            f'remembering those; the table "{TITLE}" leaves them out.'
        )


def copy_sentences(board: Leaderboard) -> Iterator[str]:
    pairs = zip(board.grid.columns, _shares(board), strict=True)
    if clean := list(dict.fromkeys(column.dataset for column, share in pairs if share == 0)):
        yield f"No test graph (0%) has a copy in training in {listed(clean, len(clean))}."


def _shares(board: Leaderboard) -> list[float]:
    """Return each column's share of test graphs that have a copy, or NaN if it was not recorded.

    The share is taken from the column's cell that has the most folds.
    """
    shares = []
    for column in range(len(board.grid.columns)):
        counted = (
            {r.fold: (r.copies, r.test_graphs) for r in cells[column].rows if _is_counted(r)}
            for cells in board.grid.cells
        )
        folds = max(counted, key=len, default={}).values()
        copies, graphs = (sum(fold[part] for fold in folds) for part in (0, 1))
        shares.append(copies / graphs if graphs else math.nan)
    return shares


def _is_counted(row: object) -> bool:
    return not math.isnan(getattr(row, "copies", math.nan))


def _score_without(cell: ScoreCell) -> tuple[float, float]:
    """Return the mean and deviation without copies: over folds or, on one split, over seeds."""
    seeds: dict[str, list[float]] = {}
    for row in filter(_is_counted, cell.rows):
        if not math.isnan(row.value_without_copies):
            seeds.setdefault(row.fold, []).append(row.value_without_copies)
    folds = list(seeds.values())
    sample = folds[0] if len(folds) == 1 == cell.planned else list(map(fmean, folds))
    return fmean(sample) if sample else math.nan, stdev(sample) if sample[1:] else math.nan


def _percent(share: float) -> str:
    if math.isnan(share):
        return MISSING
    return "<0.1%" if 0 < share < 0.001 else f"{100 * share:.1f}%"
