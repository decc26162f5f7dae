import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import reports
from reports import InputError
from reports.csv_text import read_csv
from reports.text.formatting import fixed
from tests.reports.runs import write_run, write_timing
from tests.reports.views import means, note, ranking, shown


def ladder(methods, datasets, metric="accuracy"):
    """Each method has a lower value than the one before it, on every data set."""
    rows = [
        f"{method},d{d},{metric},{0.9 - 0.05 * m - 0.001 * d * m}\n"
        for m, method in enumerate(methods)
        for d in range(datasets)
    ]
    return "method,dataset,metric,value\n" + "".join(rows)


def test_holm_is_over_all_pairs_unless_the_reference_was_named(report_of):
    named, picked = report_of(ladder("ABCD", 8), reference="a"), report_of(ladder("ABCD", 8))
    assert ranking(named)["rank"].to_dict() == {"A": 1, "B": 2, "C": 3, "D": 4}
    assert ranking(named).loc["B", ["p_value", "p_holm"]].tolist() == [2 / 256, 3 * 2 / 256]
    assert ranking(picked).loc["B", ["p_holm", "reference"]].tolist() == [6 * 2 / 256, "A"]


@pytest.mark.parametrize(
    ("metric", "options", "best"),
    [
        ("accuracy", {}, "A"),
        ("MAE", {}, "C"),
        ("val loss", {}, "C"),
        ("regret", {"lower_is_better": True}, "C"),
        ("loss", {"lower_is_better": False}, "A"),
    ],
)
def test_direction(report_of, metric, options, best):
    report = report_of(ladder("ABC", 6, metric), **options)
    assert ranking(report).index[0] == best
    assert ranking(report).loc["B", "losses"] == 6
    assert ranking(report).loc["B", "ci_high"] < 0
    assert [row[1].emphasis for row in report.score_tables[0].rows] == ["best", "second", ""]


def test_an_assumed_direction_is_flagged(report_of):
    assert "--lower-is-better" in note(report_of(ladder("AB", 2, "regret")), "higher regret")


