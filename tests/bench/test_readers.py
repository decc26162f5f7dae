import shutil
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState
from optuna.visualization.matplotlib import plot_intermediate_values
from pandas.testing import assert_frame_equal

import bench
from bench.run.tables.current import current_tables
from bench.study.plan import make_plan
from cosgnn.errors import InputError
from search_spaces.documents import shipped
from search_spaces.study import load_study
from tests.bench.support import ROOT, first_metrics, scores, toy_sweep

FORMAT_1 = Path(__file__).with_name("format_1")
"""A stored run. Never rewrite it: a new format adds a folder beside it."""


def test_a_run_of_format_1_opens_whole_from_its_ledger_alone(tmp_path, cli):
    run = tmp_path / "run"
    run.mkdir()
    shutil.copy(FORMAT_1 / "ledger.sqlite", run)
    (tables,) = current_tables([run], tmp_path / "scratch")
    assert_frame_equal(first_metrics(tables), scores(FORMAT_1))
    assert "9/9 fits, 3/3 searches: complete" in cli("status", run).stdout
    assert len(bench.load_search(run, "gin", "demo-cycles", 2).trials) == 2
    assert len(bench.load_predictions(run, "gin", "demo-cycles", 2)) == 100


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_a_search_loads_as_an_optuna_study(tmp_path):
    space = {"x": list(range(8)), "y": {"low": 0.0, "high": 9.0}, "fault": ["none", "raise"]}
    fits = toy_sweep(tmp_path, space=space, trials=24).fits.query("fold == 1")
    study = bench.load_search(tmp_path, "alpha", "demo-cycles", fold=1)
    assert isinstance(study, optuna.Study)
    states = {"done": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
    assert set(fits.status) == set(states)
    assert [trial.state for trial in study.trials] == [states[status] for status in fits.status]
    assert study.best_value == fits.score.max()
    assert set(study.best_params) == set(space)
    assert len(plot_intermediate_values(study).lines) == sum(fits.status != "failed")

    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        bench.load_search(tmp_path, "alhpa", "demo-cycles")
    with pytest.raises(InputError, match="folds 0 to 2"):
        bench.load_search(tmp_path, "alpha", "demo-cycles", 3)


@pytest.mark.parametrize("source", [*shipped("studies"), "examples/study.yaml"])
def test_the_shipped_and_example_studies_are_sound(source, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert make_plan(load_study(source)).methods
    assert make_plan(load_study(source, small=True)).trials == 1
