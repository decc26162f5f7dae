"""The tests within each data set: of its folds, or of its test graphs if it has one split."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reports.analysis.grid import Grid, ScoreCell, splits_identity
from reports.stats.multiple import holm, holm_over_pairs
from reports.stats.resampled import corrected_t_test, paired_bootstrap_test
from reports.stats.ties import Floats


@dataclass(frozen=True, kw_only=True)
class ColumnTests:
    """Every pair of rows on one column. Matrices are [entrants, entrants], NaN where untested."""

    column: int
    against: int
    """The reference, or if that cannot be tested here, the best-ranked row that can."""
    test: Literal["corrected t", "paired bootstrap"]
    folds: int
    seeds: int
    """The fewest that any of the rows has in a fold."""
    gaps: Floats
    p_values: Floats
    p_holm: Floats
    """Corrected over all pairs; but a named reference's tests over those alone."""

    @property
    def has_one_seed(self) -> bool:
        """Whether the luck of training goes unseen, as neither folds nor seeds vary it."""
        return self.test == "paired bootstrap" and self.seeds == 1

    @property
    def rivals(self) -> list[int]:
        """The rows that were tested against `against`."""
        return np.flatnonzero(~np.isnan(self.p_values[self.against])).tolist()


def column_tests(grid: Grid, reference: int, given: bool) -> Iterator[ColumnTests]:
    for position, column in enumerate(grid.columns):
        cells = [row[position] for row in grid.cells]
        alike: dict[tuple[str, tuple[str, ...]], list[int]] = {}
        for index, cell in enumerate(cells):
            if cell.comparable and (len(cell.folds) > 1 or _resampled(cell)):
                key = (splits_identity(grid.entrants[index], cell), tuple(cell.folds))
                alike.setdefault(key, []).append(index)
        if not (groups := [rows for rows in alike.values() if len(rows) > 1]):
            continue
        rows = next((rows for rows in groups if reference in rows), groups[0])
        own, first = [cells[index] for index in rows], cells[rows[0]]
        if has_folds := len(first.folds) > 1:
            found = corrected_t_test(np.array([cell.sample for cell in own]), first.planned)
        else:
            resampled = np.array([_resampled(cell).split() for cell in own], dtype=float)
            graphs = int(first.rows[0].resampled_graphs)
            found = paired_bootstrap_test([cell.values for cell in own], resampled, graphs)
        gaps, p_values = np.full((2, len(cells), len(cells)), np.nan)
        gaps[np.ix_(rows, rows)], p_values[np.ix_(rows, rows)] = found
        np.fill_diagonal(p_values, np.nan)
        p_holm = holm_over_pairs(p_values)
        if given and reference in rows:
            p_holm[reference] = p_holm[:, reference] = holm(p_values[reference])
        yield ColumnTests(
            column=position,
            against=reference if reference in rows else rows[0],
            test="corrected t" if has_folds else "paired bootstrap",
            folds=len(first.folds),
            seeds=min(len(cell.values) for cell in own) // len(first.folds),
            gaps=gaps if column.metric.higher_is_better else 0 - gaps,
            p_values=p_values,
            p_holm=p_holm,
        )


def _resampled(cell: ScoreCell) -> str:
    """Its scores on the resampled test graphs, as bootstrap.csv lists them, or nothing."""
    scores = getattr(cell.rows[0], "resampled", "") if cell.is_scored and cell.folds else ""
    return scores if isinstance(scores, str) else ""
