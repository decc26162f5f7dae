"""Stored runs and models keep their classes, splits, metric and space when the defaults change."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bench
from bench.run.readers import read_record
from bench.run.tables.current import current_tables
from bench.tasks import Classification, MultiLabel
from cosgnn.errors import InputError
from search_spaces import documents

STORED = Path(__file__).with_name("data_version_1")
"""Made by the first release, from salts and chiral molecules. Never rewrite it."""
QUIET = {"serial": True, "report": False, "device": "cpu"}


@pytest.fixture
def assay():
    pytest.importorskip("rdkit")
    return pd.read_csv(STORED / "assay.csv")


def test_a_run_goes_on_by_its_own_rules_and_a_new_data_set_gets_todays(assay, tmp_path):
    shutil.copy(STORED / "ledger.sqlite", tmp_path)
    was = read_record(tmp_path).stored()["datasets"]["assay"]
    result = bench.sweep(out=tmp_path, datasets={"assay": assay, "new": assay}, trials=2, **QUIET)
    assert result.complete and len(result.fits) == 12
    assert any("keeps the classes, splits and metric of assay" in note for note in result.notes)
    now = read_record(tmp_path).stored()["datasets"]
    for key in ("classes", "metric", "splits_fingerprint", "fingerprint"):
        assert was[key] == now["assay"][key] != now["new"][key]
    copies = pd.read_csv(tmp_path / "copies.csv").groupby("dataset").copies.sum()
    assert copies["assay"] > 0 == copies["new"]

    for change in ({"positive_class": "active"}, {"metric": "auroc"}):
        with pytest.raises(InputError, match="do not mix"):
            bench.sweep(out=tmp_path, datasets={"assay": assay}, **change, **QUIET)
    with pytest.raises(InputError, match="labels of assay have changed"):
        bench.sweep(out=tmp_path, datasets={"assay": assay.replace("active", "hit")}, **QUIET)


def test_a_model_reads_molecules_as_it_was_trained_to(assay, tmp_path):
    expected = pd.read_csv(STORED / "predictions.csv")
    shutil.copy(STORED / "ledger.sqlite", tmp_path)
    bench.export_model(tmp_path, out=tmp_path / "again", data=assay, fold=0)
    for folder in (STORED / "model", tmp_path / "again"):
        found = bench.load_model(folder).predict(assay)[list(expected)]
        assert_frame_equal(found, expected, check_dtype=False, atol=1e-5, rtol=0)


@pytest.mark.parametrize("own", [None, {"hidden_channels": 4}])
def test_a_run_keeps_its_space_when_the_shipped_one_changes(own, tmp_path, monkeypatch):
    package = shutil.copytree(Path(documents.__file__).parent, tmp_path / "package")
    monkeypatch.setattr(documents, "__file__", str(package / "documents.py"))
    space = own and {"base": "default"} | own
    study = {"methods": ["gcn"], "datasets": ["demo-cycles"], "folds": 3, "epochs": 1} | QUIET
    bench.sweep(out=tmp_path / "run", trials=1, space=space, **study)
    was = read_record(tmp_path / "run").stored()["methods"]["gcn"]["space"]

    default = package / "spaces" / "default.yaml"
    default.write_text(default.read_text().replace("patience: 50", "patience: 9\nclip: 1"))
    result = bench.sweep(out=tmp_path / "run", trials=2, space=space, **study)
    assert len(result.fits) == 6
    assert read_record(tmp_path / "run").stored()["methods"]["gcn"]["space"] == was
    assert any("keeps its own for gcn" in note for note in result.notes)
    for other in ("wide", {"base": "default", "lr": 0.5}, *(["default"] if own else [])):
        with pytest.raises(InputError, match="in the space of gcn"):
            bench.sweep(out=tmp_path / "run", space=other, **study)


def test_the_report_of_a_stored_run_gains_the_later_metrics(tmp_path, monkeypatch):
    study = {"methods": ["majority"], "datasets": ["demo-cycles"], "folds": 3} | QUIET
    with monkeypatch.context() as earlier:
        earlier.setattr(Classification, "metrics", Classification.metrics[:3])
        earlier.setattr(MultiLabel, "metrics", Classification.metrics)
        was = bench.sweep(out=tmp_path / "run", **study).results
    (fresh,) = current_tables([tmp_path / "run"], tmp_path / "scratch")
    now = pd.read_csv(fresh / "results.csv")
    assert set(now.metric) - set(was.metric) == {"f1", "balanced_accuracy", "mcc"}
    assert json.loads((fresh / "run.json").read_text())["state"] == "complete"
    assert set(bench.load_run(tmp_path / "run").results.metric) == set(now.metric)
    bench.sweep(out=tmp_path / "run", **study)
    assert list(current_tables([tmp_path / "run"], tmp_path)) == [tmp_path / "run"]
