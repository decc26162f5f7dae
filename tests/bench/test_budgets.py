"""A data set's own trials and epochs."""

import pytest
from pandas.testing import assert_frame_equal

import bench
import reports
from cosgnn.errors import InputError
from search_spaces.study import load_study
from tests.bench.support import TOY_STUDY, assert_same_run, scores, started, toy_sweep

OWN = {"trials": 8, "epochs": 10}
STUDY = TOY_STUDY | {
    "datasets": ["demo-cycles", "demo-motifs"],
    "per_dataset": {"demo-motifs": OWN},
}


def sweep(out, **changes):
    return bench.sweep(STUDY, out=out, serial=True, report=False, **changes)


def test_each_data_set_runs_as_it_would_alone_on_its_budget(tmp_path):
    both = sweep(tmp_path / "both")
    assert set(both.fits.query("dataset == 'demo-motifs'").epochs) == {5, 10}
    for name, budget in (("demo-cycles", {}), ("demo-motifs", OWN)):
        alone = toy_sweep(tmp_path / name, datasets=name, **budget).folder
        for table in ("results.csv", "fits.csv"):
            part = scores(both.folder, table).query(f"dataset == '{name}'")
            assert_frame_equal(part.reset_index(drop=True), scores(alone, table))


@pytest.mark.parametrize("longer", STUDY["datasets"])
def test_the_data_set_with_far_more_epochs_starts_first(tmp_path, log, longer):
    sweep(tmp_path / "run", trials=1, per_dataset={longer: {"epochs": 200}})
    assert started(log)[0]["dataset"] == longer


def test_going_on_keeps_the_budget_and_a_flag_replaces_it(tmp_path, log):
    sweep(tmp_path / "run")
    trained = len(started(log))
    assert bench.sweep(out=tmp_path / "run", serial=True, report=False).complete
    assert len(started(log)) == trained

    raised = bench.sweep(out=tmp_path / "run", trials=16, serial=True, report=False)
    assert set(raised.fits.groupby(["dataset", "fold"]).size()) == {16}
    assert_same_run(raised.folder, sweep(tmp_path / "fresh", trials=16).folder)
    with pytest.raises(InputError, match="for demo-motifs, epochs was 10 and is now 20"):
        sweep(tmp_path / "run", epochs=20)


def test_the_report_states_it_and_warns_of_runs_that_differ(tmp_path):
    own = sweep(tmp_path / "own").folder
    plain = sweep(tmp_path / "plain", per_dataset={}).folder
    report = reports.build([own, plain], tmp_path / "report", figures=False)
    sentence = "On demo-motifs, a search had 8 configurations and 10 epochs."
    assert sentence in report.methods
    assert sentence in report.caption
    assert [note for note in report.notes if "differ in the budget of demo-motifs." in note]


def test_a_bad_or_huge_budget_is_refused(tmp_path):
    with pytest.raises(InputError, match="epochs should be greater than or equal to 1"):
        load_study(STUDY | {"per_dataset": {"demo-motifs": {"epochs": 0}}})
    huge = {"demo-motifs": {"trials": 100_000}}
    with pytest.raises(InputError, match="one run holds up to"):
        sweep(tmp_path, per_dataset=huge, folds=30, space={"x": {"low": 0.0, "high": 1.0}})
