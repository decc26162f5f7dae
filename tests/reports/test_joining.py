"""Runs of one study become one leaderboard, and others stay apart."""

import pandas as pd
import pytest

import reports
from reports.csv_text import read_csv, write_csv
from tests.reports.runs import write_run
from tests.reports.views import means, note, ranking, shown


def test_runs_on_different_data_sets_give_one_row_a_method(report_of, tmp_path):
    runs = [write_run(tmp_path / name, [*"ab"], [name], trials=2) for name in "XY"]
    report = report_of(*runs)
    assert ranking(report)["n_datasets"].to_dict() == {"a": 2, "b": 2}
    assert means(report) == means(report_of(runs[0])) | means(report_of(runs[1]))
    assert len(report.mistakes) == report.histories.progress["dataset"].nunique() == 2
    pd.testing.assert_frame_equal(shown(report), shown(report_of(*runs[::-1])))


def test_a_cell_that_two_runs_have_counts_once_unless_they_disagree(report_of, tmp_path):
    whole = write_run(tmp_path / "whole", [*"ab"], ["X"])
    part = write_run(tmp_path / "part", [*"ab"], ["X"], keep=lambda rows: rows.fold < 2)
    pd.testing.assert_frame_equal(shown(report_of(part, whole)), shown(report_of(whole)))
    write_csv(read_csv(part / "results.csv").assign(value=0.5), part / "results.csv")
    report = report_of(part, whole)
    assert len(shown(report)) == 4 and "a on X" in note(report, "different scores")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"study": {"epochs": 99}}, "epochs (one: 10, two: 99)"),
        ({"study": {"split_seed": 1}}, "split_seed (one: 0, two: 1)"),
        ({"splits_fingerprint": "t"}, "the splits of X"),
    ],
)
def test_runs_of_other_protocols_stay_apart_with_the_reason(report_of, tmp_path, change, reason):
    one = write_run(tmp_path / "one", ["a"], ["X"])
    report = report_of(one, write_run(tmp_path / "two", ["a"], [*"XY"], **change))
    assert set(shown(report).index) == {"a [one]", "a [two]"}
    assert reason in note(report, "not joined")


def test_a_report_holds_no_path_of_its_author(tmp_path):
    home = tmp_path / "Jane Doe"
    reason = f"{home}/net.py line 3, from C:\\Users\\jane\\a.py: 1/2 failed"
    failures = [{"method": "b", "dataset": "X", "fold": 0, "reason": reason}]
    run = write_run(home / "run", [*"ab"], ["X"], keep=lambda r: r.method < "b", failures=failures)
    (table := home / "paper.csv").write_text("Method,X,Time (s)\nGIN,80.1¹,3\n")
    report = reports.build([run, table], tmp_path / "out", metric="accuracy", figures=False)
    assert note(report, "Failed").endswith(": net.py line 3, from a.py: 1/2 failed.")
    assert any(text.startswith("paper.csv") for text in report.notes)
    for file in (tmp_path / "out").iterdir():
        assert tmp_path.name not in file.read_text() and "Jane Doe" not in file.read_text()
