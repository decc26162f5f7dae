import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cosgnn.data.loading import available_datasets, load_dataset
from cosgnn.data.splits.published import find_published_splits
from cosgnn.structure.compute import compute_structure
from tests.structure.oracle import assert_matches_networkx


def test_every_set_gets_statistics_equal_to_networkx(real_data):
    for name in available_datasets(real_data):
        graphs = load_dataset(name, real_data).graphs
        structure = compute_structure(graphs)
        assert np.isfinite(structure.node).all() and np.isfinite(structure.graph).all()
        by_size = np.argsort(np.diff(graphs.node_ptr))
        assert_matches_networkx(graphs, structure, by_size[: len(by_size) * 2 // 3][::200])


@pytest.mark.parametrize("name", ["AIDS", "IMDB-BINARY"])
def test_reading_agrees_with_pyg(real_data, tmp_path, name):
    from torch_geometric.io import read_tu_data

    with zipfile.ZipFile(available_datasets(real_data)[name]) as archive:
        archive.extractall(tmp_path)
    theirs, slices, sizes = read_tu_data(str(tmp_path / name), name)
    dataset = load_dataset(name, real_data)
    graphs = dataset.graphs
    assert_array_equal(dataset.labels, theirs.y)
    assert_array_equal(graphs.edge_ptr[graphs.node_ptr], slices["edge_index"])
    first_node = np.repeat(graphs.node_ptr[:-1], np.diff(slices["edge_index"]))
    assert_array_equal(graphs.neighbours - first_node, theirs.edge_index[1])
    if width := sizes["num_node_attributes"]:
        np.testing.assert_allclose(graphs.node_attributes, theirs.x[:, :width], rtol=1e-6)
        assert_array_equal(graphs.node_labels[:, 0], theirs.x[:, width:].argmax(1))
        assert_array_equal(graphs.edge_labels[:, 0], theirs.edge_attr.argmax(1))


@pytest.mark.parametrize("name", ["ENZYMES", "NCI1", "IMDB-MULTI"])
def test_published_splits_test_each_graph_once(real_data, name):
    dataset = load_dataset(name, real_data)
    tests = [split.test["test"] for split in find_published_splits(real_data, dataset)]
    assert_array_equal(np.sort(np.concatenate(tests)), np.arange(len(dataset.labels)))
