"""The unit of a regression target decides nothing."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import bench
from bench.data.training_data import TrainingData
from bench.export.selection import choose_row
from bench.fits import Fit, SearchKey
from bench.methods import METHODS
from bench.methods.neural import NeuralTrainer
from bench.methods.trainer import Setup
from bench.run.readers import open_run
from bench.tasks import find_task
from cosgnn.data.dataset import Dataset
from tests.training.fits import GRAPHS, LABELS, SPLIT

TARGETS = np.column_stack([np.diff(GRAPHS.node_ptr), LABELS + np.arange(36) % 3 / 4])
SMALL = {"hidden_channels": 8, "num_layers": 1, "batch_size": 16}


def dataset(targets):
    names = tuple("abc"[: targets.shape[1]])
    labels = targets.astype(np.float32)
    return Dataset(name="d", graphs=GRAPHS, labels=labels, classes=names, target_kind="values")


def choices(out, targets):
    """All that a sweep chose, and the scores that it reports."""
    space = SMALL | {"lr": [0.01, 0.1, 0.3], "dropout": [0.0, 0.5], "averaging": 0.2}
    result = bench.sweep(
        methods="gin,mlp,auto", datasets={"d": dataset(targets)}, task="regression", out=out,
        space=space, trials=5, folds=3, epochs=10, serial=True, report=False, device="cpu",
    )  # fmt: skip
    with open_run(out) as run:
        exported = choose_row(run, None, None, None, bool)[0].key.method
    fits = result.fits[["config", "status", "epochs"]].to_numpy().tolist()
    return (exported, fits, result.results[["config", "epoch"]].to_numpy().tolist()), result


def test_the_unit_of_one_of_two_columns_changes_no_choice(tmp_path):
    (small, _), (large, result) = (
        choices(tmp_path / name, TARGETS * [1, unit])
        for name, unit in (("small", 1 / 1024), ("large", 1024))
    )
    assert small == large
    for method in ("gin", "auto"):
        tables = [bench.load_predictions(tmp_path / n, method, "d", 0) for n in ("small", "large")]
        assert list(tables[1]["prediction(a)"]) == list(tables[0]["prediction(a)"])
        assert list(tables[1]["prediction(b)"]) == list(2**20 * tables[0]["prediction(b)"])
    assert result.results.query("metric != 'r2'").value.min() > 20


def test_a_single_target_may_have_any_unit(tmp_path):
    (tiny, low), (huge, high) = (
        choices(tmp_path / str(power), TARGETS[:, :1] * 2.0**power) for power in (-30, 40)
    )
    assert tiny == huge
    scale = np.where(low.results.metric == "r2", 1, 2.0**70)
    assert list(high.results.value) == list(scale * low.results.value)


def chosen(targets, metric="mae", **fields):
    data = TrainingData(
        source="",
        dataset=dataset(targets),
        splits=[SPLIT],
        task=find_task("regression"),
        metric=metric,
    )
    trainer = NeuralTrainer(replace(data, **fields), Setup(methods=METHODS, epochs=3, device="cpu"))
    fit = Fit(search=SearchKey("gin", "", "d", 0), number=0, config=SMALL, seed=0)
    return next(trainer.run([fit])).selections["validation"]


@pytest.mark.parametrize(
    ("metric", "oracle"), [("mae", mean_absolute_error), ("rmse", root_mean_squared_error)]
)
@pytest.mark.parametrize(
    ("columns", "fields", "scaled"), [(2, {}, True), (1, {}, False), (2, {"version": 1}, False)]
)
def test_the_units_of_a_validation_score(metric, oracle, columns, fields, scaled):
    targets = 100 * TARGETS[:, :columns]
    best, unit = chosen(targets, metric, **fields), targets[SPLIT.train].std(0) if scaled else 1
    truth, predicted = targets[SPLIT.validation["validation"]], best.probabilities["validation"]
    assert best.score == pytest.approx(oracle(truth / unit, predicted / unit), rel=1e-5)


def test_a_column_that_is_constant_in_training_decides_nothing():
    late = 3.0 + (np.arange(36) >= 25)
    small, large = (chosen(np.column_stack([TARGETS, unit * late])) for unit in (2**-20, 2**20))
    assert (small.score, small.loss) == (large.score, large.loss)
    assert set(small.probabilities["test"][:, 2]) == {3 * 2**-20}
