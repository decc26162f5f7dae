"""The method and the task that docs/architecture.md adds, each as one file and one entry."""

import re
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.methods import METHODS, Method
from bench.tasks import TASKS

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
NETWORK, ENTRY, TASK = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def extended(tmp_path, monkeypatch):
    for package, name, code in (
        ("cosgnn.nn.models", "mean_net", NETWORK),
        ("bench.tasks", "robust", TASK),
    ):
        (tmp_path / f"{name}.py").write_text(code)
        folders = import_module(package).__path__
        monkeypatch.setattr(sys.modules[package], "__path__", [*folders, str(tmp_path)])
    method = eval(ENTRY, {"Method": Method})
    monkeypatch.setitem(METHODS, method.name, method)
    TASKS.append(import_module("bench.tasks.robust").RobustRegression())
    yield
    TASKS.pop()
    del sys.modules["bench.tasks.robust"], sys.modules["cosgnn.nn.models.mean_net"]


def test_the_new_method_and_the_old_ones_do_the_new_task(extended, tmp_path):
    methods, run = ["mean-net", "trees", "majority", "auto"], tmp_path / "run"
    keys = {"task": "robust", "folds": 3, "epochs": 12, "device": "cpu"}
    result = bench.sweep(
        methods=methods, datasets=["demo-regression"], trials=1, serial=True, out=run, **keys
    )
    assert result.complete and len(result.leaderboard) == 4
    scores = result.results.query("metric == 'medae'").set_index(["method", "fold"]).value
    means = scores.groupby("method").mean()
    assert means.idxmax() == "majority" and "majority" in str(result.leaderboard.iloc[-1])

    stored = bench.load_predictions(run, "mean-net", "demo-regression").query("split == 'test'")
    labels, predicted = (stored.filter(like=kind).to_numpy() for kind in ("label", "prediction"))
    assert scores["mean-net", 0] == pytest.approx(np.median(np.abs(labels - predicted)))

    assert bench.export_model(run, method="mean-net", fold=0, out=tmp_path / "model").reproduced
    table = bench.load_model(tmp_path / "model").predict("demo-regression").iloc[stored.graph]
    np.testing.assert_allclose(table.filter(like="prediction"), predicted, rtol=1e-4, atol=1e-5)

    # The Huber loss is at most half the squared error, which regression under RMSE trains on.
    huber, squared = (
        bench.trainable("mean-net", "demo-regression", **keys | other)({"lr": 0}).step()[
            "train_loss"
        ]
        for other in ({}, {"task": "regression", "metric": "rmse"})
    )
    assert squared / 4 < huber <= squared / 2
