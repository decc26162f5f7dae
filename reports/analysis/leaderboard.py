"""One metric's leaderboard, with every statistic that a report shows of it."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from reports.analysis.grid import Entrant, Grid, splits_identity
from reports.options import Options
from reports.sources.metrics import MetricInfo
from reports.stats.multiple import Friedman, friedman, holm, holm_over_pairs, indistinct_groups
from reports.stats.resampled import corrected_t_test
from reports.stats.ties import Floats, rank_columns
from reports.stats.wilcoxon import SignedRank, signed_rank


@dataclass(frozen=True)
class FoldTest:
    """A test of two rows on the folds of one column. All three are positions in the grid."""

    column: int
    entrant: int
    against: int
    folds: int
    difference: float
    p_value: float
    p_holm: float


@dataclass(frozen=True, kw_only=True)
class Leaderboard:
    """One metric's ranks and tests. The rows of `grid` are in the order of their rank.

    Every difference is an advantage: above zero means better, also where lower scores are better.
    """

    grid: Grid
    metrics: list[MetricInfo]
    """There are several if each data set has a metric of its own."""
    ranks: Floats
    """[entrants]: the average over the columns."""
    ranked_on: NDArray[np.int64]
    """[entrants]: how many columns that average is over."""
    places: Floats
    """[entrants, columns]: 1 for the best score, 2 for the next, ties sharing a place."""
    reference: int | None
    """The row that the others are tested against, or None if nothing is scored yet."""
    reference_given: bool
    pairs: list[list[SignedRank]]
    pairs_holm: Floats
    """[entrants, entrants]: corrected over all pairs."""
    reference_holm: Floats
    """[entrants]: corrected over the reference's tests if it was given, else over all pairs."""
    differs: NDArray[np.bool_]
    """[entrants, entrants]: significant under either correction."""
    groups: list[list[int]]
    friedman: Friedman | None
    fold_tests: list[FoldTest]
    """Each entrant against the reference."""

    @property
    def title(self) -> str:
        return " and ".join(metric.label for metric in self.metrics)

    @property
    def tests_in_family(self) -> int:
        """How many tests `reference_holm` corrects for."""
        if self.reference_given:
            return int((~np.isnan(self.reference_holm)).sum())
        return int((~np.isnan(self.pairs_holm)).sum()) // 2

    def against_reference(self, entrant: int) -> SignedRank:
        return SignedRank() if self.reference is None else self.pairs[entrant][self.reference]


def compute_leaderboard(
    grid: Grid, metrics: list[MetricInfo], options: Options, given: Entrant | None = None
) -> Leaderboard:
    """Rank and test the rows of `grid`. `given` is the reference, if the user named one."""
    ranks, ranked_on = _average_ranks(grid.signed_scores(), options)
    order = np.argsort(ranks, kind="stable")
    grid, ranks, ranked_on = grid.reordered(order.tolist()), ranks[order], ranked_on[order]
    scores = grid.sample_scores()
    count = len(scores)

    pairs = [[SignedRank()] * count for _ in range(count)]
    for first, second in combinations(range(count), 2):
        pairs[first][second] = signed_rank(scores[first], scores[second], options.alpha)
        pairs[second][first] = pairs[first][second].reversed()
    p_values = np.array([[test.p_value for test in row] for row in pairs]).reshape(count, count)
    pairs_holm = holm_over_pairs(p_values)
    differs = pairs_holm <= options.alpha

    # A row at another budget is ranked on few data sets, so it is the last choice of reference.
    behind = [any(cell.other_budget for cell in cells) for cells in grid.cells]
    best = min(np.flatnonzero(ranked_on).tolist(), key=behind.__getitem__, default=None)
    reference = grid.entrants.index(given) if given else best
    reference_holm = np.full(count, np.nan)
    if reference is not None:
        reference_holm = holm(p_values[reference]) if given else pairs_holm[reference]
        differs[reference] = differs[:, reference] = reference_holm <= options.alpha

    return Leaderboard(
        grid=grid,
        metrics=metrics,
        ranks=ranks,
        ranked_on=ranked_on,
        places=_places(grid.signed_scores()),
        reference=reference,
        reference_given=given is not None,
        pairs=pairs,
        pairs_holm=pairs_holm,
        reference_holm=reference_holm,
        differs=differs,
        groups=indistinct_groups(ranks, differs),
        friedman=friedman(scores),
        fold_tests=[] if reference is None else _fold_tests(grid, reference, given is not None),
    )


def _average_ranks(scores: Floats, options: Options) -> tuple[Floats, NDArray[np.int64]]:
    ranks = np.full(scores.shape, np.nan)
    scored = ~np.isnan(scores).all(axis=1) | (options.gaps == "last")
    ranks[scored] = rank_columns(scores[scored], options.ties, options.gaps)
    counts = (~np.isnan(ranks)).sum(axis=1)
    return np.nansum(ranks, axis=1) / np.where(counts, counts, math.nan), counts


def _places(scores: Floats) -> Floats:
    places = rank_columns(scores, "min")
    for column in places.T:
        present = ~np.isnan(column)
        column[present] = np.unique(column[present], return_inverse=True)[1] + 1
    return places


def _fold_tests(grid: Grid, reference: int, given: bool) -> list[FoldTest]:
    tests = []
    for position, column in enumerate(grid.columns):
        cells = [row[position] for row in grid.cells]
        folds = cells[reference].folds
        if len(folds) < 2 or not cells[reference].comparable:
            continue
        splits = splits_identity(grid.entrants[reference], cells[reference])
        paired = [
            index
            for index, cell in enumerate(cells)
            if cell.folds.keys() == folds.keys()
            and splits_identity(grid.entrants[index], cell) == splits
        ]
        scores = np.array([[cells[index].folds[fold] for fold in folds] for index in paired])
        sign = 1 if column.metric.higher_is_better else -1
        gaps, p_values = corrected_t_test(sign * scores, cells[reference].planned)
        np.fill_diagonal(p_values, np.nan)
        own = paired.index(reference)
        corrected = holm(p_values[own]) if given else holm_over_pairs(p_values)[own]
        tests += [
            FoldTest(position, index, reference, len(folds), gaps[i, own], p_values[i, own], holmed)
            for i, (index, holmed) in enumerate(zip(paired, corrected, strict=True))
            if i != own
        ]
    return tests
