"""Our scores beside the printed ones."""

import numpy as np
import pandas as pd

from experiments.leaderboard.text import percent, points, table
from reports.result import Report
from reports.stats.multiple import holm
from reports.text.formatting import p_text
from reports.text.tables import TextTable

BACKBONES = {"cos-gin": "gin", "cos-gcn": "gcn"}
PAPER, ERRICA = "CoS-GNN paper, Table 2", "Errica et al. 2020"
FAR = 2
"""Standard errors of our mean."""


def backbones(report: Report) -> TextTable:
    """Two tests that were planned beforehand, so Holm's correction is over those two."""
    board = report.board
    place = {entrant.method: index for index, entrant in enumerate(board.grid.entrants)}
    tests = [board.pairs[place[cos]][place[plain]] for cos, plain in BACKBONES.items()]
    corrected = holm(np.array([test.p_value for test in tests]))
    rows = (
        (
            f"{cos} against {plain}",
            f"{test.wins}/{test.ties}/{test.losses}",
            f"{points(test.difference)} [{points(test.ci_low)}, {points(test.ci_high)}]",
            p_text(test.p_value),
            p_text(p_holm),
        )
        for (cos, plain), test, p_holm in zip(BACKBONES.items(), tests, corrected, strict=True)
    )
    return table(["Methods", "W/T/L", "Advantage (points)", "p", "p (Holm)"], rows)


def beside_the_paper(results: pd.DataFrame, printed: pd.DataFrame) -> TextTable:
    cells = _cells(results, printed, PAPER)
    means = cells.groupby("method", as_index=False)[["ours", "mean"]].mean()
    cells = pd.concat([cells, means.assign(dataset="Mean", far=False)])
    cells["text"] = [
        f"{percent(cell.ours)} ({percent(cell.mean)})" + " ◆" * cell.far
        for cell in cells.itertuples()
    ]
    methods = [name for pair in BACKBONES.items() for name in pair]
    grid = cells.pivot(index="dataset", columns="method", values="text")
    return table(["Data set", *methods], grid.loc[cells.dataset.unique(), methods].itertuples())


def probes(found: pd.DataFrame) -> TextTable:
    rows = (
        (row.dataset, row.method, row.variant, percent(row.before), percent(row.after))
        for row in found.itertuples()
    )
    return table(["Data set", "Method", "Change", "Validation before", "After"], rows, labels=3)


def beside_errica(check: pd.DataFrame, printed: pd.DataFrame) -> TextTable:
    cells = _cells(check, printed, ERRICA)
    rows = [
        (
            cell.dataset,
            f"{percent(cell.ours)} ± {percent(cell.error)}",
            percent(cell.mean),
            points(cell.ours - cell.mean) + " ◆" * cell.far,
        )
        for cell in cells.itertuples()
    ]
    ours, theirs = cells.ours.mean(), cells["mean"].mean()
    rows.append(("Mean", percent(ours), percent(theirs), points(ours - theirs)))
    return table(["Data set", "gin ± standard error", "Errica et al.", "Gap (points)"], rows)


def _cells(results: pd.DataFrame, printed: pd.DataFrame, source: str) -> pd.DataFrame:
    """Our mean and its standard error beside the printed `mean`, by data set and method."""
    ours = results.groupby(["dataset", "method"], as_index=False).value.agg(
        ours="mean", error="sem"
    )
    cells = ours.merge(printed[printed.source == source])
    return cells.assign(far=(cells.ours - cells["mean"]).abs() > FAR * cells.error)
