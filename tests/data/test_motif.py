import networkx as nx
import numpy as np
import pytest

from cosgnn.data.loading import load_dataset
from cosgnn.data.synthetic.motif import base_graph, generate_motif
from tests.data.graph_views import edge_sets


@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 8, 16])
def test_bases_equal_those_of_networkx(width):
    expected = {
        "wheel": nx.wheel_graph(width),
        "tree": nx.balanced_tree(2, max(1, int(np.log2(width)) - 1)),
        "ladder": nx.ladder_graph(width),
        "star": nx.star_graph(width),
        "path": nx.path_graph(width),
    }
    for base, graph in expected.items():
        size, edges = base_graph(base, width)
        assert (size, sorted(edges)) == (len(graph), sorted(map(tuple, map(sorted, graph.edges))))


def _motifs_and_bases(dataset):
    """Read back from the graphs: the last five nodes are the motif."""
    motifs, bases = [], []
    for size, edges in edge_sets(dataset):
        motif = nx.Graph(edge for edge in edges if edge[0] >= size - 5)
        motifs.append(
            {(6, 3): 0, (5, 0): 1, (6, 0): 2}[len(motif.edges), sum(nx.triangles(motif).values())]
        )
        bases.append([edge for edge in edges if edge[1] < size - 5])
    return np.array(motifs), bases


def test_base_covariate_shift():
    dataset = generate_motif("motif", "base", "covariate", 1500)
    (split,) = dataset.splits
    motifs, bases = _motifs_and_bases(dataset)
    assert [len(graphs) for graphs in split.sets.values()] == [900, 150, 150, 150, 150]
    assert np.mean(motifs == dataset.labels) == pytest.approx(0.933, abs=0.02)
    widths = np.diff(dataset.graphs.node_ptr) - 5
    assert set(widths[split.test["ood_test"]]) == set(range(5, 16))
    for graph in split.test["ood_test"]:
        assert set(nx.path_graph(widths[graph]).edges) <= set(bases[graph])
    for graph in split.validation["ood_validation"]:
        assert set(nx.star_graph(int(widths[graph]) - 1).edges) <= set(bases[graph])


def test_size_gives_the_class_away_in_training_only():
    dataset = generate_motif("motif", "size", "concept", 1000)
    is_large, is_first = np.diff(dataset.graphs.node_ptr) > 35, dataset.labels == 0
    large_share = {
        name: is_large[graphs][is_first[graphs]].mean()
        for name, graphs in dataset.splits[0].sets.items()
    }
    assert large_share["train"] < 0.15 < 0.4 < large_share["ood_test"]


def test_is_labelled_as_regenerated_and_never_changes():
    dataset = load_dataset("GOOD-Motif-size-covariate-small")
    assert (dataset.split_origin, dataset.shift) == ("regenerated", "size-covariate")
    assert "Regenerated" in dataset.notes[0]
    assert dataset.fingerprint == "ac15f5ae77729b29e60da7a9224981f0"
