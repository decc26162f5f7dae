"""What every registered method owes its users, on every task that it claims."""

from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import bench
from bench.data.training_data import load_datasets
from bench.measures.timing import measure
from bench.measures.timing.cell import UNITS, TimingJob
from bench.methods import METHODS
from bench.run.readers import open_run
from bench.study.plan import make_plan
from bench.tasks import TASKS
from cosgnn.data.dataset import Dataset
from cosgnn.data.loading import load_dataset
from cosgnn.data.splits import usual_split
from search_spaces.space import load_spaces
from search_spaces.study import load_study
from tests.graphs import pack

CASES = [
    pytest.param(name, task, id=f"{name}-{task.targets}")
    for name, method in METHODS.items()
    for task in TASKS
    if task.targets in method.target_kinds
]
AWKWARD = [nx.empty_graph(1), nx.empty_graph(4), nx.star_graph(12), nx.complete_graph(5)]
USUAL = [nx.gnm_random_graph(8 + i % 7, 9 + i, seed=i) for i in range(13)]
# Batches of 8 leave one graph for the last, and each part of the split has the awkward graphs.
KNOWN = [*AWKWARD, *USUAL, *AWKWARD, *USUAL[:2]]
SPLIT = usual_split(*np.split(np.arange(28), [17, 23]))
SMALL = {"batch_size": 8, "hidden_channels": 16, "n_estimators": 10}


@cache
def dataset(labels_kind, other_test_graphs=False, featureless=False):
    """The first test graph stays; the others may be larger, with unseen features and labels."""
    others = [nx.cycle_graph(40), nx.complete_graph(9), nx.star_graph(70), nx.path_graph(2)]
    graphs = [*KNOWN, USUAL[5], *(others if other_test_graphs else AWKWARD)]
    nodes, kept = sum(map(len, graphs)), sum(map(len, graphs[:24]))
    node_labels = np.random.default_rng(0).integers(3, size=(nodes, 1))
    attributes = np.random.default_rng(1).random((nodes, 2), np.float32)
    labels = np.arange(len(graphs)) % 2
    if other_test_graphs:
        node_labels[kept:] -= 2
        attributes[kept:] *= 30
        labels[23:] ^= 1
    if labels_kind != "classes":
        labels = np.float32([labels, np.arange(len(graphs)) % 3 == 0]).T
        labels = labels * [7, 0.01] + 2 if labels_kind == "values" else labels
        labels[::5, 1] = np.nan
    features = {} if featureless else {"node_labels": node_labels, "node_attributes": attributes}
    return Dataset(
        name="awkward",
        graphs=pack(graphs, **features),
        labels=labels if labels.ndim == 1 else labels.astype(np.float32),
        classes=("a", "b"),
        target_kind=labels_kind,
        splits=(SPLIT,),
        split_origin="official",
    )


