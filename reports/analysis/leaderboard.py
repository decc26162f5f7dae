"""One metric's leaderboard, with every statistic that a report shows of it."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from reports.analysis.grid import Entrant, Grid, well_covered
from reports.analysis.within import ColumnTests, column_tests
from reports.options import Options
from reports.sources.metrics import MetricInfo
from reports.stats.multiple import Friedman, friedman, holm, holm_over_pairs, indistinct_groups
from reports.stats.ties import Floats, rank_columns
from reports.stats.wilcoxon import SignedRank, signed_rank, smallest_p


@dataclass(frozen=True, kw_only=True)
class Leaderboard:
    """One metric's ranks and tests. The rows of `grid` are in the order of their rank.

    Every difference is an advantage: above zero means better, also where lower scores are better.
    """

    grid: Grid
    metrics: list[MetricInfo]
    """There are several if each data set has a metric of its own."""
    ranks: Floats
    """[entrants]: the average over the columns, or NaN for a row that has too few of them."""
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
    alpha: float

    @property
    def title(self) -> str:
        return " and ".join(metric.label for metric in self.metrics)

    @property
    def tests_in_family(self) -> int:
        """How many tests `reference_holm` corrects for."""
        if self.reference_given:
            return int((~np.isnan(self.reference_holm)).sum())
        return int((~np.isnan(self.pairs_holm)).sum()) // 2

    @cached_property
    def most_pairs(self) -> int:
        """The most data sets that any test of that family has."""
        family = [self.pairs[self.reference or 0]] if self.reference_given else self.pairs
        return max((test.n_pairs for row in family for test in row), default=0)

    @property
    def shows_wilcoxon(self) -> bool:
        """Whether there are enough data sets for an uncorrected p-value to be small."""
        return not self.metrics[0].is_cost and smallest_p(self.most_pairs) <= self.alpha

    @property
    def decides_across(self) -> bool:
        """Whether Wilcoxon's test can be significant after Holm's correction too."""
        floor = smallest_p(self.most_pairs) * self.tests_in_family
        return self.shows_wilcoxon and floor <= self.alpha

    @property
    def decides_all_pairs(self) -> bool:
        """Whether it can be so when corrected over all pairs, and not only the reference's."""
        tests = np.count_nonzero(~np.isnan(self.pairs_holm)) // 2
        return self.shows_wilcoxon and bool(smallest_p(self.most_pairs) * tests <= self.alpha)

    @cached_property
    def within(self) -> list[ColumnTests]:
        """The tests of each column that has paired folds or test graphs."""
        if self.reference is None:
            return []
        return list(column_tests(self.grid, self.reference, self.reference_given))

    @property
    def only_tests(self) -> ColumnTests | None:
        """Those of the board's column, if it has just one."""
        return self.within[0] if len(self.grid.columns) == 1 and self.within else None

    def against_reference(self, entrant: int) -> SignedRank:
        return SignedRank() if self.reference is None else self.pairs[entrant][self.reference]


def compute_leaderboard(
    grid: Grid, metrics: list[MetricInfo], options: Options, given: Entrant | None = None
) -> Leaderboard:
    """Rank and test the rows of `grid`. `given` is the reference, if the user named one."""
    ranks, ranked_on = _average_ranks(grid.signed_scores(), options)
    # A few wins on data sets of its own must not put a row above those that were tried on all.
    covered = well_covered(ranked_on)
    order = np.lexsort((ranks, ~covered))
    ranks = np.where(covered, ranks, np.nan)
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
    best = min(np.flatnonzero(~np.isnan(ranks)).tolist(), key=behind.__getitem__, default=None)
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
        alpha=options.alpha,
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
