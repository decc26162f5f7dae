"""Hypothesis strategies for graphs."""

from itertools import combinations

import networkx as nx
from hypothesis import strategies as st

seeds = st.integers(0, 2**16)


@st.composite
def small_graphs(draw, max_nodes=9):
    network = nx.empty_graph(draw(st.integers(1, max_nodes)))
    network.add_edges_from(pair for pair in combinations(network, 2) if draw(st.booleans()))
    return network


@st.composite
def unions_of_cliques(draw):
    """Like collaboration graphs: many twins, and cliques that overlap."""
    network = nx.empty_graph(24)
    for clique in draw(st.lists(st.sets(st.integers(0, 23), max_size=12), max_size=8)):
        network.add_edges_from(combinations(clique, 2))
    return network


any_graphs = st.one_of(
    small_graphs(),
    unions_of_cliques(),
    st.builds(nx.gnp_random_graph, st.integers(1, 24), st.floats(0, 1), seeds),
    st.builds(nx.gnm_random_graph, st.integers(30, 80), st.integers(20, 160), seeds),
    st.builds(
        nx.powerlaw_cluster_graph, st.integers(5, 70), st.integers(1, 4), st.just(0.7), seeds
    ),
)
