"""Small labelled graphs, and short ways to run a learner on them."""

import networkx as nx
import numpy as np

from bench.data.training_data import TrainingData
from bench.fits import Fit, SearchKey
from bench.methods import METHODS
from bench.methods.classical import ClassicalTrainer
from bench.methods.trainer import Setup
from bench.tasks import TASKS
from cosgnn.classical.kernels.matrix import kernel_values
from cosgnn.data.dataset import Dataset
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


def raw_kernel(kernel, graphs, train=None):
    """The whole unnormalised matrix."""
    scaling = kernel.fit_scaling(graphs, np.arange(graphs.num_graphs) if train is None else train)
    counts = kernel.scaled_histograms(graphs, scaling).counts
    return kernel_values(counts, counts.tocsc(), kernel.intersects)


def fitted(name, graphs, labels, split, outputs=2, task=TASKS[0], metric="accuracy", **config):
    """A finished fit of a method: its result, and its model."""
    classes = tuple(map(str, range(outputs)))
    dataset = Dataset(
        name="d", graphs=graphs, labels=labels, classes=classes, target_kind=task.labels
    )
    structure = compute_structure(graphs)
    data = TrainingData(
        source="", dataset=dataset, splits=[split], structure=structure, task=task, metric=metric
    )
    trainer = ClassicalTrainer(data, Setup(methods=METHODS, epochs=1, device="cpu"))
    fitting = trainer.start(
        Fit(search=SearchKey(name, "", "d", 0), number=0, config=config, seed=0)
    )
    while not fitting.is_over:
        fitting.step()
    return fitting.result(), fitting.model()
