"""Small labelled graphs, and short ways to run a learner on them."""

import networkx as nx
import numpy as np

from cosgnn.classical.learner import Workspace
from cosgnn.classical.selection import choose_stages, one_thread
from cosgnn.structure.compute import compute_structure
from tests.graphs import awkward_graphs, pack


def labelled(graphs, seed=0, values=(-4, 0, 7)):
    """Pack graphs with random node labels, which the NetworkX graphs get too."""
    rng = np.random.default_rng(seed)
    for graph in graphs:
        nx.set_node_attributes(graph, {v: int(rng.choice(values)) for v in graph}, "label")
    labels = [graph.nodes[v]["label"] for graph in graphs for v in sorted(graph)]
    return pack(graphs, node_labels=np.array(labels, np.int64)[:, None])


def mixed_graphs():
    return [*awkward_graphs(), *(nx.gnp_random_graph(9, 0.4, seed=seed) for seed in range(6))]


def raw_kernel(kernel, graphs, train=None, **options):
    """The whole unnormalised matrix."""
    every = np.arange(graphs.num_graphs)
    matrix = kernel.prepare(Workspace(graphs, **options), every if train is None else train)
    return matrix.block(every, every, np.ones(len(every)))


def choose(learner, graphs, labels, split, num_classes=2, metric="accuracy"):
    """The stage chosen on each validation set, and the curves."""
    features = learner.prepare(Workspace(graphs, compute_structure(graphs)), split.train)
    with one_thread():
        return choose_stages(learner, features, split, labels, num_classes, metric=metric, seed=0)
