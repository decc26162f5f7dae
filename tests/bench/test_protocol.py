"""The promises about results, with real networks."""

from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn import metrics

import bench
from bench.methods import METHODS, Method
from bench.methods.neural import divide
from bench.methods.shipped import backbones
from cosgnn.data.loading import load_dataset
from cosgnn.data.splits.published import find_published_splits
from cosgnn.training.model.building import check_network
from cosgnn.training.spec import TrainConfig
from search_spaces.documents import shipped
from search_spaces.space import load_spaces
from tests.bench.support import assert_same_run, scores, write_one_fold, write_study, write_tu

SHIPPED = [load_spaces(name) for name in shipped("spaces")]
# The opening round, then three of TPE.
STUDY = {
    "methods": ["cos-gin"],
    "datasets": ["demo-cycles"],
    "folds": 3,
    "trials": 16,
    "epochs": 20,
    "space": {
        "lr": {"low": 1e-4, "high": 3e-2, "log": True},
        "readout": ["mean", "max"],
        "hidden_channels": 16,
        "num_layers": 2,
        "batch_size": 32,
    },
}


def sweep(out, **changes):
    return bench.sweep(STUDY, out=out, serial=True, device="cpu", report=False, **changes)


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    result = sweep(tmp_path_factory.mktemp("serial"))
    assert "pruned" in set(result.fits.status)
    return result


@pytest.mark.ray
def test_ray_equals_serial_even_beside_the_users_own_bench_and_reports(tmp_path, spawn, serial):
    (tmp_path / "reports").mkdir()
    for name in ("bench.py", "reports/__init__.py", "cosgnn.py", "search_spaces.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module was imported')")
    write_study(tmp_path / "study.yaml", **STUDY)
    driver = spawn("sweep", "study.yaml", "--device", "cpu", "--out", "run").wait()
    assert_same_run(tmp_path / "run", serial.folder)
    assert driver.stderr == ""
    assert "cos-gin" in driver.stdout
    assert "ray" not in driver.stdout.lower()
    assert (tmp_path / "run/report/index.html").is_file()


def test_scrambled_test_labels_change_neither_choice_nor_predictions(tmp_path):
    dataset = load_dataset("demo-cycles")
    test = find_published_splits(write_one_fold(tmp_path, "X"), replace(dataset, name="X"))[0].test
    scrambled = dataset.labels.copy()
    scrambled[test["test"]] = np.random.default_rng(0).permutation(scrambled[test["test"]])

    runs = []
    for name, labels in (("true", dataset.labels), ("scrambled", scrambled)):
        data = write_tu(tmp_path / name, "X", dataset, labels)
        runs.append(sweep(tmp_path / name / "run", datasets=[data], splits=tmp_path))
    one, other = runs
    assert "pruned" in set(one.fits.status)
    assert_frame_equal(scores(one.folder, "fits.csv"), scores(other.folder, "fits.csv"))
    assert list(one.results.config) == list(other.results.config)
    for number in (None, *range(16)):
        a, b = (bench.load_predictions(run.folder, "cos-gin", "X", 0, number) for run in runs)
        assert_frame_equal(a.drop(columns="label"), b.drop(columns="label"), check_exact=True)
    assert list(one.results.value) != list(other.results.value)


def test_a_cell_does_not_depend_on_the_other_methods_and_data_sets(tmp_path):
    small = {"trials": 2, "epochs": 4}
    sweep(tmp_path / "alone", methods="gin", **small)
    sweep(tmp_path / "all", methods="cos-gcn,gin", datasets="demo-motifs,demo-cycles", **small)
    for name in ("results.csv", "curves.csv"):
        cell = scores(tmp_path / "all", name).query("method == 'gin' and dataset == 'demo-cycles'")
        alone = scores(tmp_path / "alone", name)
        assert_frame_equal(cell.reset_index(drop=True), alone, check_exact=True)


def test_results_are_the_test_scores_of_the_best_fit_on_validation(serial):
    for fold, fits in serial.fits.groupby("fold"):
        best = fits.sort_values(["score", "loss"], ascending=[False, True]).iloc[0]
        rows = serial.results.query(f"fold == {fold}").set_index("metric")
        assert set(rows.config) == {best.config}

        predicted = bench.load_predictions(serial.folder, "cos-gin", "demo-cycles", fold)
        negative, positive = load_dataset("demo-cycles").classes
        truth, chance = predicted.label == positive, predicted[f"p({positive})"]
        called = chance > predicted[f"p({negative})"]
        right = truth == called
        test = predicted.split == "test"
        assert right[~test].mean() == pytest.approx(best.score)
        assert rows.value.to_dict() == pytest.approx(
            {
                "accuracy": right[test].mean(),
                "auroc": metrics.roc_auc_score(truth[test], chance[test]),
                "auprc": metrics.average_precision_score(truth[test], chance[test]),
                "f1": metrics.f1_score(truth[test], called[test]),
                "balanced_accuracy": metrics.balanced_accuracy_score(truth[test], called[test]),
                "mcc": metrics.matthews_corrcoef(truth[test], called[test]),
            }
        )


@pytest.mark.parametrize("name", [n for n, m in METHODS.items() if m.trainer == Method.trainer])
def test_every_value_of_the_shipped_spaces_builds(name):
    """The driver relies on this, and does not check these values again."""
    built = []
    for space in (spaces.of(name) for spaces in SHIPPED):
        for key, axis in space.axes.items():
            for value in axis.extremes:
                training, options = divide(space.first | {key: value})
                TrainConfig(**training)
                if options not in built:
                    check_network(METHODS[name].network, options)
                    built.append(options)
    assert built


def test_the_default_space_gives_the_backbones_the_same_axes():
    spaces = [load_spaces("default").of(method.name) for method in backbones.METHODS]
    varied = [{key: axis for key, axis in s.axes.items() if axis.size > 1} for s in spaces]
    assert varied[0]
    assert all(axes == varied[0] for axes in varied)


def test_a_users_own_network_is_swept(tmp_path):
    (tmp_path / "own_net.py").write_text(
        "from cosgnn.nn.models.gin import GIN\n\nclass MyNet(GIN):\n    pass\n"
    )
    result = sweep(tmp_path / "run", methods=["gin", f"{tmp_path}/own_net.py:MyNet"], trials=1)
    by_method = result.results.groupby("method").value.apply(list)
    assert by_method["my-net"] == by_method["gin"]
