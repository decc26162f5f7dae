"""The neural detectors against dense algebra."""

import math
from dataclasses import replace

import pytest
import torch
from scipy.stats import lognorm
from torch.nn.functional import batch_norm, cosine_similarity, normalize
from torch.testing import assert_close
from torch_geometric.data import Batch
from torch_geometric.nn import GraphNorm
from torch_geometric.utils import to_dense_adj, to_dense_batch

from cosgnn.nn.anomaly.glocalkd import CoSGLocalKD, GLocalKD
from cosgnn.nn.anomaly.ocgtl import OCGTL
from cosgnn.nn.anomaly.one_class import OCGIN
from cosgnn.training.spec import TrainConfig
from tests.graphs import awkward_graphs, pack_with_attributes, to_pyg
from tests.training.fits import LABELS, outcome, run, spec
from tests.training.test_objectives import NORMAL_TRAINING, engine_for

GRAPHS = [graph for graph in awkward_graphs() if len(graph) < 20]
DATA = to_pyg(pack_with_attributes(GRAPHS), dtype=torch.float64)
SIZES = torch.tensor([len(graph) for graph in GRAPHS], dtype=torch.float64)


def shaken(kind, **options):
    """A network whose trained weights are all off their first values."""
    torch.manual_seed(0)
    network = kind(3, 8, **options).double()
    for weight in network.parameters():
        weight.data += weight.requires_grad * 0.1 * torch.randn_like(weight)
    network.adapt(network.convert(DATA))
    return network


def gradients(loss, network):
    return torch.autograd.grad(loss, [p for p in network.parameters() if p.requires_grad])


def dense_distillation(network, data, size):
    """Whole padded matrices, with a fresh batch norm over the node positions."""
    x, _ = to_dense_batch(data.x, data.batch, max_num_nodes=size)
    loops = to_dense_adj(data.edge_index, data.batch, max_num_nodes=size).double() + torch.eye(size)
    outputs = []
    for encoder in (network.student, network.teacher):
        h = x
        for depth, (linear, bias) in enumerate(zip(encoder.linears, encoder.biases, strict=True)):
            h = batch_norm(h.relu(), None, None, training=True) if depth else h
            h = normalize(loops @ h @ linear.weight[0] + bias, dim=2)
        outputs.append(h)
    student, teacher = outputs
    whole = (student.amax(dim=1) - teacher.amax(dim=1)).square().mean(dim=1)
    return whole + (student - teacher).square().mean(dim=(1, 2))


@pytest.mark.parametrize(("max_nodes", "size"), [(1, 15), (16, 16), (21, 21)])
def test_released_glocalkd_equals_padded_matrices(max_nodes, size):
    network = shaken(GLocalKD, released=True, max_nodes=max_nodes, dropout=0.0)
    loss = network.loss(network.convert(DATA), torch.mean)
    expected = dense_distillation(network, DATA, size).mean()
    assert_close(loss, expected)
    assert_close(
        gradients(loss, network), gradients(expected**2 / 2, network), rtol=1e-6, atol=1e-9
    )
    singly = [Batch.from_data_list([graph]) for graph in DATA.to_data_list()]
    scores = torch.cat([dense_distillation(network, graph, size) for graph in singly])
    assert_close(network.eval()(DATA)[:, 0], scores)


def test_released_weights_are_bounded_by_the_output_width():
    for linear in GLocalKD(3, 64, released=True).teacher.linears:
        bound = math.sqrt(6 / linear.weight.shape[2])
        assert 0.9 * bound < linear.weight.abs().max() <= bound


def test_a_rate_can_fall_by_steps():
    config = TrainConfig(lr=1.0, lr_step=50, lr_unit="steps", lr_decay=0.5)
    assert [config.rate(epoch, batches=5) for epoch in (10, 11, 20, 21)] == [1, 0.5, 0.5, 0.25]
    stopped = spec("gcn", epochs=3, batch_size=8, lr_step=2, lr_unit="steps", lr_decay=0.0)
    assert len(set(run(stopped).curves["validation_loss"])) == 1


