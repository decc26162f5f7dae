import gzip
import json
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cosgnn.data.chemistry import molecules
from cosgnn.data.describe.summary import summarise
from cosgnn.data.loading import available_datasets, load_chunks, load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.data.partition import make_splits
from cosgnn.errors import InputError
from tests.data.graph_views import edge_features, label_names

pytest.importorskip("rdkit")

CLEAN = "id,smiles,label,mass\na,CCO,yes,46.5\nb,c1ccccc1,no,78\nc,CC#N,yes,41.25\n"


@pytest.fixture
def load(tmp_path):
    def load(text, name="mols.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return load_dataset(tmp_path / name, options=DataOptions(**options))

    return load


def test_features_have_the_codes_of_ogb(load):
    dataset = load("smiles\nC/C=C/[C@H](N)[O-]\n*c1ccccc1\n[Na+]\n[CH3]\n", unlabelled=True)
    atoms = dataset.in_file_order(dataset.graphs.node_labels).tolist()
    assert atoms[0] == [5, 0, 4, 5, 3, 0, 2, 0, 0]
    assert atoms[3] == [5, 2, 4, 5, 1, 0, 2, 0, 0]
    assert atoms[5] == [7, 0, 1, 4, 0, 0, 2, 0, 0]
    assert atoms[6:8] == [[118, 0, 1, 5, 0, 0, 5, 0, 0], [5, 0, 3, 5, 0, 0, 1, 1, 1]]
    assert (atoms[13][:4], atoms[14][5]) == ([10, 0, 0, 6], 1)
    chain, ring, ion, _ = (sorted(bonds.values()) for _, bonds in edge_features(dataset))
    assert chain == [[0, 0, 0]] * 4 + [[1, 2, 0]]
    assert (ring, ion) == ([[0, 0, 0]] + [[3, 0, 1]] * 6, [])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Screen of SMILES, with a label\n,,,\n" + CLEAN + ",,,\n",
        CLEAN.replace("smiles,label,mass", "SMILES,Label, Mass "),
        CLEAN.replace("78\n", "78,,\nid,smiles,label,mass\n"),
        CLEAN.replace("b,", '"b\nand, ""more""",'),
    ],
)
def test_untidy_files_read_as_the_clean_one(load, text):
    for options in ({}, {"label_columns": "mass", "regression": True}):
        untidy = load(text, **options)
        assert untidy.skipped == ()
        assert untidy.graphs.num_nodes == 12
        assert_array_equal(untidy.labels, load(CLEAN, **options).labels)


def test_a_row_is_not_mistaken_for_the_header(load):
    assert load(",smiles,toxic\n0,C,n\n1,CC,y\n", unlabelled=True).smiles.tolist() == ["C", "CC"]


def test_numbers_as_spreadsheets_and_pandas_write_them(load):
    text = "smiles;y\nC;1\u00a0234,5\nCC;−2\n"
    assert load(text, regression=True).labels.tolist() == [[1234.5], [-2]]
    assert load("smiles,y\nC,1.0\nCC,\nN,0.0\n").classes == ("0", "1")


def test_other_containers(load, tmp_path):
    clean = load(CLEAN)
    assert (clean.name, clean.ids.tolist()) == ("mols", ["a", "b", "c"])
    assert label_names(clean) == ["yes", "no", "yes"]
    parquet = pd.read_csv(tmp_path / "mols.csv").to_parquet()
    assert load_dataset(pd.read_csv(tmp_path / "mols.csv")).fingerprint == clean.fingerprint
    assert load(parquet, "m.parquet").fingerprint == clean.fingerprint
    assert load(gzip.compress(CLEAN.encode()), "m.csv.gz").fingerprint == clean.fingerprint
    assert load_dataset("MOLS", tmp_path).fingerprint == clean.fingerprint
    bare = load("CCO an alcohol\n\nc1ccccc1\tb\nCC#N\n", "new.smi", unlabelled=True)
    assert bare.ids.tolist() == ["an alcohol", "b", ""]
    assert bare.fingerprint == load(CLEAN, unlabelled=True).fingerprint


