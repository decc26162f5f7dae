import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cosgnn.data.loading import load_dataset
from cosgnn.data.synthetic.demo import DEMO_SETS
from cosgnn.structure.compute import compute_structure


@pytest.mark.parametrize("name", DEMO_SETS)
def test_structure_tells_the_class_and_size_does_not(name):
    dataset = load_dataset(name)
    assert dataset.fingerprint == load_dataset(name).fingerprint
    graphs = dataset.graphs
    structure = compute_structure(graphs)
    sizes = np.column_stack([np.diff(graphs.node_ptr), np.diff(graphs.edge_ptr[graphs.node_ptr])])
    means = np.add.reduceat(structure.node, graphs.node_ptr[:-1]) / sizes[:, :1]

    def accuracy(features):
        model = make_pipeline(StandardScaler(), LogisticRegression())
        return cross_val_score(model, features, dataset.labels).mean()

    assert accuracy(sizes) < 1 / len(dataset.classes) + 0.12
    assert 0.75 < accuracy(np.column_stack([means, structure.graph])) < 0.99
