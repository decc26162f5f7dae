"""PyG's tensors must give the labels and attributes that they were made from."""

import json
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch
from numpy.testing import assert_array_equal
from torch_geometric.data import Data
from torch_geometric.datasets import TUDataset
from torch_geometric.transforms import Constant, OneHotDegree
from torch_geometric.utils import from_smiles

from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.errors import InputError
from tests.data.graph_views import label_names
from tests.data.tu_samples import write_folder


def _path(x, **more):
    ends = torch.arange(len(x) - 1)
    edges = torch.stack([torch.cat([ends, ends + 1]), torch.cat([ends + 1, ends])])
    return Data(x=torch.as_tensor(x), edge_index=edges, **{"y": 0} | more)


def _assert_equals_files(root, name, attributes):
    files = load_dataset(root / name / "raw").graphs
    source = TUDataset(root, name, use_node_attr=attributes, use_edge_attr=attributes)
    graphs = load_dataset(source).graphs
    for owner in ("node", "edge"):
        labels, numbers = (getattr(files, f"{owner}_{kind}") for kind in ("labels", "attributes"))
        assert_array_equal(getattr(graphs, f"{owner}_labels"), labels - labels.min(axis=0))
        assert_array_equal(
            getattr(graphs, f"{owner}_attributes"), numbers if attributes else numbers[:, :0]
        )


@pytest.mark.parametrize("attributes", [False, True])
@pytest.mark.parametrize("node_labels", ["3, 1\n7, 1\n3, 2\n4, 2\n7, 1\n", None])
def test_tudataset_equals_its_files(tmp_path, attributes, node_labels):
    write_folder(
        tmp_path / "TOY/raw",
        A="1, 2\n2, 1\n3, 4\n4, 3\n4, 5\n5, 4\n",
        graph_indicator="1\n1\n2\n2\n2\n",
        graph_labels="0\n1\n",
        node_labels=node_labels,
        node_attributes="23, 1\n10, 0\n-4, 1\n7, 1\n0, 0\n",
        edge_labels="1\n1\n3\n3\n1\n1\n",
        edge_attributes="0.5\n0.5\n1\n1\n2\n2\n",
    )
    _assert_equals_files(tmp_path, "TOY", attributes)


@pytest.mark.parametrize("name", ["MUTAG", "BZR"])
def test_real_tudataset_equals_its_zip(real_data, tmp_path, name):
    (raw := tmp_path / name / "raw").mkdir(parents=True)
    with zipfile.ZipFile(next(real_data.rglob(f"{name}.zip"))) as archive:
        for member in archive.namelist():
            if Path(member).name.startswith(f"{name}_"):
                (raw / Path(member).name).write_bytes(archive.read(member))
    _assert_equals_files(tmp_path, name, attributes=True)


@pytest.mark.parametrize("dtype", [torch.float, torch.long, torch.bool])
def test_one_hot_of_any_type(dtype):
    items = [_path(torch.eye(5)[[1, 3, 3]].to(dtype))]
    dataset = load_dataset(items)
    assert dataset.graphs.node_labels.tolist() == [[1], [3], [3]]
    assert "x[0:5] is one-hot" in dataset.notes[0]
    for options in (DataOptions(version=1), DataOptions(node_attributes="x")):
        kept = load_dataset(items, options=options).graphs
        assert kept.node_labels.shape[1] + kept.node_attributes.shape[1] == 5


def test_new_graphs_are_read_by_the_layout_of_training():
    def graph(kinds, mass):
        data = _path(torch.eye(4)[kinds])
        return Constant(mass)(OneHotDegree(3)(data))

    trained = load_dataset([graph([0, 1, 2], 1.0), graph([1, 1], 2.5)])
    kinds, degrees = trained.graphs.node_labels.T
    end = degrees[0]
    assert (kinds.tolist(), (degrees - end).tolist()) == ([0, 1, 2, 1, 1], [0, 1, 0, 0, 0])
    assert trained.graphs.node_attributes.ravel().tolist() == [1, 1, 1, 2.5, 2.5]
    options = DataOptions(**json.loads(json.dumps(asdict(trained.options))))
    assert options == trained.options
    options = replace(options, unlabelled=True)

    new = load_dataset([graph([1, 1], 1.0)], options=options).graphs
    assert (new.node_labels.tolist(), new.node_attributes.tolist()) == ([[1, end]] * 2, [[1]] * 2)
    unseen = load_dataset([graph([3, 0], 0.0)], options=options).graphs
    assert unseen.node_labels.tolist() == [[-1, end], [0, end]]
    for x, cause in (
        (torch.ones(2, 9), r"graph 1: a row of x\[0:3\] has several ones"),
        (torch.full((2, 9), 0.5), "graph 1: .* holds more than 0 and 1"),
    ):
        with pytest.raises(InputError, match=cause):
            load_dataset([graph([0, 0], 1.0), _path(x)], options=options)
    with pytest.raises(InputError, match="x has 4 columns"):
        load_dataset([_path(torch.eye(4))], options=options)


def test_attributes_of_training_stay_attributes():
    options = load_dataset([_path([[0.3, 0.7], [1, 0]])]).options
    new = load_dataset([_path(torch.eye(2))], options=options)
    assert new.graphs.node_attributes.tolist() == [[1, 0], [0, 1]]


def test_whole_numbers_as_floats():
    pytest.importorskip("rdkit")
    codes = [from_smiles(text).update({"y": 0}) for text in ("CCO", "c1ccccc1N", "O")]
    floats = [d.clone().update({"x": d.x.float(), "edge_attr": d.edge_attr.float()}) for d in codes]
    assert load_dataset(floats).fingerprint == load_dataset(codes).fingerprint
    counts = load_dataset([_path([[4.0], [17.0]])])
    assert counts.graphs.node_attributes.tolist() == [[4], [17]]
    assert "name x with node_labels" in counts.notes[0]


def test_unused_tensors_are_noted():
    more = {"pos": torch.rand(3, 2), "z": torch.ones(3), "edge_weight": torch.rand(4)}
    notes = load_dataset([_path(torch.rand(3, 1), idx=torch.tensor([5]), **more)]).notes
    assert [note.partition(" are not used")[0] for note in notes] == [
        "The node attributes pos, z",
        "The edge attributes edge_weight",
    ]


def test_labels_of_graphs():
    x = torch.rand(4, 1)
    one_hot = load_dataset([_path(x, y=torch.eye(3)[[i]]) for i in (2, 0, 1)])
    assert (one_hot.target_kind, label_names(one_hot)) == ("classes", ["2", "0", "1"])
    assert label_names(load_dataset([_path(x, y=torch.tensor([y])) for y in (1.0, 0.0)])) == [
        "1",
        "0",
    ]
    for sizes in ((4, 4), (4, 2)):
        with pytest.raises(InputError, match="y has a row for each node"):
            load_dataset([_path(x[:size], y=torch.ones(size)) for size in sizes])
