"""Named benchmarks: their downloads, local copies, splits, tasks and metrics."""

import gzip
import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

import bench
from bench.data.training_data import load_datasets
from bench.study.plan import make_plan
from cosgnn.data.loading import available_datasets, load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.data.sources.download import named_folder
from cosgnn.data.splits.scaffolds import scaffold_split
from cosgnn.errors import InputError
from search_spaces.study import load_study
from tests.data.graph_views import edge_features
from tests.data.test_benchmark_files import RAW, SPLIT, Trap
from tests.data.tu_samples import tu_members, write_zip

RINGS = [f"C1{'C' * size}1" for size in range(2, 12)]
BY_SCAFFOLD = DataOptions(split_column="scaffold")


@pytest.fixture(autouse=True)
def _no_data_folder(monkeypatch):
    monkeypatch.delenv("COSGNN_DATA", raising=False)


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def as_in_a_sweep(name, **keys):
    plan = make_plan(load_study(methods=["majority"], datasets=[name], **keys))
    (data,) = load_datasets(plan.study, lambda *_: None).values()
    return data


def rows_of_sets(dataset):
    return [dataset.source_rows[graphs].tolist() for graphs in dataset.splits[0].sets.values()]


def zinc_files(protocol, trap):
    def molecule(number):
        bonds = torch.tensor([[0, 1, 0], [1, 0, number % 3 + 1], [0, number % 3 + 1, 0]])
        return {
            "num_atom": 3,
            "atom_type": torch.tensor([0, number, 2], dtype=torch.int8),
            "bond_type": bonds.to(torch.int8),
            "logP_SA_cycle_normalized": torch.tensor([0, number / 4])[1:],
            "other": Trap(trap),
        }

    parts = {"train": range(5), "val": range(5, 8), "test": range(8, 10)}
    pickles = {
        f"molecules/{part}.pickle": pickle.dumps([*map(molecule, numbers)], protocol)
        for part, numbers in parts.items()
    }
    indices = {"train.index": b"4,0,2\r\n", "val.index": b"1\n", "test.index": b"0,1\n"}
    return {"molecules.zip": zipped(pickles), **indices}


@pytest.mark.parametrize("protocol", [2, 4])
def test_zinc_is_downloaded_once_and_its_pickles_run_nothing(server, tmp_path, protocol):
    files = zinc_files(protocol, tmp_path / "trap")
    server.files |= {f"/zinc-12k/{name}": content for name, content in files.items()}
    server.faults += [503, "break off"]
    reports = []
    dataset = load_dataset("ZINC_12K", progress=lambda *report: reports.append(report))
    assert (len(files["molecules.zip"]),) * 2 in reports
    assert not (tmp_path / "trap").exists()
    assert_allclose(dataset.labels[:, 0] * 4, [4, 0, 2, 6, 8, 9])
    assert dataset.graphs.node_labels[1::3, 0].tolist() == [4, 0, 2, 6, 8, 9]
    assert edge_features(dataset)[0] == (3, {(0, 1): [1], (1, 2): [2]})
    assert rows_of_sets(dataset) == [[0, 1, 2], [3], [4, 5]]

    data = as_in_a_sweep("zinc-12k")
    assert (data.task.name, data.metric, data.split_kind) == ("regression", "mae", "official")
    assert data.dataset.graphs.edge_labels.shape[1] == 1
    assert len(server.requests) == 6 and "zinc-12k" in available_datasets()
    with pytest.raises(InputError, match="Use --task regression"):
        as_in_a_sweep("zinc-12k", task="classification")


def test_an_index_beyond_the_pickle_is_one_message(server, tmp_path):
    files = zinc_files(4, tmp_path / "trap") | {"val.index": b"7\n"}
    server.files |= {f"/zinc-12k/{name}": content for name, content in files.items()}
    with pytest.raises(InputError, match=r"val\.pickle is not a whole pickle"):
        load_dataset("zinc-12k")


def test_zinc_in_the_tu_format(tmp_path):
    members = tu_members("ZINC12k", graph_attributes="0.5\n1.5\n-2\n")
    write_zip(tmp_path / "data/ZINC12k.zip", members)
    with pytest.raises(InputError, match=r"no zinc-12k_splits\.json"):
        load_dataset("zinc-12k", tmp_path / "data")
    fold = {"test": [0], "model_selection": [{"train": [2], "validation": [1]}]}
    (tmp_path / "data/ZINC12k_splits.json").write_text(json.dumps([fold]))
    dataset = load_dataset("zinc-12k", tmp_path / "data")
    assert (dataset.labels.ravel().tolist(), dataset.has_bond_types) == ([0.5, 1.5, -2], True)
    assert rows_of_sets(dataset) == [[2], [1], [0]]


def test_an_ogb_set_is_downloaded_with_its_task_and_metric(server):
    texts = RAW | SPLIT | {"raw/graph-label": "0.5\n1.5\n2.25\n-1\n"}
    members = {f"lipophilicity/{n}.csv.gz": gzip.compress(t.encode()) for n, t in texts.items()}
    server.files["/ogbg-mollipo/lipophilicity.zip"] = zipped(members)
    data = as_in_a_sweep("ogbg-mollipo")
    assert (data.task.name, data.metric, data.split_kind) == ("regression", "rmse", "official")
    assert data.dataset.labels.ravel().tolist() == [0.5, 1.5, 2.25, -1]