def test_unusable_rows_shift_neither_labels_nor_splits(load, tmp_path):
    rows = ["C1CC,p", "C,q", "", "CC,", "CCC,r", "C(C)(C)(C)(C)C,s", "CCCC,q", "C is carbon,t"]
    dataset = load("\n".join(["smiles,label", *rows]))
    assert (label_names(dataset), dataset.classes) == (["q", "r", "q"], ("q", "r"))
    assert dataset.source_rows.tolist() == [1, 3, 5]
    assert [(row.row, row.place[-1]) for row in dataset.skipped] == [
        (0, "2"),
        (2, "5"),
        (4, "7"),
        (6, "9"),
    ]
    assert "valence" in dataset.skipped[2].reason
    assert "Skipped 4 of 7" in dataset.notes[0]
    assert [heading for heading, _ in summarise(dataset)].count("Skipped") == 4
    fold = {"test": [0, 1], "model_selection": [{"train": [4, 5, 6], "validation": [2, 3]}]}
    (tmp_path / "mols_splits.json").write_text(json.dumps([fold]))
    (split,) = make_splits(dataset, 10, 0, tmp_path).folds
    assert [dataset.smiles[s].tolist() for s in split.sets.values()] == [["CCCC"], ["CCC"], ["C"]]


def test_chunks_count_over_the_whole_file(load, tmp_path):
    whole = load("smiles\nC\nCC\nx\ny\nCCC\nz\nN\n", unlabelled=True)
    for source in (tmp_path / "mols.csv", whole):
        chunks = list(load_chunks(source, size=2))
        assert [chunk.source_rows.tolist() for chunk in chunks] == [[0, 1], [], [4], [6]]
        assert tuple(row for chunk in chunks for row in chunk.skipped) == whole.skipped
        assert chunks[2].fingerprint == whole.select([2]).fingerprint


def test_tasks_and_values_keep_their_gaps(load):
    text = "smiles,a,b,c\nC,1,,2.5\nCC,0.0,TRUE,>10\nCCC,NA,false,\nN,,,-1e3\n"
    tasks = load(text, label_columns=["a", "B"])
    assert (tasks.target_kind, tasks.classes) == ("tasks", ("a", "b"))
    assert_array_equal(tasks.labels, [[1, np.nan], [0, 1], [np.nan, 0], [np.nan, np.nan]])
    values = load(text, label_columns="c", regression=True)
    assert (values.target_kind, values.labels.tolist()) == ("values", [[2.5], [-1000]])
    assert [row.reason for row in values.skipped] == ["c '>10' is not a finite number", "no label"]


def test_own_splits_groups_and_scaffolds(load):
    rings = ["C1CC1", "c1ccccc1", "C1CCC1", "C1CCNC1"]
    rows = [f"{'C' * n}{ring},{n % 2},{ring},{n}" for ring in rings for n in range(4)]
    text = "\n".join(["smiles,label,series,fold", *rows])
    for column in ("series", "scaffold"):
        splits = make_splits(load(text, group_column=column), 4, 0)
        tests = sorted(split.test["test"].tolist() for split in splits.folds)
        assert (splits.kind, tests) == ("grouped", np.arange(16).reshape(4, 4).tolist())
    folds, kind = make_splits(load(text, split_column="fold"), 10, 0)
    assert (kind, len(folds), folds[1].test["test"].tolist()) == ("user", 4, [1, 5, 9, 13])
    with pytest.raises(InputError, match="is in both the train and the validation set"):
        make_splits(load(text, split_column="fold", group_column="series"), 10, 0)

    marked = text.replace(",0\n", ",TEST\n").replace(",1\n", ",train\n").replace(",2\n", ",Train\n")
    dataset = load(marked.replace(",3", ","), split_column="fold")
    (split,) = make_splits(dataset, 10, 0).folds
    assert dataset.source_rows[split.test["test"]].tolist() == [0, 4, 8, 12]
    assert (len(split.train), len(split.validation["validation"])) == (7, 1)
    assert sorted(np.concatenate(list(split.sets.values()))) == list(range(12))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("smiles,label\n", {}, "no usable graph"),
        ("smiles,label\nxyz,1\n", {}, "no usable graph.*line 2, 'xyz' is not a valid SMILES"),
        ("structure,label\nC,1\n", {}, "no column 'smiles'. It has: structure, label"),
        ("smiles,pIC50\nC,1\n", {}, "cannot tell which column to predict. It has: smiles, pIC50"),
        (CLEAN, {"label_columns": "labl"}, "Did you mean 'label'"),
        ("smiles,label,label\nC,1,0\n", {}, "cannot tell which"),
        ("smiles,label\nC,1,5\n", {}, "line 2: has 3 values"),
        ('smiles,label\nC,"1\nCC,0\n', {}, "line 2: .*double quotes"),
        ("smiles,label\nC,Co\nCC,CO\n", {}, r"line 3: 'CO' differs from 'Co' \(line 2\)"),
        (CLEAN, {"label_columns": "mass"}, "line 2, mass: 46.5 .* Ask for regression"),
        (CLEAN, {"label_columns": ["label", "mass"]}, "line 2, mass: '46.5' is not 0, 1"),
        ("smiles,a,b\nC,0,1\nC,-1,1\n", {"label_columns": ["a", "b"]}, "line 3, a: '-1'"),
        ("smiles;y\nC;1,234\n", {"regression": True}, "line 2, y: .*decimals or thousands"),
        ("smiles,y,s\nC,1,train\nC,0,tset\n", {"split_column": "s"}, "line 3, s: 'tset'"),
        (CLEAN.encode("utf-16-le"), {}, "is not text"),
    ],
)
def test_mistakes_are_named(load, text, options, message):
    with pytest.raises(InputError, match=message):
        load(text, **options)


