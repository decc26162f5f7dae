"""Packed graphs in plain Python, to compare with what a source holds."""

import numpy as np


def edge_sets(dataset):
    """For each graph, its number of nodes and its edges, lower end first."""
    return [(size, set(edges)) for size, edges in edge_features(dataset)]


def edge_features(dataset, part="edge_labels"):
    graphs = dataset.graphs
    near = np.repeat(np.arange(graphs.num_nodes), np.diff(graphs.edge_ptr))
    views = []
    for start, stop in zip(graphs.node_ptr[:-1], graphs.node_ptr[1:], strict=True):
        rows = range(graphs.edge_ptr[start], graphs.edge_ptr[stop])
        both = {
            (int(near[i] - start), int(graphs.neighbours[i] - start)): getattr(graphs, part)[i]
            for i in rows
        }
        assert all(np.array_equal(value, both[v, u]) for (u, v), value in both.items())
        views.append((stop - start, {e: v.tolist() for e, v in both.items() if e[0] < e[1]}))
    return views


def networkx_sets(graphs):
    views = []
    for graph in graphs:
        number = {node: position for position, node in enumerate(graph)}
        edges = {tuple(sorted((number[u], number[v]))) for u, v in graph.edges() if u != v}
        views.append((len(graph), edges))
    return views


def label_names(dataset):
    return [dataset.classes[label] for label in dataset.labels]
