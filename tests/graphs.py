"""Small graphs for the tests of kernels, models and training, in packed and in PyG form."""

import networkx as nx
import numpy as np
import torch
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data

from cosgnn.data.packing import pack_graphs
from cosgnn.structure.compute import compute_structure


def awkward_graphs():
    """Symmetric nodes, a hub, isolated nodes, no edges and a single node."""
    lollipop_with_strays = nx.disjoint_union(nx.lollipop_graph(4, 3), nx.empty_graph(2))
    return [
        nx.cycle_graph(6),
        nx.star_graph(90),
        nx.empty_graph(1),
        nx.complete_graph(5),
        nx.balanced_tree(2, 3),
        nx.empty_graph(3),
        lollipop_with_strays,
        nx.gnp_random_graph(14, 0.3, seed=1),
        nx.path_graph(7),
    ]


@st.composite
def graph_lists(draw, max_nodes=9):
    graphs = []
    for size in draw(st.lists(st.integers(1, max_nodes), min_size=1, max_size=4)):
        node = st.integers(0, size - 1)
        graph = nx.empty_graph(size)
        graph.add_edges_from(draw(st.lists(st.tuples(node, node), max_size=2 * size)))
        graph.remove_edges_from(list(nx.selfloop_edges(graph)))
        graphs.append(graph)
    return graphs


def pack(graphs, **features):
    sizes = [len(graph) for graph in graphs]
    starts = np.cumsum([0, *sizes])
    edges = [
        (s + u, s + v) for s, graph in zip(starts, graphs, strict=False) for u, v in graph.edges
    ]
    return pack_graphs(sizes, np.array(edges, np.int64).reshape(-1, 2), **features)[0]


def pack_with_attributes(graphs):
    """Three attributes that follow the degree, so that symmetric nodes stay symmetric."""
    degree = np.array([graph.degree[v] for graph in graphs for v in sorted(graph)])
    attributes = np.stack([np.sin(degree + 1.0), np.cos(3.0 * degree), degree % 2], axis=1)
    return pack(graphs, node_attributes=attributes.astype(np.float32))


def to_pyg(graphs, x=None, dtype=torch.float32):
    """A PyG batch of packed graphs, with their statistics."""
    structure = compute_structure(graphs)
    source = np.repeat(np.arange(graphs.num_nodes), np.diff(graphs.edge_ptr))
    edge_index = torch.tensor(np.stack([source, graphs.neighbours]))
    x = torch.tensor(graphs.node_attributes if x is None else x, dtype=dtype)
    parts = []
    for g in range(graphs.num_graphs):
        first, last = graphs.node_ptr[g : g + 2]
        parts.append(
            Data(
                x=x[first:last],
                edge_index=edge_index[:, graphs.edge_ptr[first] : graphs.edge_ptr[last]] - first,
                node_stats=torch.tensor(structure.node[first:last], dtype=dtype),
                graph_stats=torch.tensor(structure.graph[g : g + 1], dtype=dtype),
            )
        )
    return Batch.from_data_list(parts)


def toy_task(count=36, seed=0):
    """Trees, half of them with two more edges, and node labels that say nothing."""
    rng = np.random.default_rng(seed)
    labels, graphs = np.arange(count) % 2, []
    for label in labels:
        graph = nx.random_labeled_tree(int(rng.integers(5, 12)), seed=int(rng.integers(2**31)))
        missing = list(nx.non_edges(graph))
        graph.add_edges_from(missing[i] for i in rng.permutation(len(missing))[: 2 * label])
        graphs.append(graph)
    node_labels = rng.choice([3, 10], (sum(map(len, graphs)), 1), p=[0.9, 0.1])
    return pack(graphs, node_labels=node_labels), labels