def test_molecules_are_parsed_once_whatever_the_labels(load, monkeypatch):
    first = load(CLEAN)
    monkeypatch.delattr("cosgnn.data.chemistry.molecules.in_pieces")
    again = load(CLEAN.replace("yes", "maybe"))
    assert_array_equal(again.graphs.node_labels, first.graphs.node_labels)


def test_several_processes_keep_the_order(monkeypatch):
    smiles = ["C" * length for length in (3, 1, 0, 4, 2)]
    monkeypatch.setattr(molecules, "_PIECE", 2)
    monkeypatch.setattr(molecules, "_PIECES_PER_PROCESS", 1)
    reports = []
    graphs, rejected, _ = molecules.molecule_graphs(smiles, lambda *report: reports.append(report))
    assert (np.diff(graphs.node_ptr).tolist(), list(rejected)) == ([3, 1, 0, 4, 2], [2])
    assert reports == [(2, 5), (4, 5), (5, 5)]


def test_without_rdkit(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(InputError, match=r"needs RDKit.*cosgnn\[molecules\]"):
        load(CLEAN)


def test_known_sets_use_only_their_label_columns(load, tmp_path):
    load("mol,CID,Class,pIC50\nC,a,1,9.1\nCC,b,0,3.2\n", "bace.csv")
    dataset = load_dataset("BACE", tmp_path)
    assert (dataset.name, label_names(dataset)) == ("BACE", ["1", "0"])
    assert dataset.graphs.node_attributes.shape == (3, 0)
    assert "BACE" in available_datasets(tmp_path)
    with pytest.raises(InputError, match=r"Download https://\S+/tox21.csv.gz into"):
        load_dataset("tox21", tmp_path)


def test_good_hiv_is_derived_from_the_molecules(load, tmp_path):
    rows = [f"{'C' * (i % 20)}C1{'C' * (2 + i // 10)}1,{i % 2}" for i in range(120)]
    load("\n".join(["smiles,HIV_active", *rows]), "HIV.csv")
    dataset = load_dataset("good-hiv-size-covariate", tmp_path)
    (split,), kind = make_splits(dataset, 10, 0)
    sizes = np.diff(dataset.graphs.node_ptr)
    assert (kind, dataset.shift) == ("regenerated", "size-covariate")
    assert sizes[split.train].min() > sizes[split.validation["ood_validation"]].max()
    for source, options in (("good-hiv-scaffold-covariate", {}), ("hiv", {"shift": "scaffold"})):
        (split,) = make_splits(load_dataset(source, tmp_path, None, DataOptions(**options)), 3, 0)[
            0
        ]
        assert not set(split.train // 10) & set(split.test["ood_test"] // 10)


@pytest.mark.parametrize(
    ("name", "shape", "records"), [("bace", (), 1513), ("clintox", (2,), 1484)]
)
def test_real_molecules(real_data, name, shape, records):
    dataset = load_dataset(name, real_data)
    assert dataset.labels.shape[1:] == shape
    assert len(dataset.labels) + len(dataset.skipped) == records
    assert len(dataset.skipped) < 10
