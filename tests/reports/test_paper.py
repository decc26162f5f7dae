"""The CoS-GNN paper's tables, against statistics recomputed from them with SciPy."""

import pandas as pd
import pytest

import reports
from tests.reports.views import ranking, shown


def recomputed(paper, table):
    return (
        pd.read_csv(paper / "recomputed_stats.csv").query(f"table == {table}").set_index("method")
    )


@pytest.mark.parametrize(
    ("table", "reference"),
    [(2, "CoS-GIN"), (7, "CoS-GCN-MVPool"), (10, "CoS-GCN"), (11, "CoS-GCN"), (12, "CoS-GCN")],
)
def test_p_values(paper, tmp_path, table, reference):
    reports.build(paper / f"table{table:02}.csv", tmp_path, reference=reference, figures=False)
    expected = recomputed(paper, table).dropna(subset="p_value")
    found = pd.read_csv(tmp_path / "ranking.csv").set_index("method").loc[expected.index]
    assert list(found["p_value"]) == pytest.approx(list(expected["p_value"]), abs=6e-7)
    assert list(found["n_pairs"]) == list(expected["n_pairs"])


@pytest.mark.parametrize("table", [2, 3, 10, 11, 12])
@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("rank_average", {}),
        ("rank_min", {"ties": "min"}),
        ("rank_min_missing_last", {"ties": "min", "gaps": "last"}),
    ],
)
def test_ranks(paper, report_of, table, column, options):
    found = ranking(report_of(paper / f"table{table:02}.csv", **options))["rank"]
    assert found.to_dict() == pytest.approx(recomputed(paper, table)[column].to_dict(), abs=6e-5)


@pytest.mark.parametrize("table", range(2, 13))
def test_every_printed_cell_is_in_the_report(paper, tmp_path, table):
    source = paper / f"table{table:02}.csv"
    reports.build(source, tmp_path, figures=False)
    printed, cells = (
        sorted(
            pd.read_csv(path).dropna(subset="mean")[["method", "metric", "mean"]].values.tolist()
        )
        for path in (source, tmp_path / "cells.csv")
    )
    assert cells == printed


@pytest.mark.parametrize(("table", "columns"), [(4, 2), (9, 20)])
def test_data_sets_with_metrics_of_their_own_share_a_leaderboard(paper, report_of, table, columns):
    (board,) = report_of(paper / f"table{table:02}.csv").boards
    assert list(board.ranked_on) == [columns] * 4


def test_published_times_are_lower_is_better_and_meet_their_scores(paper, report_of):
    assert shown(report_of(paper / "table05.csv")).index[0] == "Dummy"
    tradeoffs = report_of(paper / "table02.csv", paper / "table05.csv").tradeoffs
    assert [len(tradeoff.entrants) for tradeoff in tradeoffs] == [8, 8]