def test_a_web_page_is_not_kept_and_a_damaged_table_is_fetched_again(server):
    server.files["/ClinTox/clintox.csv.gz"] = b"\n<html>Sign in</html>"
    with pytest.raises(InputError, match=r"not a whole clintox\.csv\.gz\. Download https://"):
        load_dataset("clintox")
    assert list(named_folder("ClinTox").iterdir()) == []
    table = b"smiles,FDA_APPROVED,CT_TOX\nC,1,0\nCC,0,1\n"
    server.files["/ClinTox/clintox.csv.gz"] = gzip.compress(table)
    for _ in range(2):
        assert load_dataset("clintox").labels.tolist() == [[1, 0], [0, 1]]
        (named_folder("ClinTox") / "clintox.csv.gz").write_bytes(table[:-7])
    assert len(server.requests) == 3


def test_the_peptides_values_are_standardised_and_a_rejected_row_moves_no_other(server):
    table = b"SMILES,aminoseq,mass,length\nC,A,10,1\nC1C,B,20,2\nCC,C,30,5\nCN,D,50,6\nCO,E,70,8\n"
    lists = json.dumps({"train": [4, 1, 0], "valid": [2], "test": [3]}).encode()
    server.files["/peptides-struct/peptides_struct.csv"] = table
    server.files["/peptides-struct/lrgb_splits_peptides_struct.json"] = lists
    data = as_in_a_sweep("peptides-struct")
    values = pd.read_csv(io.BytesIO(table)).drop(1)[["mass", "length"]]
    assert_allclose(data.dataset.labels, (values - values.mean()) / values.std(), atol=1e-6)
    assert (data.metric, rows_of_sets(data.dataset)) == ("mae", [[0, 4], [2], [3]])


def test_a_run_on_a_file_of_a_name_that_has_been_shipped_since_goes_on(tmp_path, monkeypatch):
    parts = ["train"] * 6 + ["val", "val", "test", "test"]
    table = {"smiles": RINGS, "a": [0, 1] * 5, "b": [1, 0] * 5, "split": parts}
    (folder := tmp_path / "data").mkdir()
    pd.DataFrame(table).to_csv(folder / "peptides-func.csv", index=False)
    new = as_in_a_sweep("peptides-func", data_dir=folder)
    assert (new.dataset.classes, new.metric, new.split_kind) == (("a", "b"), "auprc", "official")

    keys = {"out": tmp_path / "run", "serial": True, "report": False}
    with monkeypatch.context() as patch:
        patch.setattr("bench.data.reading.DATA_VERSION", 2)
        study = {"datasets": ["peptides-func"], "data_dir": folder, "label_columns": "a"}
        bench.sweep(methods=["majority"], folds=3, **study, **keys)
    assert bench.sweep(repeats=2, **keys).complete
    about = json.loads((tmp_path / "run/run.json").read_text())["datasets"]["peptides-func"]
    assert (about["version"], about["splits"]) == (2, "stratified")


@pytest.mark.parametrize("seed", range(10))
def test_the_scaffold_split_keeps_groups_whole_and_within_their_shares(seed):
    scaffolds = np.random.default_rng(seed).zipf(1.3, 300) - 2
    sets, count = scaffold_split(scaffolds).sets.values(), np.sum(scaffolds >= 0)
    train, validation, _ = map(len, sets)
    assert sorted(np.concatenate([*sets])) == np.flatnonzero(scaffolds >= 0).tolist()
    assert sum(len(set(scaffolds[rows])) for rows in sets) == len(set(scaffolds) - {-1})
    assert (train, train + validation) == (int(0.8 * count), int(0.9 * count))


def test_which_rows_take_part_in_the_scaffold_split():
    def split(smiles, labels):
        frame = pd.DataFrame({"smiles": smiles, "label": labels})
        return rows_of_sets(load_dataset(frame, options=BY_SCAFFOLD))

    labels = [0, 1] * 5
    assert split(RINGS, labels) == [[*range(2, 10)], [1], [0]]
    assert split([*RINGS, "CN(C)(C)C", "C1C"], [*labels, 0, 0]) == split(RINGS, labels)
    assert split(RINGS, [*labels[:9], None]) == [[*range(2, 9)], [1], [0]]
    assert split([*RINGS[:9], "C[AlH3](C)C"], labels) == [[*range(2, 9)], [1], [0]]
    isomers = ["C1CC[C@H]2CCCC[C@H]2C1", "C1CC[C@H]2CCCC[C@@H]2C1"]
    assert split([*isomers, *RINGS[:8]], labels)[1:] == [[1], [0]]
    with pytest.raises(InputError, match="split by scaffold: the train set has no usable graph"):
        split(["CC", "CO", "CN"], [0, 1, 0])


def test_an_ogb_name_takes_the_table_of_moleculenet_and_says_so(tmp_path, server):
    pd.DataFrame({"smiles": RINGS, "p_np": [0, 1] * 5}).to_csv(tmp_path / "BBBP.csv")
    data = as_in_a_sweep("ogbg-molbbbp", data_dir=tmp_path)
    assert (data.dataset.name, data.split_kind, data.metric) == (
        "ogbg-molbbbp",
        "scaffold",
        "auroc",
    )
    assert "MoleculeNet's table" in data.dataset.notes[0] and server.requests == []


@pytest.mark.parametrize("name", ["bace", "bbbp"])
def test_the_scaffold_split_is_the_official_one(real_data, name):
    official, ours = (
        load_dataset(f"ogbg-mol{name}", real_data),
        load_dataset(name, real_data, None, BY_SCAFFOLD),
    )
    assert (official.split_origin, ours.split_origin) == ("official", "scaffold")
    np.testing.assert_equal(ours.splits[0].sets, official.splits[0].sets)
