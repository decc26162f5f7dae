"""Tasks, data sources and the choice of metric, through whole sweeps."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score

import bench
from bench.data.training_data import load_datasets
from bench.run.readers import open_run, read_record
from bench.run.recall import training_data
from cosgnn.data.loading import load_dataset
from search_spaces.study import load_study
from tests.bench.support import ALPHA, assert_same_run, started, toy_sweep

TINY = {"folds": 3, "epochs": 2, "serial": True, "report": False, "max_graphs": 45}
SPACE = {"hidden_channels": 8, "num_layers": 1}
MOTIF = "good-motif-base-covariate-small"


def prepared(dataset, **keys):
    study = load_study(methods="gin", datasets=dataset, folds=3, **keys)
    return next(iter(load_datasets(study, lambda *_: None).values()))


def relabelled(labels, classes, name="own"):
    return replace(load_dataset("demo-cycles"), name=name, labels=labels, classes=classes)


RARE = relabelled((np.arange(150) % 15 == 0).astype(np.int64), ("no", "yes"), "rare")
THREE = relabelled((np.arange(150) + 2) % 3, ("-1", "0", "1"))


def test_each_data_set_is_selected_and_ranked_on_its_own_metric(tmp_path):
    datasets = ["demo-cycles", RARE, "demo-motifs"]
    per_dataset = {"Demo_Motifs": {"metric": "auprc"}}
    result = toy_sweep(tmp_path, datasets=datasets, per_dataset=per_dataset, trials=1, report=True)
    expected = ["demo-cycles (accuracy)", "demo-motifs (auprc)", "rare (auroc)"]
    assert list(result.leaderboard.columns[1:4]) == expected
    assert "AUROC on rare" in result.report.methods
    assert prepared("demo-motifs", per_dataset=per_dataset, metric="auroc").metric == "auprc"
    study = {"methods": "gin", "datasets": "demo-motifs", "per_dataset": per_dataset}
    assert load_study(study, metric="auroc").settings_of("demo-motifs").metric == "auroc"


@pytest.mark.parametrize(("given", "meant"), [(-1, 0), ("+1.0", 2), ("first-graph", 2)])
@pytest.mark.parametrize("validation", ["labelled", "unlabelled"])
def test_training_sees_no_anomaly_and_the_tests_see_all(given, meant, validation):
    data = prepared(THREE, task="anomaly", anomalous_class=given, anomaly_validation=validation)
    anomalous = THREE.labels == meant
    assert data.dataset.labels.tolist() == anomalous.tolist()
    for split in data.splits:
        assert not anomalous[split.train].any()
        assert anomalous[split.validation["validation"]].any() == (validation == "labelled")
    assert sorted(np.concatenate([s.test["test"] for s in data.splits])) == list(range(150))


def test_unlabelled_validation_selects_nothing_and_says_so(tmp_path):
    result = bench.sweep(
        methods="ocgin", datasets=THREE, task="anomaly", anomalous_class=-1, out=tmp_path,
        anomaly_validation="unlabelled", space=SPACE | {"lr": [0.01, 0.1]},
        **TINY | {"epochs": 4, "report": True},
    )  # fmt: skip
    assert len(result.fits) == 3
    assert set(result.results.epoch) == {4}
    assert "anomalous class is -1 in own" in result.report.caption
    assert "no labelled anomalies" in result.report.caption
    test = bench.load_predictions(tmp_path, "ocgin", "own").query("split == 'test'")
    reported = result.results.query("fold == 0 and metric == 'auroc'").value.item()
    assert reported == pytest.approx(roc_auc_score(test.label == "anomalous", test.score))


def test_regression_scores_in_the_labels_units_and_skips_methods_that_cannot(tmp_path):
    result = bench.sweep(
        methods="gin,lagin", datasets="demo-regression", task="regression", space=SPACE,
        out=tmp_path, trials=1, **TINY,
    )  # fmt: skip
    assert result.complete
    assert set(result.failures.method) == {"lagin"}
    test = bench.load_predictions(tmp_path, "gin", "demo-regression").query("split == 'test'")
    reported = result.results.query("fold == 0 and metric == 'mae'").value.item()
    assert reported == pytest.approx(mean_absolute_error(test.iloc[:, 2], test.iloc[:, 3]))


def test_each_validation_set_picks_its_own_winner_for_all_seeds(tmp_path, log):
    keys = {"datasets": MOTIF, "repeats": 3, "pruning": False}
    result = toy_sweep(tmp_path / "run", report=True, **keys)
    with open_run(tmp_path / "run") as run:
        (search,) = run.searches
    best = {
        "id_validation": max(search.searched, key=lambda o: (o.score, -o.loss)),
        "ood_validation": max(search.searched, key=lambda o: o.others["ood_validation"][0]),
    }
    assert best["id_validation"].number != best["ood_validation"].number
    for name, rows in result.results.groupby("selected_on"):
        assert [json.loads(config) for config in set(rows.config)] == [best[name].config]
        assert set(rows.seed) == {0, 1, 2}
    assert len(started(log)) == 12 + 2 * 2

    ood = result.results.query("split == 'ood_test' and metric == 'accuracy'")
    (cells,) = result.report.board.grid.cells
    assert [c.mean for c in cells] == pytest.approx(
        ood.groupby("selected_on").value.mean().tolist()
    )
    assert "Regenerated, not the official split" in result.report.caption

    toy_sweep(tmp_path / "grown", **keys | {"repeats": 1, "trials": 4})
    toy_sweep(tmp_path / "grown", **keys)
    assert_same_run(tmp_path / "grown", tmp_path / "run")


def test_graphs_in_memory_are_swept_and_recalled(tmp_path):
    graphs = [nx.path_graph(3 + n) if n % 2 else nx.cycle_graph(3 + n) for n in range(12)]
    for n, graph in enumerate(graphs):
        graph.graph["kind"] = "path" if n % 2 else "ring"
    toy_sweep(tmp_path, datasets={"shapes": graphs}, label_columns="kind", trials=1)
    record = read_record(tmp_path)
    assert training_data(record, "shapes", source=graphs).dataset.classes == ("path", "ring")
    with pytest.raises(ValueError, match="given in memory"):
        training_data(record, "shapes")
    with pytest.raises(ValueError, match="have changed since the run"):
        training_data(record, "shapes", source=graphs[::-1])


def test_a_table_of_molecules_gets_its_bonds_and_its_run_goes_on_unaided(
    tmp_path, cli, monkeypatch
):
    pytest.importorskip("rdkit")
    monkeypatch.chdir(tmp_path)
    rows = [f"{'C' * n}{'=O' if n % 2 else 'O'},{n % 2}" for n in range(1, 13)]
    (tmp_path / "own.csv").write_text("\n".join(['smiles,"a, b"', "not a molecule,1", *rows]))
    (tmp_path / "space.yaml").write_text("x: [1, 2]")
    flags = ["--label-columns", "a, b", "--space", "space.yaml", "--folds", 3, "--trials", 1]
    ended = cli(
        "sweep", "--methods", ALPHA, "--datasets", "own.csv", *flags, "--serial", "--out", "r"
    )
    assert (ended.code, ended.stdout.count("Skipped 1 of 13")) == (0, 1)
    assert "12" in cli("inspect", "own.csv", "--label-columns", "a, b").stdout
    with_bonds = training_data(read_record(tmp_path / "r"), "own")
    without = prepared("own.csv", label_columns="a, b", edge_features=False)
    assert [d.dataset.graphs.node_labels.shape[1] for d in (with_bonds, without)] == [12, 9]
    monkeypatch.chdir(tmp_path / "r")
    assert len(bench.sweep(out=".", trials=2, serial=True, report=False).fits) == 6


@pytest.mark.parametrize("source", [RARE, MOTIF])
def test_a_sample_keeps_each_graph_in_its_set_and_each_class_in_every_set(source):
    whole, part = prepared(source), prepared(source, max_graphs=30)
    assert 30 <= len(part.dataset.labels) <= 45
    for full, cut in zip(whole.splits, part.splits, strict=True):
        for name, graphs in cut.sets.items():
            assert set(part.dataset.source_rows[graphs]) <= set(full.sets[name])
            assert set(part.dataset.labels[graphs]) == set(whole.dataset.labels[full.sets[name]])


@pytest.mark.parametrize(
    ("dataset", "keys", "message"),
    [
        (THREE, {"task": "anomaly"}, r"--anomalous-class with one of: -1 \(50 graphs\)"),
        (THREE, {"task": "anomaly", "anomalous_class": 7}, "no class '7'"),
        (THREE, {"anomalous_class": 1}, "--task anomaly"),
        (
            relabelled((np.arange(150) < 2).astype(np.int64), ("0", "1")),
            {"task": "anomaly", "anomalous_class": 1},
            "--anomaly-validation unlabelled",
        ),
        ("demo-regression", {}, "demo-regression: .* Use --task regression"),
        (
            "ogbg-molpcba,demo-cycles,good-sst2-length-concept",
            {},
            r"(?s)snap.stanford.edu.*drive.google.com.*--datasets demo-cycles$",
        ),
    ],
)
def test_data_that_does_not_suit_is_refused_with_the_remedy(dataset, keys, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        prepared(dataset, data_dir=tmp_path, **keys)


def test_flags_override_a_small_study():
    study = load_study("table-4", small=True, datasets="tox21,demo-tasks", epochs=7)
    assert (study.folds, study.epochs, study.serial) == (3, 7, True)
    assert [study.settings_of(name).metric for name in study.datasets] == ["auprc", None]


def test_a_timing_study_runs_through_the_timing_code(tmp_path, cli):
    flags = ["--small", "--methods", "gin", "--datasets", "demo-cycles", "--out", tmp_path]
    ended = cli("sweep", "table-5", *flags)
    assert ended.code == 0
    assert "Training time per epoch" in ended.stdout
    assert "Inference time" in ended.stdout
