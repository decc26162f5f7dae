from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from reports.analysis.costs import pareto_front
from reports.stats.importance import importances
from reports.stats.multiple import friedman, holm, indistinct_groups
from reports.stats.resampled import corrected_t_test
from reports.stats.ties import rank_columns
from reports.stats.wilcoxon import pairs_needed, signed_rank, smallest_p


def thousandths(rows, columns):
    """Scores from a few close values, so that ties and zero differences abound."""
    shape = st.tuples(st.integers(*rows), st.integers(*columns))
    return arrays(int, shape, elements=st.integers(700, 708), fill=st.nothing())


def p_by_enumeration(gaps):
    gaps = gaps[gaps != 0]
    ranks = stats.rankdata(abs(gaps))
    sums = np.array(list(product([-1, 1], repeat=len(gaps)))) @ ranks
    return np.mean(abs(sums) >= abs(np.sign(gaps) @ ranks))


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@given(thousandths((2, 2), (1, 15)))
def test_wilcoxon_is_exact_under_ties_and_noise(precision, counts):
    gaps = counts[0] - counts[1]
    test = signed_rank(*(counts / 1000).astype(precision).astype(float))
    assert test.p_value == pytest.approx(p_by_enumeration(gaps))
    assert (test.wins, test.ties, test.losses) == (sum(gaps > 0), sum(gaps == 0), sum(gaps < 0))


@pytest.mark.parametrize(("pairs", "method"), [(8, "exact"), (50, "exact"), (250, "asymptotic")])
def test_wilcoxon_equals_scipy(pairs, method):
    first, second = np.random.default_rng(pairs).normal([[0.2], [0]], size=(2, pairs))
    expected = stats.wilcoxon(first, second, method=method)
    test = signed_rank(first, second)
    assert test.p_value == pytest.approx(expected.pvalue)
    assert abs(test.rank_biserial) == pytest.approx(
        1 - 4 * expected.statistic / pairs / (pairs + 1)
    )


@pytest.mark.parametrize("pairs", [14, 30, 200])
def test_equal_wins_have_the_sign_test_p_value(pairs):
    assert signed_rank(np.full(pairs, 0.8), np.full(pairs, 0.7)).p_value == smallest_p(pairs)
    assert smallest_p(pairs) == pytest.approx(stats.binomtest(pairs, pairs).pvalue)


@given(thousandths((2, 2), (6, 20)), st.randoms())
def test_order_changes_nothing_and_swapping_reverses(counts, random):
    scores = counts / 1000
    order = random.sample(range(scores.shape[1]), scores.shape[1])
    assert signed_rank(*scores[:, order]) == signed_rank(*scores)
    assert signed_rank(*scores[::-1]) == signed_rank(*scores).reversed()


def test_identical_methods_and_missing_pairs():
    test = signed_rank(np.array([0.1 + 0.2, 0.5, np.nan, 0.9]), np.array([0.3, 0.5, 0.4, np.nan]))
    assert (test.p_value, test.n_pairs, test.ties, test.difference) == (1, 2, 2, 0)
    assert np.isnan(signed_rank(np.array([np.nan]), np.array([0.5])).p_value)


@pytest.mark.parametrize(("pairs", "method"), [(6, "exact"), (25, "exact"), (250, "asymptotic")])
def test_the_interval_holds_the_shifts_that_the_test_accepts(pairs, method):
    gaps = np.random.default_rng(pairs).normal(0.3, size=pairs)
    test = signed_rank(gaps, np.zeros(pairs))

    def accepts(shift):
        return stats.wilcoxon(gaps - shift, method=method).pvalue > 0.05

    step = 1e-9 if method == "exact" else 1e-3
    assert [accepts(test.ci_low + side * step) for side in (-1, 1)] == [False, True]
    assert [accepts(test.ci_high + side * step) for side in (-1, 1)] == [True, False]
    assert test.difference == np.median([*gaps, *(sum(two) / 2 for two in combinations(gaps, 2))])


def test_five_pairs_give_no_interval():
    assert np.isnan(signed_rank(np.arange(1.0, 6), np.zeros(5)).ci_low)


@given(st.sampled_from([0.01, 0.05, 0.125]), st.integers(1, 500))
def test_pairs_needed_is_the_fewest_that_can_pass(alpha, tests):
    pairs = pairs_needed(alpha, tests)
    assert smallest_p(pairs) * tests <= alpha < smallest_p(pairs - 1) * tests


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12), st.floats(0.001, 0.9))
def test_holm_rejects_what_the_step_down_procedure_rejects(p_values, alpha):
    rejected = set()
    for step, index in enumerate(np.argsort(p_values)):
        if p_values[index] * (len(p_values) - step) > alpha:
            break
        rejected.add(index)
    corrected = holm(np.array([*p_values, np.nan]))
    assert set(np.flatnonzero(corrected <= alpha)) == rejected


