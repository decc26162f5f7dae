"""A user's norms get the same running moments as ours."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.optim.swa_utils import update_bn
from torch.testing import assert_close
from torch_geometric import nn as pyg

from cosgnn import CoSGIN
from cosgnn.gpu.verdict import SlowerPathWarning
from cosgnn.nn.models.gcn import GCN
from cosgnn.training.model import trainer as training
from cosgnn.training.model.inference import apply
from tests.training.fits import LABELS, SPLIT, engine, spec, trained

NORMS = {
    "torch": lambda: nn.BatchNorm1d(8),
    "cumulative": lambda: nn.BatchNorm1d(8, momentum=None),
    "hasty": lambda: nn.BatchNorm1d(8, momentum=0.9),
    "lazy": lambda: nn.LazyBatchNorm1d(affine=False),
    "pyg": lambda: pyg.BatchNorm(8),
    "mlp": lambda: pyg.MLP([8, 8, 8]),
    "instance": lambda: pyg.InstanceNorm(8, track_running_stats=True),
}


class Normed(nn.Module):
    """It calls one norm twice on the nodes, and has another over the graphs."""

    def __init__(self, in_channels, out_channels, norm="torch"):
        super().__init__()
        self.conv, self.norm = pyg.GraphConv(in_channels, 8), NORMS[norm]()
        self.head = nn.Sequential(nn.BatchNorm1d(8), nn.Linear(8, out_channels))

    def forward(self, data):
        x = self.conv(data.x, data.edge_index)
        given = [data.batch] if isinstance(self.norm, pyg.InstanceNorm) else []
        x = self.norm(self.norm(x, *given).relu(), *given).tanh()
        return self.head(pyg.global_max_pool(x, data.batch))


class Frozen(Normed):
    def train(self, mode=True):
        super().train(mode)
        self.norm.eval()
        return self


class NormedBackbone(GCN):
    def __init__(self, *sizes, **options):
        super().__init__(*sizes, **options)
        self.norm = nn.BatchNorm1d(self.hidden_channels)

    def coarsen(self, depth, x, batch):
        return self.norm(x), batch


def own(name, options=(), **config):
    return replace(spec(f"{__name__}:{name}", **config), options=dict(options))


def after_training(fit, graphs=SPLIT.train, device="cpu", lr=0.05):
    trainer = engine(device).trainer(fit)
    with trainer.stream.active():
        trainer.set_labels(graphs, LABELS[graphs])
        trainer.optimiser.set_rates(lr, 0.0)
        for _ in range(3):
            list(trainer.train(graphs))
    trainer.stream.drain()
    return trainer


def moments(model):
    return {k: v.detach() for k, v in model.state_dict().items() if ".running_" in k}


def by_torch(trainer, graphs=SPLIT.train):
    """What `update_bn` makes of a copy that has none of our hooks."""
    model = copy.deepcopy(trainer.model)
    for module in model.modules():
        module._forward_pre_hooks.clear()
        module._forward_hooks.clear()
    update_bn([[trainer.store.exact_batch(graphs)]], model)
    return moments(model)


@pytest.mark.parametrize("norm", [name for name in NORMS if name != "instance"])
def test_averaged_weights_get_the_moments_of_update_bn(norm):
    trainer = after_training(own("Normed", {"norm": norm}, averaging=1))
    assert len(moments(trainer.model)) == 4
    assert_close(moments(trainer.model), by_torch(trainer))


def test_a_backbone_with_a_torch_norm_gets_them_too(gpu):
    with pytest.warns(SlowerPathWarning) as warned:
        trainer = after_training(own("NormedBackbone", {"num_layers": 1}, averaging=1), device=gpu)
    assert "unlike NormRelu" in str(warned[-1].message)
    assert_close(moments(trainer.model), by_torch(trainer))


def test_an_instance_norm_gets_the_mean_of_its_graphs_moments():
    trainer = after_training(own("Normed", {"norm": "instance"}, averaging=1))
    norm, seen = trainer.model.network.module.norm, []
    found = norm.running_mean.clone()
    norm.register_forward_pre_hook(lambda _, inputs: seen.append(pyg.global_mean_pool(*inputs)))
    trainer.model.train()(trainer.store.exact_batch(SPLIT.train))
    assert_close(found, torch.cat(seen).mean(dim=0))


def test_without_averaging_the_moments_are_those_of_the_last_epoch():
    trainer = after_training(own("Normed", batch_size=64), lr=0.0)
    assert_close(moments(trainer.model), by_torch(trainer))
    assert trainer.model.network.module.norm.momentum == 0.1


@pytest.mark.parametrize(("size", "counted"), [(9, 23), (11, 22)])
def test_batches_count_by_their_size_and_a_lone_row_not_at_all(size, counted, monkeypatch):
    monkeypatch.setattr(training, "MIN_PREDICTION_BATCH", 1)
    trainer = after_training(own("Normed", averaging=1, batch_size=size))
    head = trainer.model.network.module.head[0]
    found, pooled = head.running_mean.clone(), []
    head.register_forward_pre_hook(lambda _, inputs: pooled.append(inputs[0]))
    for graphs in np.split(SPLIT.train[:counted], range(size, counted, size)):
        trainer.model.train()(trainer.store.exact_batch(graphs))
    assert_close(found, torch.cat(pooled).mean(dim=0))


def test_a_frozen_norm_stays_frozen():
    module = after_training(own("Frozen", averaging=1)).model.network.module
    assert not module.norm.running_mean.any() and module.head[0].running_mean.any()


def test_the_best_epoch_keeps_moments_that_a_norm_assigns():
    on = engine(labels=np.where(np.arange(36) < 23, LABELS, 1 - LABELS))
    result, trainer = trained(on, own("Normed", {"norm": "instance"}, epochs=8, lr=0.05))
    chosen = result.selections["validation"]
    assert chosen.epoch < 8
    again = apply(trainer.model, trainer.store)[SPLIT.validation["validation"]]
    assert_close(again, chosen.probabilities["validation"])


class Wrapped(nn.Module):
    uses_structure = True

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.body = CoSGIN(in_channels, 8, out_channels)

    def forward(self, data):
        return self.body(data)


def test_a_shipped_network_inside_a_module_has_its_scalers_fitted():
    inner = engine().trainer(own("Wrapped")).model.network.module.body
    shipped = engine().trainer(spec("cos-gin")).model.network
    for name in ("node_scaler", "graph_scaler"):
        assert_close(getattr(inner, name).state_dict(), getattr(shipped, name).state_dict())