@pytest.mark.parametrize("kind", [GLocalKD, CoSGLocalKD])
def test_recorded_and_padded_steps_of_released_glocalkd_follow_plain_ones(gpu, kind):
    options = {"hidden_channels": 8, "released": True, "max_nodes": 13, "dropout": 0.0}
    fit = spec(f"{kind.__module__}:{kind.__name__}", epochs=3, lr=1e-4, options=options)
    fit = replace(fit, split=NORMAL_TRAINING)
    fast, plain = (run(fit, engine_for("anomaly", LABELS, gpu, record=r)) for r in (True, False))
    assert fast.recorded
    assert_close(outcome(fast), outcome(plain), rtol=1e-3, atol=1e-4)


def dense_view(network, graph, view):
    width, x, pooled = network.hidden_channels, graph.x, []
    loops = to_dense_adj(graph.edge_index, max_num_nodes=len(x))[0].double() + torch.eye(len(x))
    own = slice(view * width, (view + 1) * width)
    for depth, layer in enumerate(network.layers):
        first = layer.first.weight[view] if depth else layer.first.weight[0, :, own]
        affine = {"weight": layer.gain[own], "mean_scale": layer.shift[own]}
        x = (loops @ x @ first).relu() @ layer.second.weight[view]
        x = torch.func.functional_call(GraphNorm(width).double(), affine, x).relu()
        pooled.append(((x @ layer.hidden.weight[view]).relu() @ layer.out.weight[view]).sum(dim=0))
    return torch.cat(pooled)


def test_ocgtl_equals_separate_dense_gins():
    network, expected = shaken(OCGTL, views=3, num_layers=2), []
    for graph in DATA.to_data_list():
        z = [dense_view(network, graph, view) for view in range(4)]
        z[0], score = z[0] + network.centre, 0
        for k in (1, 2, 3):
            alike = [cosine_similarity(z[k], z[j], dim=0).exp() for j in range(4) if j != k]
            score += (z[k] - network.centre).norm() - (alike[0] / sum(alike)).log()
        expected.append(score)
    scores, expected = network(DATA)[:, 0], torch.stack(expected)
    assert_close(scores, expected)
    assert_close(gradients(scores.sum(), network), gradients(expected.sum(), network))


@pytest.mark.parametrize("kind", [OCGIN, GLocalKD, CoSGLocalKD, OCGTL])
def test_the_size_prior_is_log_normal_and_leaves_training_alone(kind):
    plain, sized = (shaken(kind, size_prior=prior).eval() for prior in (False, True))
    surprise = -torch.from_numpy(lognorm.logpdf(SIZES, *lognorm.fit(SIZES, floc=0)))
    constant = sized(DATA)[:, 0] - plain(DATA)[:, 0].log() - surprise
    assert_close(constant, constant[:1].expand_as(constant))
    assert_close(*(n.loss(n.convert(DATA), torch.mean) for n in (plain, sized)))


@pytest.mark.parametrize(("side", "tail"), [("smaller", lognorm.logcdf), ("larger", lognorm.logsf)])
def test_a_size_prior_with_one_side_is_a_tail_of_the_log_normal(side, tail):
    plain, sized = (shaken(OCGIN, size_prior=prior).eval() for prior in (False, side))
    surprise = -torch.from_numpy(tail(SIZES, *lognorm.fit(SIZES, floc=0)))
    assert_close(sized(DATA)[:, 0] - plain(DATA)[:, 0].log(), surprise)


def test_the_size_prior_stays_finite_if_all_training_graphs_have_one_size():
    network = shaken(OCGIN, size_prior=True)
    network.adapt(network.convert(Batch.from_data_list(DATA[:1] * 3)))
    scores = network.eval()(DATA)
    assert scores.isfinite().all() and scores.argmin() == 0
