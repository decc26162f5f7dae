"""Small runs to export from."""

import networkx as nx
import numpy as np

import bench
from bench.methods import METHODS
from cosgnn.data.dataset import Dataset
from search_spaces.space import load_spaces
from tests.graphs import pack

MODELS = "tests.export.models"


def small_dataset(count=18):
    """With features of all four kinds, and with labels in words."""
    graphs = [nx.gnm_random_graph(6 + i % 7, 7 + i % 9, seed=i) for i in range(count)]
    bare, rng = pack(graphs), np.random.default_rng(0)
    near = np.repeat(np.arange(bare.num_nodes), np.diff(bare.edge_ptr))
    mark = rng.integers(3, size=bare.num_nodes)
    bond = (mark[near] + mark[bare.neighbours])[:, None]
    features = {
        "node_labels": mark[:, None],
        "node_attributes": rng.random((bare.num_nodes, 2), np.float32),
        "edge_labels": bond,
        "edge_attributes": bond.astype(np.float32) / 2,
    }
    packed = type(bare)(**vars(bare) | features)
    return Dataset(name="small", graphs=packed, labels=np.arange(count) % 2, classes=("no", "yes"))


def sweep(out, methods, datasets=None, **options):
    small = {"hidden_channels": 8, "num_layers": 2}
    axes = {
        name: load_spaces("default").of(name).axes for name in set(methods) & {*METHODS} - {"auto"}
    }
    own = {name: {k: v for k, v in small.items() if k in axes[name]} for name in axes}
    settings = {"trials": 1, "folds": 3, "epochs": 2, "space": {"base": "default", "methods": own}}
    result = bench.sweep(
        methods=methods,
        datasets=datasets or {"small": small_dataset()},
        out=out,
        serial=True,
        report=False,
        device="cpu",
        **settings | options,
    )
    assert result.complete, result.problems
    return result


def assert_as_in_run(predictor, run, source, fold=0):
    """The exported fold predicts the validation and test graphs as the sweep's own fit did."""
    about = predictor.description
    stored = bench.load_predictions(run, about.method, about.dataset, fold)
    predicted = predictor.predict(source).iloc[stored.graph]
    columns = [f"p({name})" for name in about.classes]
    np.testing.assert_allclose(predicted[columns], stored[columns], atol=2e-5)