@cache
def molecules(labels_kind, other_test_graphs=False):
    """The same labels and split, for methods that refuse other graphs."""
    awkward = ["C", "[Na+].[Cl-]", "*C(F)(F)F", "C12C3C4C1C5C2C3C45"]
    usual = ["C" * (1 + i // 2) + ("O", "c1ccncc1")[i % 2] for i in range(13)]
    others = ["BrC" + "C" * 40, "Cl[Pt]Cl", "OB(O)c1cccs1", "[CH3]"]
    smiles = [*awkward, *usual, *awkward, *usual[:2], usual[5]]
    graphs = load_dataset(smiles + (others if other_test_graphs else awkward)).graphs
    return replace(dataset(labels_kind, other_test_graphs), graphs=graphs)


def study_keys(name, task):
    spaces = {own: load_spaces("default").of(own) for own in METHODS[name].members or [name]}
    small = {own: {k: v for k, v in SMALL.items() if k in s.axes} for own, s in spaces.items()}
    keys = {"task": task.name, "epochs": 2, "seed": 3, "device": "cpu"}
    keys |= {} if task.is_supervised else {"anomalous_class": "b"}
    return keys | {"space": {"base": "default", "methods": small}}


def sweep(folder, name, task, data):
    """Returns all that the run stored of the method's row."""
    keys = study_keys(name, task) | {"trials": 1, "repeats": 1, "serial": True, "report": False}
    result = bench.sweep(methods=[name], datasets=[data], out=folder, **keys)
    assert result.complete, result.problems
    with open_run(folder) as run:
        (entry,) = (entry for entry in run.entries if entry.key.method == name)
        return dict(entry.arrays(run.ledger, ["validation", "test"]))


def assert_no_leak(first, other):
    test = "predictions/validation/test"
    assert_equal(first | {test: None}, other | {test: None})
    assert_allclose(other[test][0], first[test][0], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("name", "task"), CASES)
def test_the_contract(name, task, tmp_path, monkeypatch):
    make = molecules if METHODS[name].unsupported_reason(dataset(task.labels), task) else dataset
    data = make(task.labels)
    stored = sweep(tmp_path / "run", name, task, data)
    expected = np.vstack([stored[f"predictions/validation/{s}"] for s in ("validation", "test")])
    assert expected.shape == (11, 2 if task.is_supervised else 1) and np.isfinite(expected).all()

    assert_no_leak(stored, sweep(tmp_path / "other", name, task, make(task.labels, True)))

    # An export trains again, so its agreement also shows that the fit repeats.
    out = tmp_path / "model"
    assert bench.export_model(tmp_path / "run", method=name, out=out, data=data).reproduced
    monkeypatch.setenv("COSGNN_CACHE", str(tmp_path / "cache"))
    table = bench.load_model(out).predict(data.select(slice(17, None)))
    columns = r"^prediction\(" if task.targets == "values" else r"^p\(|anomaly_score"
    assert_allclose(table.filter(regex=columns), expected, rtol=1e-4, atol=2e-5)
    assert not (tmp_path / "cache").exists()

    assert_resumes_as_in_the_sweep(name, task, data, stored)
    assert_is_timed(name, task, data, tmp_path, monkeypatch)


def assert_resumes_as_in_the_sweep(name, task, data, stored):
    trainable = bench.trainable(name, data, **study_keys(name, task))
    trial, resumed = trainable({}), trainable({})
    reports = [trial.step()]
    resumed.load_checkpoint(trial.save_checkpoint(""))
    while not reports[-1]["done"]:
        reports.append(resumed.step())
    assert np.isfinite([report["train_loss"] for report in reports]).all()
    if "curves/validation_loss" in stored:
        for key in ("validation_loss", "validation_score"):
            assert_equal([report[key] for report in reports], stored[f"curves/{key}"])
    else:  # An ensemble has no curve in a sweep, but it ends where the sweep's does.
        predicted, labels = stored["predictions/validation/validation"], data.labels
        own = trial._job.data
        scorer = own.scorer.fitted(own.dataset.labels[own.splits[0].train])
        assert reports[-1]["validation_score"] == scorer.score(predicted, labels[17:23])


def assert_is_timed(name, task, data, scratch, monkeypatch):
    for constant, value in {"MIN_SECONDS": 0, "UNTIMED": 0, "LATENCY_GRAPHS": 1}.items():
        monkeypatch.setattr(measure, constant, value)
    # These two would each repeat the whole job, and test_timing.py runs them.
    monkeypatch.setattr(measure, "_use_once", lambda job: None)
    monkeypatch.setattr(measure, "_peak_bytes", lambda *_: 1.0)
    monkeypatch.setattr(measure.gc, "collect", lambda: None)
    plan = make_plan(load_study(methods=[name], datasets=[data], **study_keys(name, task)))
    job = TimingJob(
        method=name,
        config=plan.configure(name, lambda space: space.first),
        data=load_datasets(plan.study, lambda *_: None)["awkward"],
        setup=replace(plan.setup("cpu"), many_fits=False),
        cliques=True,
        repeats=1,
    )
    values = measure.measure(job, scratch).values
    assert values.keys() == UNITS.keys() and all(value > 0 for (value,) in values.values())


@pytest.mark.parametrize(
    "name",
    [n for n, m in METHODS.items() if not m.unsupported_reason(dataset("classes"), TASKS[0])],
)
def test_graphs_without_features(name, tmp_path):
    first, other = (
        sweep(tmp_path / str(other), name, TASKS[0], dataset("classes", other, featureless=True))
        for other in (False, True)
    )
    assert_no_leak(first, other)
    assert_allclose(first["predictions/validation/test"].sum(axis=1), 1, rtol=1e-5)
