import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosgnn.data.damage import remove_edges
from cosgnn.data.loading import load_dataset
from cosgnn.errors import InputError
from tests.data.graph_views import edge_features, edge_sets

DATASET = load_dataset("demo-tasks")
indices = st.lists(st.integers(-150, 149), max_size=6)


@given(indices)
def test_select_keeps_each_graph_whole(chosen):
    selected, whole = DATASET.select(chosen), edge_features(DATASET)
    assert edge_features(selected) == [whole[i] for i in chosen]
    nodes = np.split(DATASET.graphs.node_labels.ravel(), DATASET.graphs.node_ptr[1:-1])
    assert selected.graphs.node_labels.ravel().tolist() == [x for i in chosen for x in nodes[i]]
    np.testing.assert_array_equal(selected.labels, DATASET.labels[chosen])


@given(indices, st.floats(0, 1), st.integers(0, 5))
def test_each_graph_is_damaged_alone(chosen, fraction, seed):
    selected = DATASET.select(chosen)
    damaged = remove_edges(selected, fraction, seed)
    assert damaged.fingerprint == remove_edges(DATASET, fraction, seed).select(chosen).fingerprint
    milder = remove_edges(selected, fraction / 2, seed)
    views = map(edge_features, (damaged, milder, selected))
    for (_, left), (_, more), (_, before) in zip(*views, strict=True):
        assert left.items() <= more.items() <= before.items()
        assert abs(len(before) - len(left) - fraction * len(before)) <= 1


def test_small_fractions_are_not_rounded_away():
    damaged = [remove_edges(DATASET, 0.01, seed) for seed in range(20)]
    left = np.mean([len(dataset.graphs.neighbours) for dataset in damaged])
    assert 1 - left / len(DATASET.graphs.neighbours) == pytest.approx(0.01, rel=0.1)
    assert edge_sets(damaged[0]) != edge_sets(damaged[1])
    with pytest.raises(InputError, match="0 to 1"):
        remove_edges(DATASET, 5, 0)
