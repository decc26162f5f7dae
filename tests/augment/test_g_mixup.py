import networkx as nx
import numpy as np
from hypothesis import given
from torch.testing import assert_close

from cosgnn.augment.g_mixup import MixGraphons
from cosgnn.augment.preparation import graphons
from cosgnn.data.dataset import Dataset
from cosgnn.data.prepared import Prepared
from cosgnn.structure.compute import compute_structure
from tests.augment.helpers import spec
from tests.graphs import graph_lists, pack
from tests.training.fits import LABELS, SPLIT, engine


def graphon_of(graphs, resolution):
    packed = pack(graphs)
    ranking = graphons.rank_nodes(packed, np.arange(len(graphs)))
    return graphons.estimate_graphon(packed, ranking, resolution)


def mix(data, labels, **options):
    labels = np.array(labels)
    return MixGraphons(**options)(data, np.arange(len(labels)), labels, 3, np.random.default_rng(0))


def test_complete_graphs_give_ones_off_the_diagonal():
    np.testing.assert_allclose(graphon_of([nx.complete_graph(9)] * 3, 9), 1 - np.eye(9), atol=1e-12)


@given(graph_lists(max_nodes=12))
def test_a_graphon_is_the_thresholded_svd_of_the_mean_aligned_matrix(graphs):
    mean = np.zeros((12, 12))
    for graph in graphs:
        order = sorted(graph, key=lambda v, graph=graph: -graph.degree[v])
        mean[: len(graph), : len(graph)] += nx.to_numpy_array(graph, order) / len(graphs)
    u, s, vt = np.linalg.svd(mean[:7, :7])
    expected = np.clip(u * np.where(s < 0.2 * np.sqrt(7), 0, s) @ vt, 0, 1)
    np.testing.assert_allclose(graphon_of(graphs, 7), expected, atol=1e-9)


def test_edges_features_and_labels_mix_in_one_proportion():
    """Class 0 is complete with node label 5, class 2 is edgeless with node label 7."""
    graphs = [nx.complete_graph(24)] * 10 + [nx.empty_graph(24)] * 10
    packed = pack(graphs, node_labels=np.repeat([5, 7], 240)[:, None])
    data, targets = mix(
        Prepared(packed, compute_structure(packed)), [0] * 10 + [2] * 10, mixup_ratio=10
    )
    np.testing.assert_allclose(targets.sum(1), np.ones(200), rtol=1e-6)
    lesser = np.sort(targets)[:, 1]
    assert not targets[:, 1].any() and (lesser >= 0.1).all() and (lesser <= 0.2).all()

    sampled, by_mixture = data.graphs, (10, 20)
    density = np.diff(sampled.edge_ptr[sampled.node_ptr]) / (24 * 23)
    fives = np.add.reduceat(sampled.node_labels[:, 0] == 5, sampled.node_ptr[:-1], dtype=int)
    for share, noise in (density, 0.02), (fives / np.diff(sampled.node_ptr), 0.06):
        means = share.reshape(by_mixture).mean(1)
        np.testing.assert_allclose(means, targets[::20, 0], atol=noise)
    own = compute_structure(sampled)
    np.testing.assert_equal((data.structure.node, data.structure.graph), (own.node, own.graph))


def test_features_follow_the_degree_rank():
    packed = pack([nx.star_graph(9)] * 4, node_labels=np.tile([1] + [0] * 9, 4)[:, None])
    sampled = mix(Prepared(packed), [0, 1, 0, 1]).data.graphs
    np.testing.assert_equal(sampled.node_labels[:, 0], np.diff(sampled.edge_ptr) == 9)


def test_dense_samples_borrow_their_clique_statistics():
    """Counting the maximal cliques of a random graph this dense would be refused."""
    packed = pack([nx.complete_graph(200), nx.empty_graph(200)] * 2)
    data, targets = mix(Prepared(packed, compute_structure(packed)), [0, 1] * 2, mixup_ratio=2)
    assert targets[:, 0].max() > 0.8
    columns = dict(zip(data.structure.node_names, data.structure.node.T, strict=True))
    assert set(columns["clique_size"]) == {1, 200}
    np.testing.assert_equal(columns["degree"], np.diff(data.graphs.edge_ptr))


def test_an_epoch_minimises_cross_entropy_over_real_and_soft_labels():
    trainer = engine().trainer(spec("g-mixup-gcn", batch_size=64, options={"dropout": 0.0}))
    graphs = trainer.with_synthetic(SPLIT.train)
    assert graphs[23:].tolist() == [36, 37, 38, 39]
    trainer.set_labels(SPLIT.train, LABELS[SPLIT.train])

    def finish(work):
        try:
            while True:
                next(work)
        except StopIteration as stop:
            return stop.value

    targets = np.concatenate([np.eye(2)[LABELS[SPLIT.train]], trainer.synthetic])
    expected = -(targets * finish(trainer.predict(graphs))).sum(1).mean()
    assert_close(finish(trainer.train(graphs)).item(), expected, rtol=1e-5, atol=0)


def test_huge_graphs_are_refused_up_front():
    def dataset(size):
        graphs = pack([nx.empty_graph(size)])
        return Dataset(name="", graphs=graphs, labels=np.zeros(1, int), classes=("a",))

    assert graphons.unsupported_reason(dataset(4000)) is None
    assert "4,001 nodes" in graphons.unsupported_reason(dataset(4001))
