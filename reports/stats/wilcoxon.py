"""Wilcoxon's two-sided signed-rank test, with its effect sizes."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from reports.stats.ties import Floats, differences, tied_ranks

EXACT_UP_TO = 200


@dataclass(frozen=True)
class SignedRank:
    """One method against another, over the data sets that both have."""

    n_pairs: int = 0
    wins: int = 0
    ties: int = 0
    losses: int = 0
    p_value: float = math.nan
    rank_biserial: float = math.nan
    difference: float = math.nan
    """The Hodges-Lehmann estimate of the typical advantage."""
    ci_low: float = math.nan
    ci_high: float = math.nan
    """NaN if the pairs are too few for an interval at the level asked."""

    def reversed(self) -> "SignedRank":
        return replace(
            self,
            wins=self.losses,
            losses=self.wins,
            rank_biserial=0 - self.rank_biserial,
            difference=0 - self.difference,
            ci_low=0 - self.ci_high,
            ci_high=0 - self.ci_low,
        )


def signed_rank(first: Floats, second: Floats, alpha: float = 0.05) -> SignedRank:
    """Test complete pairs, dropping zero differences and giving tied ones their mean rank."""
    complete = ~(np.isnan(first) | np.isnan(second))
    if not complete.any():
        return SignedRank()
    gaps, tolerance = differences(first[complete], second[complete])
    wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
    p_value, rank_biserial = 1.0, 0.0
    if wins or losses:
        ranks = tied_ranks(abs(gaps[gaps != 0]), tolerance[gaps != 0])
        won, total = ranks[gaps[gaps != 0] > 0].sum(), ranks.sum()
        p_value = min(1.0, 2 * _lower_tail(ranks, min(won, total - won)))
        rank_biserial = float((2 * won - total) / total)
    ties = len(gaps) - wins - losses
    estimate = _hodges_lehmann(gaps, alpha)
    return SignedRank(len(gaps), wins, ties, losses, p_value, rank_biserial, *estimate)


def smallest_p(pairs: int) -> float:
    """The p-value of a method that wins on every one of so many data sets."""
    return min(1.0, 2.0 ** (1 - pairs))


def pairs_needed(alpha: float, tests: int = 1) -> int:
    """The fewest data sets on which the best of `tests` tests can pass Holm's correction."""
    return math.ceil(1 + math.log2(tests / alpha))


def _lower_tail(ranks: Floats, statistic: float) -> float:
    if len(ranks) > EXACT_UP_TO:
        spread = math.sqrt(ranks @ ranks / 4)
        return math.erfc((ranks.sum() / 2 - statistic) / spread / math.sqrt(2)) / 2
    # Mean ranks are whole or half numbers, so twice each is an integer.
    doubled = tuple(np.sort(2 * ranks).astype(int).tolist())
    return float(_null_cdf(doubled)[round(2 * statistic)])


@lru_cache(maxsize=128)
def _null_cdf(ranks: tuple[int, ...]) -> Floats:
    """P(sum of the positive ranks <= s) over all sign flips, for s up to half their total."""
    counts = np.zeros(sum(ranks) // 2 + 1)
    counts[0] = 1
    for rank in ranks:
        counts[rank:] += counts[: max(len(counts) - rank, 0)].copy()
    return counts.cumsum() / 2.0 ** len(ranks)


def _hodges_lehmann(gaps: Floats, alpha: float) -> tuple[float, float, float]:
    """The median of the pairwise means, and the interval of shifts that the test accepts."""
    count = len(gaps)
    means = np.sort(np.add.outer(gaps, gaps)[np.tri(count, dtype=bool)]) / 2
    if count > EXACT_UP_TO:
        spread = math.sqrt(len(means) * (2 * count + 1) / 12)
        depth = round(len(means) / 2 + NormalDist().inv_cdf(alpha / 2) * spread)
    else:
        depth = int((_null_cdf(tuple(range(1, count + 1))) <= alpha / 2).sum())
    low, high = (means[depth - 1], means[-depth]) if depth else (math.nan, math.nan)
    middle = (means[len(means) // 2] + means[(len(means) - 1) // 2]) / 2
    return float(middle), float(low), float(high)
