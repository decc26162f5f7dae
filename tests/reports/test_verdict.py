"""Who won, and the tests within a data set that say so."""

import numpy as np
import pytest
from scipy import stats

from experiments.error_rates import CASES, significant
from reports.stats.resampled import paired_bootstrap_test
from tests.reports.runs import write_run
from tests.reports.test_leaderboard import ladder
from tests.reports.views import note, ranking, shown


def folds(datasets="X", **methods):
    rows = [
        f"{method},{dataset},{fold},accuracy,{value}\n"
        for dataset in datasets
        for method, values in methods.items()
        for fold, value in enumerate(values)
    ]
    return "method,dataset,fold,metric,value\n" + "".join(rows)


THREE = {"A": [0.9, 0.8, 0.85, 0.9], "B": [0.8, 0.9, 0.8, 0.85], "C": [0.5, 0.41, 0.46, 0.49]}


def test_on_one_data_set_the_folds_decide(report_of):
    report = report_of(folds(**THREE))
    assert report.verdict.startswith(
        "A has the best accuracy on X (86.3%); it is significantly better than C, and not "
        "significantly different from B (corrected resampled t-test"
    )
    statistic = stats.ttest_rel(THREE["A"], THREE["B"]).statistic / np.sqrt(1 + 4 / 3)
    assert float(shown(report).loc["B", "p"]) == pytest.approx(2 * stats.t.sf(statistic, 3), 1e-3)
    assert "± std over folds" in report.caption and "Wilcoxon" not in report.methods


def test_on_a_few_data_sets_no_column_of_large_p_values_is_printed(report_of):
    report = report_of(folds("XYZ", **THREE))
    assert "within them, it is significantly better than C (on 3 of 3), and" in report.verdict
    assert list(shown(report)) == [*"XYZ", "Rank"] and report.pairs_table is None
    assert [table.title for table in report.test_tables] == ["Within each data set"]


@pytest.mark.parametrize("datasets", [["X"], [*"XY"]])
def test_every_metric_gets_the_tests_within_data_sets(report_of, tmp_path, datasets):
    report = report_of(write_run(tmp_path / "run", [*"ab"], datasets))
    tables = zip(report.score_tables, report.within_tables, strict=True)
    assert [bool(within) or "p (Holm)" in own.header for own, within in tables] == [True] * 3


def test_on_many_data_sets_wilcoxons_test_decides(report_of):
    assert report_of(ladder("ABC", 7)).verdict.startswith(
        "A ranks first in accuracy over 7 data sets; it is significantly better than every other "
        "method (Wilcoxon's"
    )
    assert "the reference, B, is significantly better than C, and significantly worse than A" in (
        report_of(ladder("ABC", 7), reference="B").verdict
    )
    report = report_of(ladder("ABC", 6))
    assert "too few" in report.verdict and list(shown(report))[-1] == "p"


def test_a_method_with_few_cells_cannot_top_the_ranks(report_of):
    report = report_of(ladder("AB", 4) + "C,d0,accuracy,0.99\nC,d1,accuracy,0.99\n")
    assert list(ranking(report).index) == [*"ABC"] and shown(report).loc["C", "Rank"] == "–"
    assert "it takes 3 data sets" in note(report, "No average rank for C (2)")
    report = report_of(ladder("AB", 3) + "C,d0,accuracy,0.99\nC,d1,accuracy,0.99\n")
    assert report.verdict.startswith("C ranks first in accuracy over 3 data sets (it has 2 of")


def test_equal_printed_values_are_marked_alike(report_of):
    report = report_of(folds(A=[0.9] * 2, B=[0.80001] * 2, C=[0.8] * 2, D=[0.7] * 2))
    marks = [row[1].emphasis for row in report.score_tables[0].rows]
    assert marks == ["best", "second", "second", ""]


def test_without_variance_between_test_graphs_the_bootstrap_test_is_welchs():
    seeds = [[0.8, 0.83, 0.86], [0.78, 0.79, 0.75, 0.77]]
    _, p_values = paired_bootstrap_test(seeds, np.zeros((2, 200)), 1000)
    assert p_values[0, 1] == pytest.approx(stats.ttest_ind(*seeds, equal_var=False).pvalue)


@pytest.mark.parametrize("case", ["5 folds, 200 graphs", "one split, 30 test graphs, 3 seeds"])
def test_false_positives_are_rare_and_a_large_lead_is_found(case):
    assert 0.005 < significant(CASES[case], 0, 500)[1] < 0.07
    assert significant(CASES[case], 3, 50)[1] > 0.5
