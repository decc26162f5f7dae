"""A data set of ogbg-molpcba's size, and methods that make up their predictions on it."""

import numpy as np
from scipy.special import expit

from bench.methods import Method
from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import Graphs
from cosgnn.data.splits import Split
from cosgnn.training.spec import FitResult, Selection

GRAPHS, HELD_OUT, TASKS = 437_929, 43_793, 128


def make_dataset() -> Dataset:
    """One node a graph. Of the labels 39% are missing, and 1.4% of the others are positive."""
    rng, nodes = np.random.default_rng(0), np.arange(GRAPHS + 1)
    labels = np.empty((GRAPHS, TASKS), np.float32)
    for task in range(TASKS):
        labels[:, task] = rng.choice([0, 1, np.nan], GRAPHS, p=[0.6015, 0.0085, 0.39])
    graphs = Graphs(
        node_ptr=nodes,
        edge_ptr=np.zeros_like(nodes),
        neighbours=np.empty(0, np.int32),
        node_labels=np.zeros((GRAPHS, 0), np.int64),
        node_attributes=rng.random((GRAPHS, 1), np.float32),
        edge_labels=np.empty((0, 0), np.int64),
        edge_attributes=np.empty((0, 0), np.float32),
    )
    train, validation, test = np.split(nodes[:-1], [-2 * HELD_OUT, -HELD_OUT])
    return Dataset(
        name="wide",
        graphs=graphs,
        labels=labels,
        classes=tuple(f"task {task}" for task in range(TASKS)),
        target_kind="tasks",
        splits=(Split(train=train, validation={"validation": validation}, test={"test": test}),),
        split_origin="user",
    )


class WideTrainer:
    """Each fit of `improving` beats all before it, which is the worst case for the ledger."""

    def __init__(self, data, setup):
        self.data = data

    @staticmethod
    def check(method, space):
        pass

    def run(self, fits):
        for fit in fits:
            rng, split = np.random.default_rng(fit.number), self.data.splits[0]
            skill = fit.number / 32 if fit.search.method == "improving" else rng.random()
            probabilities = {}
            for name, graphs in {**split.validation, **split.test}.items():
                logits = 2 * rng.standard_normal((len(graphs), TASKS), np.float32) - 7
                probabilities[name] = expit(
                    logits + np.float32(3 + skill) * (self.data.dataset.labels[graphs] == 1)
                )
            best = Selection(epoch=1, score=skill, loss=1 - skill / 20, probabilities=probabilities)
            yield FitResult(key=fit.key, status="done", selections={"validation": best})


typical = Method(name="typical", trainer=f"{__name__}:WideTrainer")
improving = Method(name="improving", trainer=f"{__name__}:WideTrainer")
