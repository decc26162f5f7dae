"""Exit code 0 means that every score asked for is there, and failed fits always show."""

import json
import math
import sys
from dataclasses import replace

import numpy as np
import pytest

import bench
import reports
from bench.errors import SweepError
from bench.measures.timing.cell import Timings
from bench.methods import Method
from cosgnn.data.loading import load_dataset
from cosgnn.errors import InputError
from cosgnn.training.spec import FitResult
from tests.bench.support import ALPHA, BETA, TOYS, toy_sweep, write_one_fold, write_study, write_tu
from tests.bench.toys import ToyTrainer, picky


class OddTrainer(ToyTrainer):
    def train(self, fit):
        result, kind = super().train(fit), fit.config["kind"]
        if kind == "lossless":
            selections = {k: replace(v, loss=math.nan) for k, v in result.selections.items()}
            return replace(result, selections=selections)
        if kind == "stuck":
            return FitResult(key=fit.key, status="timed_out", reason="No progress in 9 s")
        if kind == "wordy":
            return FitResult(key=fit.key, status="failed", reason=fit.key + "!" * 5000)
        return result


odd = Method(name="odd", trainer=f"{__name__}:OddTrainer")
fussy = replace(picky, name="fussy")
ODD = f"{__name__}:odd"


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("reports.figures.gallery.draw_figures", lambda _: [])


def test_failed_fits_show_although_every_fold_has_a_score(tmp_path):
    space = {"x": [1, 2, 3], "methods": {"beta": {"fault": ["none", "raise"]}}}
    result = toy_sweep(tmp_path, methods=[ALPHA, BETA], space=space, report=True)
    assert result.complete and result.failures.empty
    (entry,) = json.loads((tmp_path / "run.json").read_text())["failed_fits"]
    assert [entry] == result.failed_fits
    expected = {"method": "beta", "counts": {"failed": 9}, "tried": 18, "short": 9}
    assert expected.items() <= entry.items()
    cells = result.report.leaderboard().set_index("Method")["demo-cycles"]
    assert (cells["alpha"].endswith("§"), cells["beta"].endswith("§")) == (False, True)
    assert "the search was short of them" in result.report.caption
    assert "9 of 18 fits gave no score (9 × failed: ZeroDivisionError" in " ".join(
        result.report.notes
    )
    assert r"\textsuperscript{\S{}}" in (tmp_path / "report/leaderboard.tex").read_text()


def test_the_summary_stays_small_and_counts_every_fit(tmp_path):
    space = {"kind": ["stuck", "wordy"], "x": list(range(12))}
    result = toy_sweep(tmp_path, methods=[ODD], space=space, trials=24, sampler="grid", report=True)
    (entry,) = result.failed_fits
    assert entry["counts"] == {"timed_out": 36, "failed": 36}
    assert len(json.dumps(entry)) < 3000
    notes = " ".join(result.report.notes)
    assert "33 for other reasons" in notes
    assert "21 more fits timed out" in notes


def test_a_fit_that_timed_out_is_named_everywhere(tmp_path, cli):
    space, run = {"kind": ["fine", "stuck"]}, tmp_path / "run"
    study = write_study(tmp_path / "study.yaml", methods=[ODD], space=space, serial=True)
    named = 'Timed out: odd on demo-cycles with {"kind": "stuck"}, in fold 0 and 2 more: No prog'
    assert cli("sweep", study, "--out", run).stdout.count(named) == 1
    assert named in cli("status", run).stdout
    assert named in " ".join(reports.build(run, tmp_path / "report").notes)
    (reason,) = json.loads((run / "run.json").read_text())["failed_fits"][0]["reasons"]
    assert (reason["status"], reason["config"]) == ("timed_out", {"kind": "stuck"})


def test_a_further_seed_that_failed_is_a_missing_score(tmp_path, cli):
    result = toy_sweep(tmp_path, space={"fault": "unlucky"}, repeats=2)
    assert result.problems == ["alpha on demo-cycles lacks 3 of its further seeds: the loss is NaN"]
    assert {"further_seeds": 3, "short": 0}.items() <= result.failed_fits[0].items()
    assert "ended with failures" in cli("status", tmp_path).stdout


def test_auto_without_members_or_behind_the_budget_is_a_missing_score(tmp_path):
    result = toy_sweep(tmp_path / "empty", methods=[ODD, "auto"], space={"kind": "lossless"})
    (problem,) = result.problems
    assert "auto on demo-cycles has no members in 3 of 3 folds" in problem
    toy_sweep(tmp_path / "behind", trials=1)
    (problem,) = toy_sweep(tmp_path / "behind", methods=[BETA, "auto"], trials=2).problems
    assert "waits for the run's other methods" in problem


def test_a_metric_that_no_fold_defines_is_a_missing_score(tmp_path):
    dataset = load_dataset("demo-cycles")
    file = write_one_fold(tmp_path, "X") / "X_splits.json"
    labels = np.array(dataset.labels)
    labels[json.loads(file.read_text())[0]["test"]] = 0
    study = {
        "datasets": [write_tu(tmp_path, "X", dataset, labels)],
        "splits": tmp_path,
        "trials": 1,
    }
    assert toy_sweep(tmp_path / "accuracy", metric="accuracy", **study).complete
    (problem,) = toy_sweep(tmp_path / "auroc", metric="auroc", **study).problems
    assert "auroc is undefined on the test graphs of X in every fold" in problem


@pytest.mark.parametrize(
    ("method", "measure"),
    [(f"{TOYS}:picky", "scores"), (f"{TOYS}:picky", "timing"), ("rgin", "expressiveness")],
)
def test_a_study_in_which_nothing_can_run_is_refused(tmp_path, cli, method, measure):
    study = ["--methods", method, "--datasets", "demo-motifs", "--measure", measure, "--serial"]
    ended = cli("sweep", *study, "--out", tmp_path / "run")
    assert (ended.code, "No method of this study applies" in ended.stderr) == (2, True)
    assert not (tmp_path / "run").exists()


def test_a_data_set_for_none_of_several_methods_is_refused_unless_the_run_has_it(tmp_path, log):
    study = {"datasets": "demo-cycles,demo-motifs", "trials": 1}
    methods = [f"{TOYS}:picky", f"{__name__}:fussy"]
    with pytest.raises(InputError, match=r"applies to demo-motifs \(picky: it takes two classes"):
        toy_sweep(tmp_path / "run", methods=methods, **study)
    assert not log.exists()
    toy_sweep(tmp_path / "run", **study)
    assert toy_sweep(tmp_path / "run", methods=methods, **study).complete


@pytest.mark.parametrize("command", [["timing"], ["sweep", "--measure", "timing"]])
def test_a_timing_that_measured_nothing_has_failed(tmp_path, cli, monkeypatch, command):
    monkeypatch.setattr(
        "bench.measures.timing.run.time_cell", lambda _: Timings(status="OOM", reason="Big")
    )
    study = ["--methods", ALPHA, "--datasets", "demo-cycles", "--out", tmp_path]
    assert cli(*command, *study).code == 1


def test_code_that_exits_with_0_ends_no_study_as_a_success(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.measures.expressiveness._points", lambda *_: sys.exit(0))
    with pytest.raises(SweepError, match=r"called sys\.exit"):
        bench.sweep(methods="gin", datasets="demo-cycles", measure="expressiveness", out=tmp_path)


def test_a_report_that_cannot_be_written_is_an_error(tmp_path):
    toy_sweep(tmp_path, trials=1)
    (tmp_path / "report").write_text("mine")
    with pytest.raises(SweepError, match="but not the report"):
        toy_sweep(tmp_path, trials=1, report=True)
