"""Choosing a stage, checking a space, the limits, and a whole sweep."""

import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

import bench
from bench.data.training_data import TrainingData
from bench.fits import Fit, SearchKey
from bench.methods import METHODS
from bench.methods.classical import ClassicalTrainer
from bench.methods.shipped import baselines as classical
from bench.methods.trainer import Setup
from bench.study.plan import DEFAULT_TRIALS
from cosgnn.classical.kernels import limits
from cosgnn.classical.kernels.base import COSTS
from cosgnn.data.dataset import Dataset
from cosgnn.errors import InputError
from cosgnn.structure.compute import compute_structure
from cosgnn.training.history import History
from cosgnn.training.scorers import ClassScorer
from reports.csv_text import read_csv
from search_spaces.space import load_spaces
from tests.classical.samples import fitted
from tests.graphs import pack
from tests.training.fits import GRAPHS, LABELS, SPLIT

LEARNERS = [method.name for method in classical.METHODS if method.name != "mlp"]


def dataset(graphs, labels):
    classes = tuple(map(str, range(labels.max() + 1)))
    return Dataset(name="toy", graphs=graphs, labels=labels, classes=classes)


def test_each_validation_set_picks_by_score_then_loss_until_patience_ends():
    sets = {"odd": np.array([1, 3, 5, 2]), "even": np.array([0, 2, 4, 1])}
    labels = {name: LABELS[graphs] for name, graphs in sets.items()}
    history = History(ClassScorer(2), labels, patience=2, loss_is_gain=True)
    for belief in (0.1, 0.99, 0.3, 0.8, 0.9, 0.6, 0.75):
        if not history.out_of_patience:
            history.add(dict.fromkeys(sets, np.tile([1 - belief, belief], (4, 1))), list)
    assert (history.best["odd"].epoch, history.best["even"].epoch) == (4, 3)
    assert history.best["odd"].loss == pytest.approx(-np.log(0.8**3 * 0.2) / 4)
    assert history.curves["even_score"] == [0.75, 0.25, 0.75, 0.25, 0.25, 0.25]


def wl(graphs=GRAPHS, **config):
    return fitted("wl", graphs, LABELS, SPLIT, **config)[0].selections["validation"]


def test_the_chosen_stage_names_the_cost():
    chosen = wl(depth=1)
    fixed = wl(depth=1, cost=COSTS[chosen.epoch - 1])
    np.testing.assert_equal(fixed.probabilities, chosen.probabilities)


def test_only_the_unnormalised_kernel_sees_size():
    graphs = pack([nx.cycle_graph(5 + g % 3 + 20 * (g % 2)) for g in range(36)])
    normalised, raw = (wl(graphs, normalize=normalize).score for normalize in (True, False))
    assert normalised < 0.6
    assert raw == 1


@pytest.mark.parametrize("name", LEARNERS)
def test_shipped_spaces_are_valid_and_the_default_budget_covers_the_default_one(name):
    for space in ("default", "paper", "wide"):
        ClassicalTrainer.check(METHODS[name], load_spaces(space).of(name))
    assert load_spaces("default").of(name).size <= DEFAULT_TRIALS


@pytest.mark.parametrize(
    ("name", "axes", "message"),
    [
        ("wl", {"dept": 2}, "no setting 'dept'.*depth"),
        ("wl", {"depth": [1, -1]}, "for wl, depth must be a whole number"),
        ("wl-oa", {"cost": "high"}, "cost must be a number .* or auto"),
        ("graphlet", {"normalize": 1}, "true or false"),
        ("propagation", {"bin_width": 0}, "bin_width"),
        ("trees", {"max_features": {"low": 0.5, "high": 2.0}}, "max_features"),
        ("majority", {"depth": 1}, "It has none"),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, axes, message):
    with pytest.raises(InputError, match=message):
        ClassicalTrainer.check(METHODS[name], load_spaces({"methods": {name: axes}}).of(name))


def test_the_driver_checks_a_space_without_heavy_imports():
    code = (
        "import sys, bench.methods.classical, cosgnn.classical.trees;"
        "from cosgnn.classical.kernels import graphlet, limits, propagation, wl;"
        "from cosgnn.classical.descriptors import fingerprints, ltp;"
        "print(*{'torch', 'numba', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


def test_data_past_a_limit_is_refused_with_the_reason():
    assert limits.graphlet_obstacle(dataset(GRAPHS, LABELS)) is None
    many = pack([nx.empty_graph(1)] * 20_001)
    assert "about 6 GB" in limits.svm_obstacle(dataset(many, np.arange(20_001) % 2))
    few = pack([nx.empty_graph(1)] * 402)
    assert "There are 201" in limits.graphlet_obstacle(dataset(few, np.arange(402) // 2))
    hub = pack([nx.star_graph(11_000)], node_labels=np.arange(11_001)[:, None])
    assert "11,001 node labels" in limits.graphlet_obstacle(dataset(hub, np.array([1])))
    assert limits.graphlet_obstacle(dataset(pack([nx.star_graph(11_000)]), np.array([1]))) is None


@pytest.mark.parametrize("name", ["wl", "trees"])
def test_the_timed_model_is_the_one_that_a_sweep_fits(name):
    structure = compute_structure(GRAPHS)
    data = TrainingData(
        source="", dataset=dataset(GRAPHS, LABELS), splits=[SPLIT], structure=structure
    )
    trainer = ClassicalTrainer(
        data, Setup(methods=METHODS, epochs=1, device="cpu", many_fits=False)
    )
    subject = trainer.start(Fit(search=SearchKey(name, "", "", 0), number=0, config={}, seed=0))
    subject.timed().train()
    assert subject.parameters == fitted(name, GRAPHS, LABELS, SPLIT)[0].parameters > 0


def test_a_sweep_beats_the_majority_and_records_its_choices(tmp_path):
    study = {"methods": ["wl", "majority"], "datasets": ["demo-motifs"], "folds": 3, "trials": 2}
    bench.sweep(study, out=tmp_path, serial=True, report=False)
    scores = read_csv(tmp_path / "fits.csv").groupby("method")["score"]
    assert scores.size().to_dict() == {"majority": 3, "wl": 6}
    assert scores.max()["wl"] > scores.max()["majority"] + 0.1
    results = read_csv(tmp_path / "results.csv").query("method == 'wl'")
    assert results["epoch"].between(1, len(COSTS)).all()
    assert all("depth" in json.loads(config) for config in results["config"])