def test_the_report_says_when_significance_is_out_of_reach(report_of):
    assert "0.0625. It takes at least 6" in note(report_of(ladder("AB", 5)), "Too few")
    assert "7 data sets" in note(report_of(ladder("ABC", 6)), "Too few")
    assert not any("Too few" in text for text in report_of(ladder("AB", 6)).notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "Z"}, "Choose from: 'A', 'B'"),
        ({"metric": "f1"}, "Choose from: accuracy"),
        ({"ties": "max"}, "average or min"),
        ({"gaps": "zero"}, "skip or last"),
        ({"alpha": 5}, "between 0 and 1"),
    ],
)
def test_bad_options_write_nothing(csv_file, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        reports.build(csv_file(ladder("AB", 2)), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@settings(max_examples=4)
@given(st.randoms())
def test_row_order_changes_no_file(tmp_path_factory, random):
    rows = [
        f"{method},d{dataset},{fold},{random.choice([0.1, 0.2, 0.3, 0.7])}\n"
        for method in "ABC"
        for dataset in range(4)
        for fold in range(3)
    ]
    outputs = []
    for order in (rows, random.sample(rows, len(rows))):
        folder = tmp_path_factory.mktemp("order")
        (folder / "scores.csv").write_text("method,dataset,fold,value\n" + "".join(order))
        reports.build(folder / "scores.csv", folder / "out", figures=False)
        outputs.append({path.name: path.read_bytes() for path in (folder / "out").glob("*.*")})
    assert outputs[0] == outputs[1]


def test_seeds_of_a_fold_are_one_observation(report_of, tmp_path):
    run = write_run(tmp_path / "run", ["a", "b"], ["X"], folds=5, seeds=3)
    results = read_csv(run / "results.csv").query("metric == 'accuracy'")
    folds = results.pivot_table("value", "fold", "method")
    board = report_of(run, reference="a").board
    cell = board.grid.cells[board.reference][0]
    assert (cell.mean, cell.std) == pytest.approx((folds["a"].mean(), folds["a"].std()))
    statistic = stats.ttest_rel(folds["a"], folds["b"]).statistic / np.sqrt(1 + 5 / 4)
    (test,) = board.within
    assert test.folds == 5
    assert test.p_values[0, 1] == pytest.approx(2 * stats.t.sf(abs(statistic), 4))


def test_on_one_split_the_spread_is_over_seeds_and_there_is_no_fold_test(report_of):
    report = report_of("method,dataset,seed,value\nA,X,0,.5\nA,X,1,.7\nB,X,0,.4\nB,X,1,.5\n")
    assert shown(report).loc["A", "X"] == "60.0 ± 14.1"
    assert not report.board.within and "± std over seeds" in report.caption


def test_a_lucky_unfinished_cell_cannot_win(report_of):
    report = report_of(
        "method,dataset,fold,value\nA,X,0,.9\nB,X,0,.9\nB,X,1,.5\nC,X,0,.8\nC,X,1,.5"
    )
    assert list(ranking(report).index) == ["B", "C", "A"]
    assert shown(report).loc["A", "X"] == "90.0*"
    assert "A on X (1 of 2)" in note(report, "left out of ranks")


def test_a_half_finished_run_with_a_failed_cell(tmp_path):
    def finished(rows):
        return (rows.method == "a") | ((rows.method == "b") & (rows.dataset == "X"))

    reason = "CUDA ran out of memory"
    failure = {"method": "c", "variant": "", "dataset": "X", "reason": reason}
    failures = [failure | {"fold": fold} for fold in range(5)]
    run = write_run(tmp_path / "run", [*"abc"], [*"XY"], keep=finished, failures=failures, trials=2)
    report = reports.build(run, run / "report")
    assert shown(report).loc["c"].tolist()[:3] == ["failed", "–", "–"]
    assert note(report, reason) == f"Failed: c on X (5 folds): {reason}."
    assert "b on Y and c on Y" in note(report, "Unfinished")
    assert ranking(report)["n_datasets"].to_dict() == {"a": 1, "b": 1, "c": 0}


def test_a_method_that_does_not_apply_has_not_failed(report_of, tmp_path):
    def applies(rows):
        return (rows.method != "b") | (rows.dataset != "Y")

    skipped = {"method": "b", "dataset": "Y", "status": "not_applicable", "reason": "no labels"}
    failures = [skipped | {"fold": fold} for fold in range(5)]
    report = report_of(
        write_run(tmp_path / "run", [*"ab"], [*"XY"], keep=applies, failures=failures)
    )
    assert shown(report).loc["b", "Y"] == "n/a"
    assert note(report, "b on Y") == "Not applicable: b on Y: no labels."


def test_unfinished_repeats_are_flagged(report_of, tmp_path):
    run = write_run(tmp_path / "run", [*"ab"], ["X"], seeds=2, keep=lambda rows: rows.index >= 3)
    assert "a on X" in note(report_of(run), "failed repeats")


def test_an_empty_run(tmp_path):
    run = write_run(tmp_path / "run", ["a", "b"], ["X"], keep=lambda rows: rows.fold < 0)
    (run / "curves.csv").write_text("method,variant,dataset,epoch,train_loss,validation_loss\n")
    report = reports.build(run, run / "report", reference="b")
    assert report.notes == ["There are no scores yet."]
    assert read_csv(run / "report/ranking.csv")["rank"].isna().tolist() == [True, True]
    (run / "run.json").unlink()
    assert reports.build(run, run / "report").leaderboard().empty


def test_a_run_in_which_everything_failed(tmp_path):
    failures = [
        {"method": "a", "dataset": "X", "fold": 0, "status": "failed", "reason": "diverged"}
    ]
    run = write_run(tmp_path / "run", ["a"], ["X"], keep=lambda r: r.fold < 0, failures=failures)
    assert "a on X" in note(reports.build(run, run / "report"), "diverged")


def test_one_method_on_one_data_set(tmp_path):
    report = reports.build(write_run(tmp_path / "run", ["a"], ["X"]), tmp_path / "out")
    assert list(report.leaderboard()) == ["Method", "X", "Rank"]
    assert {path.stem for path in (tmp_path / "out/figures").iterdir()} == {"folds", "confusion"}
    assert "Wilcoxon" not in report.methods


def test_runs_that_are_not_comparable_are_flagged_and_not_paired(report_of, tmp_path):
    first = write_run(tmp_path / "old/run", ["gin"], ["X"])
    same = write_run(tmp_path / "same", ["gcn"], ["X"])
    other = write_run(tmp_path / "new/run", ["gin"], ["X"], trials=9, splits_fingerprint="t")
    report = report_of(first, same, other, reference="gcn")
    assert set(ranking(report).index) == {"gin [old/run + same]", "gin [new/run]", "gcn"}
    assert "X" in note(report, "different splits")
    assert "trials (new/run: 9, old/run: 1)" in note(report, "not joined")
    (test,) = report.board.within
    assert [report.board.grid.entrants[at].label for at in test.rivals] == ["gin [old/run + same]"]
    with pytest.raises(InputError, match="several rows"):
        report_of(first, other, reference="gin")


def test_published_and_own_rows_stay_apart(report_of, tmp_path):
    run = write_run(tmp_path / "run", ["cos-gin"], ["MUTAG"])
    report = report_of(run, "Method,mutag\nCoS-GIN,99.0±1.0\n", reference="cos-gin")
    assert list(shown(report).index) == ["CoS-GIN†", "cos-gin"]
    assert ranking(report).loc["CoS-GIN", "wins"] == 1
    assert "may not be comparable" in note(report, "taken from a publication")


def test_a_runs_names_are_taken_as_they_stand(report_of, tmp_path):
    run = write_run(tmp_path / "run", ["mean", "gin"], ["graphs", "total", "a_b", "a-b"])
    assert len(means(report_of(run))) == 8


def test_results_csv_reads_as_its_run_does(report_of, tmp_path):
    run = write_run(tmp_path / "run", [*"ab"], [*"XY"], seeds=2)
    pd.testing.assert_frame_equal(shown(report_of(run / "results.csv")), shown(report_of(run)))


def test_the_default_metric_is_the_one_selected_on(report_of, tmp_path):
    run = write_run(tmp_path / "run", [*"ab"], ["X"], study={"metric": "auroc"})
    assert [board.title for board in report_of(run).boards] == ["AUROC", "Accuracy", "AUPRC"]
    assert report_of(run, metric="PR-AUC").board.title == "AUPRC"


def test_the_methods_paragraph_states_the_protocol_used(report_of, tmp_path):
    run = write_run(
        tmp_path / "run", [*"abc"], [*"UVWXYZ"], 4, 2, study={"trials": 7, "split_seed": 3}
    )
    text = report_of(run, ties="min", reference="b").methods
    facts = ["4-fold", "split seed 3", "7 configurations", "2 seeds", "the best rank", "with b by"]
    assert [fact for fact in facts if fact not in text] == []


@pytest.mark.parametrize(
    ("content", "message"), [('{"format_version": 3}', "newer"), ("{", "damaged")]
)
def test_an_unreadable_record(report_of, tmp_path, content, message):
    run = write_run(tmp_path / "run", ["a"], ["X"])
    (run / "run.json").write_text(content)
    with pytest.raises(InputError, match=message):
        report_of(run)


def test_a_timing_folder_alone(tmp_path):
    folder = write_timing(tmp_path, [*"abc"], [*"XY"], out_of_memory=[("c", "Y")], eager=["b"])
    report = reports.build([folder], folder)
    assert "Training time per epoch (ms)" in report.caption
    assert list(shown(report).index) == [*"abc"]
    assert shown(report).loc["c", "Y"] == "OOM"
    assert shown(report).loc["b", "X"].endswith("‡")
    assert "recorded steps: a and c. Run eagerly: b." in report.methods
    assert (folder / "figures/costs.pdf").exists()
    assert json.loads((folder / "timing.json").read_text())["settings"]


def test_measured_times_come_beside_those_of_the_sweep(report_of, tmp_path):
    run = write_run(tmp_path / "run", [*"ab"], [*"XY"])
    report = report_of(run, write_timing(tmp_path / "timing", [*"ba"], ["X"]))
    _, whole, training, _ = report.tradeoffs
    fits = read_csv(run / "results.csv").groupby(["method", "dataset"]).median(numeric_only=True)
    parts = fits[["preprocess_seconds", "train_seconds", "inference_seconds"]]
    assert whole.times == pytest.approx(parts.sum(axis=1).groupby("method").sum().to_numpy())
    assert (training.from_sweep, training.datasets) == (False, 1)
    assert training.times == pytest.approx([0.04, 0.02], rel=0.05)
    assert training.scores == pytest.approx([means(report)[method, "X"] for method in "ab"])


def test_a_winner_that_was_not_timed_keeps_its_costs(report_of, tmp_path):
    run = write_run(tmp_path / "run", [*"abc"], ["X"], 20)
    report = report_of(
        run, write_timing(tmp_path / "timing", [*"bc"], ["X"]), "Method,X (Acc)\nz,0.1"
    )
    assert [row[0].text for row in report.cost_table.rows] == [*"abc"]
    assert "No cost is recorded for z." in report.cost_table.caption
    assert [tradeoff.entrants for tradeoff in report.tradeoffs] == [[0, 1, 2]] * 2
    assert "Not measured: a and z." in report.score_tables[-1].caption


def test_halves_round_up():
    assert [fixed(x, 1) for x in (9.25, 100 * 0.8295, -0.01)] == ["9.3", "83.0", "0.0"]
