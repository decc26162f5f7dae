import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from torch_geometric.transforms import AddRandomWalkPE

from cosgnn.errors import InputError
from cosgnn.structure import walks
from cosgnn.structure.cache import cached_walks
from tests.graphs import awkward_graphs, graph_lists, pack, pack_with_attributes, to_pyg


@given(graphs=graph_lists(max_nodes=40), steps=st.integers(1, 7))
def test_they_are_the_diagonals_of_the_walks_powers(graphs, steps):
    adjacency = nx.to_numpy_array(nx.disjoint_union_all(graphs))
    walk = adjacency / adjacency.sum(1, keepdims=True).clip(min=1)
    expected = [np.linalg.matrix_power(walk, k + 1).diagonal() for k in range(steps)]
    assert_allclose(walks.return_probabilities(pack(graphs), steps).T, expected, rtol=1e-6)


def test_they_equal_pygs_however_the_work_is_divided(monkeypatch):
    graphs = pack_with_attributes(awkward_graphs())
    whole = cached_walks(graphs, 20)
    assert_allclose(whole, AddRandomWalkPE(20)(to_pyg(graphs)).random_walk_pe, atol=1e-5)
    monkeypatch.setattr(walks, "_JOB_WORK", 700)
    assert_array_equal(walks.return_probabilities(graphs, 20, threads=3), whole)


def test_a_huge_graph_is_refused():
    graphs = pack([nx.path_graph(2), nx.empty_graph(320_000)])
    with pytest.raises(InputError, match=r"Graph 1 .* walk_steps: 0"):
        walks.return_probabilities(graphs, 8)
