"""The report's numbers with all their digits, for the CSV files."""

from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from reports.analysis.costs import FIELDS
from reports.analysis.leaderboard import Leaderboard
from reports.result import Report
from reports.stats.wilcoxon import SignedRank
from reports.text.tables import TextTable

_TEST_FIELDS = [field.name for field in fields(SignedRank)]


def ranking_frame(board: Leaderboard) -> pd.DataFrame:
    entrants = board.grid.entrants
    rows = [
        {
            "method": entrant.label,
            "rank": board.ranks[index],
            **(asdict(board.against_reference(index)) if index != board.reference else {}),
            "p_holm": board.reference_holm[index],
            "n_datasets": board.ranked_on[index],
            "reference": "" if board.reference is None else entrants[board.reference].label,
            "source": entrant.source.name,
        }
        for index, entrant in enumerate(entrants)
    ]
    first = ["method", "rank", "n_pairs", "p_value", "p_holm"]
    columns = dict.fromkeys([*first, *_TEST_FIELDS, "n_datasets", "reference", "source"])
    counts = dict.fromkeys(["n_pairs", "wins", "ties", "losses"], "Int64")
    return pd.DataFrame(rows, columns=list(columns)).astype(counts)


def pairs_frame(board: Leaderboard) -> pd.DataFrame:
    labels = [entrant.label for entrant in board.grid.entrants]
    rows = [
        {"method": labels[a], "against": labels[b], "p_holm": board.pairs_holm[a, b]}
        | vars(board.pairs[a][b])
        for a in range(len(labels))
        for b in range(a + 1, len(labels))
    ]
    return pd.DataFrame(rows, columns=["method", "against", *_TEST_FIELDS, "p_holm"])


def fold_tests_frame(board: Leaderboard) -> pd.DataFrame:
    labels = [entrant.label for entrant in board.grid.entrants]
    rows = [
        [
            *(board.grid.columns[own.column].label, labels[rival], labels[own.against], own.folds),
            *(part[rival, own.against] for part in (own.gaps, own.p_values, own.p_holm)),
            own.test,
        ]
        for own in board.within
        for rival in own.rivals
    ]
    columns = ["dataset", "method", "against", "n_folds", "difference", "p_value", "p_holm"]
    return pd.DataFrame(rows, columns=[*columns, "test"])


def costs_frame(report: Report) -> pd.DataFrame:
    grid, costs = report.board.grid, report.costs
    rows = [
        [grid.entrants[row].label, grid.columns[column].label, *costs.values[row, column]]
        for row, column in np.argwhere(costs.known)
    ]
    return pd.DataFrame(rows, columns=["method", "dataset", *FIELDS])


def printed_frame(table: TextTable) -> pd.DataFrame:
    return pd.DataFrame([list(map(str, row)) for row in table.rows], columns=table.header)


def cells_frame(report: Report) -> pd.DataFrame:
    rows = [
        [
            *(entrant.label, column.label, column.metric.name, cell.mean, cell.std),
            *(len(cell.folds), cell.is_scored and cell.comparable, entrant.source.name),
            "; ".join(dict.fromkeys(reason for _, reason in cell.failures)),
        ]
        for board in report.boards
        for entrant, cells in zip(board.grid.entrants, board.grid.cells, strict=True)
        for column, cell in zip(board.grid.columns, cells, strict=True)
    ]
    columns = ["method", "dataset", "metric", "mean", "std", "n_folds", "ranked", "source"]
    return pd.DataFrame(rows, columns=[*columns, "reason"])