@pytest.mark.parametrize("ties", ["average", "min"])
@given(thousandths((2, 8), (1, 5)))
def test_ranks_equal_scipy_despite_noise(ties, counts):
    noisy = counts / 1000 + np.random.default_rng(0).normal(0, 1e-12, counts.shape)
    assert np.array_equal(rank_columns(noisy, ties), stats.rankdata(-counts, ties, axis=0))


def test_gaps_are_skipped_or_last():
    scores = np.array([[0.5, 0.9], [0.7, np.nan], [np.nan, np.nan]])
    np.testing.assert_equal(rank_columns(scores), [[2, np.nan], [1, np.nan], [np.nan, np.nan]])
    np.testing.assert_equal(rank_columns(scores, gaps="last"), [[2, 1], [1, 2.5], [3, 2.5]])


@given(thousandths((3, 7), (2, 10)))
def test_friedman_equals_scipy_on_the_complete_data_sets(counts):
    assume(np.ptp(counts, axis=0).any())
    incomplete = np.append(np.nan, counts[1:, 0])
    test = friedman(np.column_stack([counts, incomplete]) / 1000)
    assert (test.statistic, test.p_value) == pytest.approx(tuple(stats.friedmanchisquare(*counts)))
    assert test.datasets == counts.shape[1]


def test_friedman_of_identical_methods():
    assert friedman(np.ones((3, 4))).p_value == 1


def test_the_corrected_t_test_is_the_paired_one_with_a_wider_variance():
    scores = np.random.default_rng(0).normal([[0.8], [0.78]], 0.02, (2, 10))
    statistic = stats.ttest_rel(*scores).statistic * np.sqrt((1 / 10) / (1 / 10 + 1 / 9))
    gaps, p_values = corrected_t_test(scores, folds=10)
    assert p_values[0, 1] == p_values[1, 0] == pytest.approx(2 * stats.t.sf(abs(statistic), 9))
    assert gaps[0, 1] == pytest.approx(scores[0].mean() - scores[1].mean())


def test_a_constant_difference_is_not_certainty():
    _, p_values = corrected_t_test(np.array([[14, 15, 16], [15, 16, 17], [14, 15, 16]]) / 18, 3)
    assert (p_values[0, 1], p_values[0, 2]) == (0.25, 1)


@given(st.lists(st.integers(1, 6), min_size=2, max_size=9), st.randoms())
def test_groups_are_the_widest_stretches_without_a_difference(ranks, random):
    ranks = np.array(ranks, dtype=float)
    differs = np.zeros((len(ranks), len(ranks)), bool)
    for a, b in combinations(range(len(ranks)), 2):
        differs[a, b] = differs[b, a] = random.random() < 0.25
    stretches = {
        frozenset(np.flatnonzero((low <= ranks) & (ranks <= high)))
        for low, high in product(ranks, repeat=2)
    }
    valid = [s for s in stretches if len(s) > 1 and not any(differs[p] for p in combinations(s, 2))]
    widest = {stretch for stretch in valid if not any(stretch < other for other in valid)}
    assert set(map(frozenset, indistinct_groups(ranks, differs))) == widest


@given(thousandths((2, 2), (1, 10)))
def test_the_pareto_front_by_its_definition(counts):
    points = list(zip(*counts, strict=True))
    beaten = [any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in points) for p in points]
    assert list(~pareto_front(*counts)) == beaten


def test_importance_credits_the_cause_and_not_its_companion():
    rng = np.random.default_rng(0)
    rate = rng.uniform(size=600)
    settings = pd.DataFrame(
        {
            "rate": rate,
            "companion": rate + rng.normal(0, 0.2, 600) > 0.5,
            "idle": rng.choice(["a", "b", "c"], 600),
            "fixed": 1,
        }
    )
    searches = pd.Series(np.arange(600) // 30)
    scores = searches * 10 - abs(rate - 0.3) + rng.normal(0, 0.05, 600)
    shares = importances(settings, scores, searches)
    assert shares.keys() == {"rate", "companion", "idle"}
    assert shares["rate"] > 0.3
    assert max(shares["companion"], shares["idle"]) < 0.02
