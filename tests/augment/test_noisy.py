"""The methods whose noise stays on in prediction: rGIN, DropGNN and local augmentation."""

import networkx as nx
import pytest
import torch
from scipy.stats import kstest
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import cross_entropy, one_hot
from torch.testing import assert_close
from torch_geometric.data import Data

from cosgnn.augment import cvae, dropgnn
from cosgnn.nn.models.gin import GIN
from cosgnn.nn.noise import Noise
from tests.augment.helpers import batch_of, dense_adjacency, network
from tests.graphs import awkward_graphs
from tests.nn.networks import logits_and_gradients


def seeded_noise(seed):
    torch.manual_seed(seed)
    return Noise()


@pytest.mark.parametrize("training", [False, True])
def test_noise_is_uniform_and_uncorrelated(training):
    batch = batch_of([nx.path_graph(size) for size in range(20, 80)])
    drawn = seeded_noise(0).train(training)(batch, 4)
    assert kstest(drawn.flatten(), "uniform").pvalue > 0.01
    shifted = torch.cat([drawn, drawn.roll(1, 0), seeded_noise(1).train(training)(batch, 4)], 1)
    assert_close(shifted.T.corrcoef(), torch.eye(12).double(), rtol=0, atol=0.07)


@pytest.mark.parametrize("method", ["rgin", "dropgnn", "lagcn", "lagin"])
def test_training_draws_afresh_and_prediction_depends_on_the_graph_alone(method):
    graphs, model = awkward_graphs(), network(method)
    batch = batch_of(graphs)
    if method == "dropgnn":
        model.adapt(batch)
    model.double()
    assert not torch.equal(model(batch), model(batch))
    model.eval()
    assert_close(torch.cat([model(batch_of([graph])) for graph in graphs]), model(batch))


def test_rgin_is_gin_with_a_column_of_hundredths():
    model, batch = network("rgin").double().eval(), batch_of(awkward_graphs())
    plain = GIN(4, 8, 2).double().eval()
    plain.load_state_dict(model.state_dict(), strict=False)
    column = (100 * model.noise(batch, 1)).floor() / 100
    assert len(column.unique()) > 50 and 0 <= column.min() < column.max() <= 0.99
    assert_close(model(batch), plain(batch._replace(x=torch.cat([batch.x, column], 1))))


@pytest.mark.parametrize("probability", [0.0, 0.3])
@pytest.mark.parametrize("drop", ["nodes", "inputs"])
def test_dropgnn_averages_gin_over_damaged_copies(drop, probability):
    graph = nx.gnm_random_graph(12, 20, seed=0)
    model, batch = network("dropgnn", runs=5, drop=drop).double().eval(), batch_of([graph])
    model.probability = probability
    plain = GIN(3, 8, 2, readout="sum").double().eval()
    plain.load_state_dict(model.state_dict(), strict=False)
    copies = []
    for kept in (model.noise(batch, 5) >= probability).T:
        x, adjacency = batch.x * kept[:, None], dense_adjacency([graph])
        if drop == "nodes":
            x, adjacency = x[kept], adjacency[kept][:, kept]
        copies.append(plain.embed(plain.convert(Data(x=x, edge_index=adjacency.nonzero().T))))
    assert_close(model(batch), plain.classifier(torch.stack(copies).mean(0)))


def test_dropgnn_takes_runs_and_probability_from_the_training_graphs():
    model = network("dropgnn")
    model.adapt(batch_of([nx.path_graph(4), nx.path_graph(10)]))
    assert (model.runs, model.probability) == (7, 0.25)


def test_dropgnn_loss_and_gradients_whether_or_not_runs_are_grouped(monkeypatch):
    model, batch = network("dropgnn", runs=6).double().eval(), batch_of(awkward_graphs())
    model.probability, labels = 0.2, torch.arange(9) % 2
    runs = model.embed_runs(batch)
    expected = 0.75 * cross_entropy(model(batch), labels)
    expected += 0.25 * sum(cross_entropy(model.auxiliary(run), labels) for run in runs) / 6
    monkeypatch.setitem(dropgnn.GROUP_BYTES, "cpu", 200_000)
    monkeypatch.setattr(dropgnn, "HELD_BYTES", 0)
    actual = model.loss(batch, lambda logits: cross_entropy(logits, labels))
    assert_close(logits_and_gradients(model, actual), logits_and_gradients(model, expected))


def test_kl_divergence_equals_torch():
    mean, log_variance = torch.randn(2, 5, 3, generator=torch.Generator().manual_seed(0))
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum()
    assert_close(cvae.kl_divergence(mean, log_variance), expected)


def test_the_generator_learns_what_neighbours_look_like_and_is_then_frozen():
    """A ring whose labels alternate between 0 and 1, and whose attribute between -2 and 2."""
    parity = torch.arange(20) % 2
    x = torch.cat([one_hot(parity, 3), 4.0 * parity[:, None] - 2], dim=1)
    torch.manual_seed(0)
    generator = cvae.NeighbourGenerator(4)
    generator.fit(x, batch_of([nx.cycle_graph(20)]).edges()[0])
    imagined = generator(torch.randn(20, cvae.LATENT_CHANNELS), x)
    assert (imagined - x.roll(1, 0)).abs().mean() < 0.1
    assert_close(imagined[:, :3].sum(1), torch.ones(20))
    assert not imagined.requires_grad


def test_the_consistency_term_is_the_distance_from_the_sharpened_mean():
    model, batch = network("lagcn", consistency=0.5).double(), batch_of(awkward_graphs())
    draws = []
    loss = model.loss(batch, lambda logits: draws.append(logits.softmax(1)) or logits.new_ones(()))
    sharp = torch.nn.functional.normalize(((draws[0] + draws[1]) / 2) ** 2, p=1)
    distance = sum((draw - sharp).square().sum(1).mean() for draw in draws) / 2
    assert_close(loss, 1 + 0.5 * distance)


def test_dropgnn_refuses_runs_that_would_not_fit_and_says_how_many_would():
    model, star = network("dropgnn"), batch_of([nx.star_graph(999)])
    model.runs = 10**6
    for use in (model.adapt, model):
        with pytest.raises(MemoryError, match=r"24 GB, and the limit is 8 GB.* 333,333 or fewer"):
            use(star)
