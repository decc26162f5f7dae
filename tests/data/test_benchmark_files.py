"""The layouts of OGB and GOOD."""

import gzip
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch_geometric.data import Data, InMemoryDataset

from cosgnn.data.loading import available_datasets, load_dataset
from cosgnn.data.partition import make_splits
from cosgnn.errors import InputError
from tests.data.graph_views import edge_features, edge_sets, label_names

SPLIT = {
    "split/scaffold/train": "3\n0\n",
    "split/scaffold/valid": "1\n",
    "split/scaffold/test": "2\n",
}
RAW = {
    "raw/num-node-list": "2\n1\n3\n2\n",
    "raw/num-edge-list": "1\n0\n2\n1\n",
    "raw/edge": "0,1\n2,0\n1,2\n0,1\n",
    "raw/node-feat": "5,0\n6,1\n7,0\n5,0\n5,1\n5,2\n118,0\n300,0\n",
    "raw/edge-feat": "0\n1\n2\n3\n",
    "raw/graph-label": "1,0.0\n,\n0,\n,1\n",
}


def write_ogb(folder, files):
    for name, text in files.items():
        path = folder / f"{name}.csv.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()))
    return folder


@pytest.mark.parametrize("zipped", [False, True])
def test_ogb_layout(tmp_path, zipped):
    write_ogb(tmp_path / "loose/pcba", RAW | SPLIT)
    shutil.make_archive(tmp_path / "zips/pcba", "zip", tmp_path / "loose")
    folder = tmp_path / ("zips" if zipped else "loose")
    for _ in range(2):
        dataset = load_dataset("ogbg_molpcba", folder)
        assert (dataset.name, dataset.target_kind) == ("ogbg-molpcba", "tasks")
        assert_array_equal(dataset.labels, [[1, 0], [np.nan] * 2, [0, np.nan], [np.nan, 1]])
        assert edge_features(dataset)[1:3] == [(1, {}), (3, {(0, 2): [1], (1, 2): [2]})]
        assert dataset.graphs.node_labels[:, 0].tolist() == [5, 6, 7, 5, 5, 5, 118, 300]
        (split,), kind = make_splits(dataset, 10, 0)
        assert (kind, [s.tolist() for s in split.sets.values()]) == ("official", [[0, 3], [1], [2]])
    assert "ogbg-molpcba" in available_datasets(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"raw/edge": "0,1\n"}, "edge.csv.gz has 1 lines, .* call for 4"),
        ({"raw/edge": "0,1\n2,0\n1,3\n0,1\n"}, "line 3: edge_index names a node outside"),
        ({"split/scaffold/test": "1\n"}, "validation and test sets overlap"),
        ({"split/scaffold/train": "0\n"}, "splits 3 graphs, but .* has 4"),
    ],
)
def test_damaged_ogb_files(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write_ogb(tmp_path / "set", RAW | SPLIT | changes))


def test_a_folder_of_several_sets_is_not_one_of_them(tmp_path):
    write_ogb(tmp_path / "hiv", RAW)
    (tmp_path / "mine.csv").write_text("smiles,label\nC,1\n")
    with pytest.raises(InputError, match="holds several data sets"):
        load_dataset(tmp_path)


def test_rejected_smiles_leave_the_official_split_in_place(tmp_path):
    pytest.importorskip("rdkit")
    mapping = "HIV_active,smiles,mol_id\n0,C1C,\n1,CC,\n0,CCC,\n1,CCCC,\n"
    write_ogb(tmp_path / "ogbg_molhiv", SPLIT | {"mapping/mol": mapping})
    dataset = load_dataset("ogbg-molhiv", tmp_path)
    sets = dataset.splits[0].sets.values()
    assert [dataset.smiles[graphs].tolist() for graphs in sets] == [["CCCC"], ["CC"], ["CCC"]]
    assert label_names(dataset) == ["1", "0", "1"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def write_good(root, family="GOODSST2/length"):
    folder = root / family / "processed"
    folder.mkdir(parents=True)
    for size, subset in enumerate(("train", "id_val", "id_test", "val", "test"), 2):
        items = [
            Data(
                x=torch.full((size, 2), float(label)),
                edge_index=torch.tensor([[0], [size - 1]]),
                y=torch.tensor([[float(label)]]),
                extra=Trap(root / "sprung"),
                width=np.int64(3),
            )
            for label in (1, 0)
        ]
        torch.save(InMemoryDataset.collate(items), folder / f"concept_{subset}.pt")
    return folder


def test_good_files_are_read_without_running_them(tmp_path):
    write_good(tmp_path / "loose")
    shutil.make_archive(tmp_path / "zips/GOODSST2", "zip", tmp_path / "loose")
    for place in ("loose", "zips", "loose/GOODSST2"):
        dataset = load_dataset("GOOD-SST2-length-concept", tmp_path / place)
        assert edge_sets(dataset)[::2] == [(n, {(0, n - 1)}) for n in range(2, 7)]
        assert label_names(dataset) == ["1", "0"] * 5
        assert dataset.graphs.node_attributes[:4].tolist() == [[1, 1], [1, 1], [0, 0], [0, 0]]
    (split,), kind = make_splits(dataset, 10, 0)
    assert kind == "official"
    assert {name: graphs[0] for name, graphs in split.sets.items()} == {
        "train": 0,
        "id_validation": 2,
        "id_test": 4,
        "ood_validation": 6,
        "ood_test": 8,
    }
    assert not (tmp_path / "loose/sprung").exists()


def test_official_files_win_over_the_recipe(tmp_path):
    folder = write_good(tmp_path, "GOODMotif/basis")
    assert load_dataset("good-motif-base-concept", tmp_path).split_origin == "official"
    assert load_dataset("good-motif-base-concept-small", tmp_path).split_origin == "regenerated"
    torch.save(Trap(tmp_path / "sprung"), folder / "concept_val.pt")
    with pytest.raises(InputError, match=r"concept_val.pt does not hold graphs"):
        load_dataset("good-motif-base-concept", tmp_path)
    (folder / "concept_val.pt").write_bytes(b"<html>")
    with pytest.raises(InputError, match=r"concept_val.pt is not a whole file"):
        load_dataset("good-motif-base-concept", tmp_path)
    (folder / "concept_val.pt").unlink()
    with pytest.raises(InputError, match=r"no concept_val.pt"):
        load_dataset("good-motif-base-concept", tmp_path)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("name", "origin"),
    [("ogbg-molpcba", "snap.stanford.edu/.*pcba.zip"), ("good-sst2-length-covariate", "drive")],
)
def test_absent_sets_say_where_to_get_them(tmp_path, name, origin):
    with pytest.raises(InputError, match=f"{name} .*{origin}"):
        load_dataset(name, tmp_path)
