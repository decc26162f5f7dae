"""What a sweep takes from a user's data by default, says of it, and refuses."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

import bench
from bench.data.training_data import load_datasets
from cosgnn.data.loading import load_dataset
from cosgnn.errors import InputError
from search_spaces.study import load_study
from tests.bench.support import ALPHA, toy_sweep, write_tu
from tests.molecules import AMINES, respelt, table

pytest.importorskip("rdkit")

QUICK = ["--methods", ALPHA, "--folds", 3, "--trials", 1, "--epochs", 1, "--serial"]


def prepared(datasets, **keys):
    study = load_study(methods=["gin"], datasets=datasets, folds=3, **keys)
    return list(load_datasets(study, lambda *_: None).values())


def with_share(positives, name="mine"):
    dataset = load_dataset("demo-cycles").select(slice(100))
    return {name: type(dataset)(**vars(dataset) | {"labels": np.arange(100) // (100 - positives)})}


@pytest.mark.parametrize(
    ("datasets", "task", "metric"),
    [
        ({"mine": table([0, 1] * 6)}, None, "auroc"),
        ({"mine": table([0, 1, 2] * 4)}, None, "accuracy"),
        (with_share(20), None, "accuracy"),
        (with_share(19), None, "auroc"),
        (with_share(15, "COX2"), None, "accuracy"),
        (with_share(8, "MCF-7"), None, "auroc"),
        (with_share(8, "ogbg-molpcba"), None, "auprc"),
        ({"mine": table(np.arange(12) / 7)}, "regression", "mae"),
        ({"ogbg_molesol": table(np.arange(12) / 7)}, "regression", "rmse"),
    ],
)
def test_the_metric_suits_the_data(datasets, task, metric):
    assert prepared(datasets, task=task)[0].metric == metric


def test_a_sweep_says_and_records_what_it_took(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["inactive"] * 9 + ["active"] * 3 + ["n.d."]
    frame = table(words, activity=range(13), Split="train").rename(columns={"label": "Target"})
    frame.to_csv("assay.csv", index=False)
    folder = write_tu(tmp_path, "bare", load_dataset("demo-communities").select(slice(12)))
    (folder / "bare_node_labels.txt").unlink()
    with (folder / "bare_A.txt").open("a") as file:
        file.write("1, 1\n")
    ended = cli(
        "sweep", *QUICK, "--datasets", "assay.csv,./bare", "--metric", "auprc", "--out", "r"
    )
    before, _, after = ended.stdout.partition("AUPRC (%)")
    record = json.loads((tmp_path / "r" / "run.json").read_text())
    recorded = " ".join(
        " ".join([*about["reading"].values(), *about["notes"]])
        for about in record["datasets"].values()
    )
    for told in (
        "labels from 'Target'; SMILES from 'smiles'; not used: 'activity', 'Split'",
        "2 (inactive: 9; active: 3), of which active is positive",
        "The column 'Split' is not used",
        "line 14: no label ('n.d.')",
        "the nodes' degrees",
        "1 self-loop",
        "3 folds, stratified",
    ):
        assert told in before
        assert told in recorded
    assert "the positive class is active for assay" in after
    assert "nodes of bare have no features" in (tmp_path / "r/report/methods.txt").read_text()


@pytest.mark.parametrize("labels", [np.arange(30) * 7, np.arange(120) % 12 * 5, AMINES[:30]])
def test_labels_that_are_no_classes_are_refused_unless_the_task_is_named(labels):
    with pytest.raises(InputError, match=r"look like .*--task classification"):
        prepared({"mine": table(labels)})
    assert len(prepared({"mine": table(labels)}, task="classification")[0].dataset.classes) > 10


def test_many_numbered_classes_are_classes():
    assert len(prepared({"mine": table(np.arange(120) % 20)})[0].dataset.classes) == 20


def test_an_option_must_have_an_effect_on_some_data_set(tmp_path):
    table([0, 1] * 6, hit=[1, 0] * 6).to_csv(path := tmp_path / "assay.csv", index=False)
    assay, demo = prepared([str(path), "demo-cycles"], label_columns="hit")
    assert assay.dataset.labels[0] == 1
    assert "label_columns has no effect" in demo.dataset.notes[0]
    for option in ({"label_columns": "hit"}, {"edge_features": True}, {"node_attributes": "x"}):
        with pytest.raises(InputError, match="has no effect on demo-cycles"):
            prepared(["demo-cycles"], **option)
    toy_sweep(tmp_path / "run", datasets=[str(path)], label_columns="hit", trials=1)
    assert bench.sweep(out=tmp_path / "run", datasets=["demo-cycles"], serial=True).complete


def test_inspect_takes_the_task_as_a_sweep_does(cli, tmp_path):
    table(np.arange(12) / 7).to_csv(path := tmp_path / "values.csv", index=False)
    assert cli("inspect", path, "--task", "regression") == cli("inspect", path, "--regression")
    assert "Values" in cli("inspect", path, "--task", "regression").stdout


def test_the_report_gives_the_share_of_copies_and_the_score_without_them(tmp_path):
    labels = np.random.default_rng(0).integers(2, size=80)
    frame = table(
        [*labels, *labels[:15]],
        [*AMINES[:80], *(f"{smiles}.Cl" for smiles in respelt(AMINES[:15], 0))],
        split=["train"] * 60 + ["test"] * 35,
    )
    result = bench.sweep(
        methods=["wl-oa"], datasets={"own": frame}, split_column="split", metric="accuracy",
        trials=1, repeats=1, serial=True, out=tmp_path,
    )  # fmt: skip
    test = bench.load_predictions(tmp_path, "wl-oa", "own").query("split == 'test'")
    new = test[test.graph < 80]
    expected = accuracy_score(new.label == "1", new["p(1)"] > 0.5)
    row = pd.read_csv(tmp_path / "copies.csv").query("metric == 'accuracy'").iloc[0]
    assert (row.test_graphs, row.copies, row.value_without_copies) == (35, 15, expected)
    shown = [list(map(str, entries)) for entries in result.report.copies_table.rows]
    assert shown == [["Test graphs with a copy", "42.9%"], ["wl-oa", f"{100 * expected:.1f}"]]
    assert any("42.9% in own" in note for note in result.report.notes)
    for name in ("index.html", "report.md", "tables.tex"):
        assert "Test graphs with a copy" in (tmp_path / "report" / name).read_text()
