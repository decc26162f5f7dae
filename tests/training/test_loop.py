import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss

from cosgnn.data.splits import Split
from cosgnn.errors import InputError
from cosgnn.training.spec import TrainConfig
from tests.graphs import awkward_graphs, pack
from tests.nn.networks import PATHS
from tests.training.fits import GRAPHS, LABELS, SPLIT, engine, outcome, run, spec


@pytest.mark.parametrize("method", PATHS)
def test_a_seed_repeats_and_another_differs(method):
    first, again, other = (outcome(run(spec(method, seed=seed))) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("method", PATHS)
def test_awkward_featureless_graphs_train(method):
    graphs = pack([*awkward_graphs(), nx.empty_graph(0), *awkward_graphs(), nx.empty_graph(0)])
    split = Split(
        train=np.arange(10),
        validation={"validation": np.arange(10, 15)},
        test={"test": np.arange(15, 20)},
    )
    on = engine(graphs=graphs, labels=np.arange(20) % 2)
    *_, probabilities = outcome(run(spec(method, batch_size=1, epochs=1), on, split=split))
    np.testing.assert_allclose(np.sum(probabilities, axis=1), np.ones(5), rtol=1e-5)


def test_the_loop_learns():
    result = run(spec(epochs=30, options={"hidden_channels": 16, "dropout": 0.0}))
    assert result.curves["train_loss"][-1] < 0.2
    assert result.selections["validation"].score == 1


def test_attributes_can_stay_raw():
    attributes = np.random.default_rng(0).normal(5, 3, (GRAPHS.num_nodes, 2)).astype(np.float32)
    on = engine(graphs=replace(GRAPHS, node_attributes=attributes))
    x = torch.tensor(attributes)
    scaled, raw = (on.trainer(spec(standardise=s)).model.encoder.scaler(x) for s in (True, False))
    assert torch.equal(raw, x)
    assert scaled.mean().abs() < 0.2


def test_a_column_of_ones_lets_gin_see_structure():
    ones = np.ones((GRAPHS.num_nodes, 1), np.float32)
    graphs = replace(GRAPHS, node_attributes=ones, node_labels=GRAPHS.node_labels[:, :0])
    options = {"hidden_channels": 16, "dropout": 0.0, "readout": "mean"}
    result = run(spec("gin", epochs=30, options=options), engine(graphs=graphs))
    assert result.curves["train_loss"][-1] < 0.3


def test_evaluation_keeps_up_with_the_weights_at_one_step_an_epoch():
    same = replace(SPLIT, validation={"validation": SPLIT.train})
    options = {"hidden_channels": 64, "dropout": 0.0, "readout": "mean"}
    curves = run(spec(epochs=12, batch_size=64, options=options), split=same).curves
    assert max(curves["validation_loss"]) < 2 * max(curves["train_loss"])


def test_test_graphs_and_labels_do_not_reach_training():
    test_nodes = slice(GRAPHS.node_ptr[30], None)
    attributes = np.random.default_rng(0).normal(size=(GRAPHS.num_nodes, 2)).astype(np.float32)
    graphs = replace(GRAPHS, node_attributes=attributes)
    altered = replace(graphs, node_attributes=attributes.copy(), node_labels=graphs.node_labels + 0)
    altered.node_attributes[test_nodes] *= 50
    altered.node_labels[test_nodes] = 77
    labels = np.where(np.arange(36) < 30, LABELS, 1 - LABELS)

    original = outcome(run(spec(), engine(graphs=graphs)))
    assert outcome(run(spec(), engine(graphs=graphs, labels=labels))) == original
    curves, epoch, predictions = outcome(run(spec(), engine(graphs=altered)))
    assert (curves, epoch) == original[:2]
    assert predictions != original[2]


def test_predictions_come_from_each_validation_sets_best_epoch():
    # The second set's labels are wrong, so it prefers an early epoch.
    sets = {"right": np.arange(23, 27), "wrong": np.arange(27, 30)}
    split = replace(SPLIT, validation=sets)
    labels = LABELS.copy()
    labels[sets["wrong"]] ^= 1
    on = engine(labels=labels)
    result = run(spec(epochs=20), on, split=split)
    assert result.selections["wrong"].epoch < result.selections["right"].epoch
    for name, chosen in result.selections.items():
        ranks = list(
            zip(
                result.curves[f"{name}_score"],
                -np.array(result.curves[f"{name}_loss"]),
                strict=True,
            )
        )
        assert chosen.epoch == 1 + ranks.index(max(ranks))
        loss = log_loss(labels[sets[name]], chosen.probabilities[name], labels=[0, 1])
        assert chosen.loss == pytest.approx(loss, abs=1e-5)
        stopped = run(spec(epochs=chosen.epoch), on, split=split).selections[name]
        assert stopped.probabilities["test"].tolist() == chosen.probabilities["test"].tolist()


def test_patience_counts_from_the_best_epoch():
    labels = np.where(np.arange(36) < 23, LABELS, 1 - LABELS)
    result = run(spec(epochs=100, patience=4), engine(labels=labels))
    assert len(result.curves["train_loss"]) == result.selections["validation"].epoch + 4 < 100


def test_a_fit_below_the_bar_is_pruned():
    pruned = run(spec(epochs=5), prune_below={1: 0.0, 2: 1.1})
    assert (pruned.status, len(pruned.curves["train_loss"])) == ("pruned", 2)
    assert pruned.selections["validation"].probabilities["test"].shape == (6, 2)
    assert run(spec(epochs=2), prune_below={2: 1.1}).status == "done"


def test_the_learning_rate_steps_down():
    losses = run(spec("gcn", epochs=4, lr_step=2, lr_decay=0.0)).curves["validation_loss"]
    assert losses[0] != losses[1] == losses[2] == losses[3]


def test_divergence_is_a_result():
    result = run(spec("gcn", lr=1e30))
    assert (result.status, result.selections) == ("diverged", {})
    assert "epoch 1" in result.reason


def test_global_state_is_left_alone():
    def state():
        subnormal_survives = bool(np.float32(1e-30) * np.float32(1e-10))
        return torch.get_rng_state().tolist(), torch.get_num_threads(), subnormal_survives

    before = state()
    with torch.no_grad():
        assert run(spec()).status == "done"
    assert state() == before


@pytest.mark.parametrize(
    "option", [{"epochs": 0}, {"lr": "fast"}, {"averaging": 2}, {"cosine": "yes"}]
)
def test_bad_settings_are_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        TrainConfig(**option)


def test_each_validation_set_chooses_as_it_would_alone():
    sets = {"id": np.arange(23, 26), "ood": np.arange(26, 30)}
    on, longer = engine(), 0
    for seed in range(4):
        fit = spec("gcn", seed=seed, epochs=12, patience=1, lr=0.1)
        both = run(fit, on, split=replace(SPLIT, validation=sets))
        for name, graphs in sets.items():
            alone = run(fit, on, split=replace(SPLIT, validation={name: graphs}))
            assert both.selections[name].epoch == alone.selections[name].epoch
            longer += min(both.curves[f"{name}_loss"]) < min(alone.curves[f"{name}_loss"])
    assert longer


@pytest.mark.parametrize("method", ["cos-gin", "cosgnn.augment.dropgnn:DropGNN"])
def test_a_fit_goes_on_exactly_from_a_checkpoint_in_another_engine(gpu, method):
    fit_spec, first, second = spec(method, epochs=5, averaging=0.3), engine(gpu), engine(gpu)
    loop = first.start(fit_spec)
    for _ in range(2):
        first.perform(loop, loop.epoch())
    resumed = second.start(fit_spec)
    resumed.restore(pickle.loads(pickle.dumps(loop.checkpoint())))
    assert outcome(second.perform(resumed, resumed.run())) == outcome(run(fit_spec, first))
