import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cosgnn import tables
from cosgnn.data.dataset import Cleaning
from cosgnn.data.io import text
from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.errors import InputError
from tests.data.tu_samples import PARTS, tu_members, write_folder, write_zip

BARE = dict.fromkeys(["node_labels", "node_attributes", "edge_labels"])


@pytest.fixture
def load(tmp_path):
    return lambda **changes: load_dataset(write_folder(tmp_path / "changed", **changes))


@pytest.fixture
def clean(tmp_path):
    return load_dataset(write_folder(tmp_path / "clean"))


def test_reads_every_part(clean):
    graphs = clean.graphs
    assert (clean.name, clean.classes, clean.cleaning) == ("TOY", ("-1", "2", "10"), Cleaning())
    assert clean.labels.tolist() == [2, 0, 1]
    assert graphs.node_ptr.tolist() == [0, 3, 5, 6]
    assert graphs.edge_ptr.tolist() == [0, 1, 3, 4, 5, 6, 6]
    assert graphs.neighbours.tolist() == [1, 0, 2, 1, 4, 3]
    assert graphs.node_labels.T.tolist() == [[7, 1, 53, 1, 1, 7]]
    assert graphs.node_attributes[[0, -1]].tolist() == [[0.5, -1], [5.5, 600]]
    assert graphs.edge_labels.T.tolist() == [[0, 0, 1, 1, 2, 2]]
    assert graphs.edge_attributes.shape == (6, 0)
    assert pickle.loads(pickle.dumps(clean)).fingerprint == clean.fingerprint


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "cp1252": lambda text: ("Größe\n" + text).encode("cp1252"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "lines of spaces": lambda text: text.replace("\n", " \n  \n"),
    "no last newline": str.rstrip,
    "no spaces": lambda text: text.replace(" ", ""),
    "tabs": lambda text: text.replace(", ", "\t"),
    "comma and tab": lambda text: text.replace(", ", ",\t"),
    "aligned": lambda text: text.replace(", ", "   "),
    "decimal commas": lambda text: text.replace(", ", ";").replace(".", ","),
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "heading": lambda text: "Exported data\n\nvalue\n" + text,
}


@pytest.mark.parametrize("block_bytes", [8, 1 << 20])
@pytest.mark.parametrize("form", FORMS)
def test_untidy_files_give_the_clean_result(load, clean, form, block_bytes, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block_bytes)
    untidy = load(**{part: FORMS[form](content) for part, content in PARTS.items()})
    assert untidy.fingerprint == clean.fingerprint


@pytest.mark.parametrize(
    "changes",
    [
        {"graph_indicator": "0\n0\n0\n1\n1\n2\n"},
        {"graph_indicator": "1\n1\n1\n5\n5\n900\n"},
        {"node_labels": "7.0\n1.000e+00\n53\n1\n+1\n7\n"},
        {"A": "4,5\n3,2\n1,2\n", "edge_labels": "2\n1\n0\n"},
    ],
)
def test_other_spellings_give_the_clean_result(load, clean, changes):
    assert load(**changes).fingerprint == clean.fingerprint


def test_unsorted_indicator(load, clean):
    lines = {part: PARTS[part].splitlines(keepends=True) for part in PARTS}
    order = [5, 3, 0, 1, 4, 2]
    moved = {
        part: "".join(lines[part][node] for node in order)
        for part in ("graph_indicator", "node_labels", "node_attributes")
    }
    dataset = load(A="3,4\n4,3\n4,6\n6,4\n2,5\n5,2\n", **moved)
    assert dataset.fingerprint == clean.fingerprint
    assert dataset.in_file_order(np.arange(6)).tolist() == order


def test_cleaning_is_counted(load):
    dataset = load(A="1,2\n2,1\n1,2\n1,2\n3,3\n2,3\n", **BARE)
    assert dataset.cleaning == Cleaning(self_loops=1, duplicate_edges=2, one_way_edges=1)
    assert dataset.graphs.neighbours.tolist() == [1, 0, 2, 1]


def test_set_without_edges(load):
    assert load(A="", edge_labels="").graphs.edge_ptr.tolist() == [0] * 7


@pytest.mark.parametrize(
    ("content", "classes", "labels"),
    [
        ("inert\nactive\ninert\n", ("inert", "active"), [0, 1, 0]),
        ("1\n+1\n0.50\n", ("1", "0.50"), [0, 0, 1]),
        ('"a, b"\nNA\n<b>=1\n', ("<b>=1", "NA", "a, b"), [2, 1, 0]),
        ("1_0\n10\n1_0\n", ("1_0", "10"), [0, 1, 0]),
        ("other\nother\n1\n", ("other", "1"), [0, 0, 1]),
        ("caf\u00e9\ncafe\u0301\ntea\n", ("caf\u00e9", "tea"), [0, 0, 1]),
    ],
)
def test_any_class_values(load, content, classes, labels):
    dataset = load(graph_labels=content)
    assert (dataset.classes, dataset.labels.tolist()) == (classes, labels)


def test_node_labels_in_several_columns(load):
    labels = load(node_labels="1, 9\n2, 8\n3, 7\n4, 6\n5, -5\n6, 4\n").graphs.node_labels
    assert labels.T.tolist() == [[1, 2, 3, 4, 5, 6], [9, 8, 7, 6, -5, 4]]


def test_named_node_labels_mean_the_same_in_every_file(load):
    one = load(node_labels="C,1\nN,2\nC,3\nO,4\nCl,5\nN,6\n").graphs.node_labels
    other = load(node_labels="N\nN\nN\nN\nN\nBr\n").graphs.node_labels
    assert one[:, 1].tolist() == [1, 2, 3, 4, 5, 6]
    assert len(set(one[:, 0])) == 4
    assert one[1, 0] == one[5, 0] == other[0, 0] != other[5, 0]


@pytest.mark.parametrize("block_bytes", [4, 1 << 20])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "1,2\n\n2,1\n2,x\n"}, r"TOY_A.txt, line 4: 'x' is not a whole number"),
        ({"A": "1,2\n2,1.5\n"}, r"TOY_A.txt, line 2: '1.5' is not a whole number"),
        ({"A": "1,2\n2,1\n2"}, r"TOY_A.txt, line 3: expected 2 values like line 1, found 1"),
        ({"A": "1,2,1\n"}, r"TOY_A.txt, line 1: expected two node ids, found 3"),
        ({"A": "from,to\n1,2\n\n\n2,7\n"}, r"TOY_A.txt, line 5: there is no node 7"),
        ({"A": "0,1\n"}, r"TOY_A.txt, line 1: there is no node 0. Node ids run from 1"),
        ({"A": "1,2\n1,99999999999999999999\n"}, r"TOY_A.txt, line 2"),
        ({"A": "1,2\r\n3,4\r\n"}, r"line 2: nodes 3 and 4 are in different graphs"),
        ({"A": "<html>\n"}, r"TOY_A.txt, line 1: expected numbers"),
        ({"A": b"\x89PNG\r\n\x1a\n\0"}, r"TOY_A.txt is not text"),
        ({"graph_indicator": ""}, r"TOY_graph_indicator.txt is empty"),
        ({"graph_labels": "1\n2\n"}, r"labels.txt has 2 labels, but .* has 3 graphs"),
        ({"graph_labels": "1\n2\n1\n2\n"}, r"labels.txt has 4 labels, but .* has 3 graphs"),
        ({"graph_labels": "1\nNaN\n2\n"}, r"labels.txt, line 2: 'NaN' is not a class"),
        ({"graph_labels": "1\n1O\n2\n"}, r"labels.txt, line 2: '1O' is not a class"),
        ({"graph_labels": "1,0\n0,1\n1,1\n"}, r"labels.txt, line 1: '1,0' is several values"),
        ({"graph_labels": "a\nb\nA\n"}, r"line 3: 'A' differs from 'a' \(line 1\)"),
        ({"graph_labels": None}, r"has no TOY_graph_labels.txt"),
        ({"node_labels": "1\n2\n"}, r"node_labels.txt has 2 lines .*indicator.txt has 6"),
        ({"node_labels": "1\n2\n3\nx\n5\n6\n"}, r"node_labels.txt, line 4: 'x'"),
        ({"edge_labels": "1\n"}, r"edge_labels.txt has 1 lines .* TOY_A.txt has 6"),
        ({"node_attributes": "1\n2\n\nnan\n4\n5\n6\n"}, r"attributes.txt, line 4: value 1 is NaN"),
        ({"node_attributes": "1\n2\n3\n4\n5\n1e39\n"}, r"line 6: value 1 is infinite"),
        ({"node_attributes": "1,1,1\n2,,2\n"}, r"line 2: an empty value is not a number"),
    ],
)
def test_bad_files_are_named_with_line_and_cause(
    load, changes, message, block_bytes, monkeypatch, tmp_path
):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block_bytes)
    with pytest.raises(InputError, match=message):
        load(**changes)
    assert not list(tmp_path.rglob("*.npz"))


@pytest.mark.parametrize("prefix", ["TOY", "TOY/TOY", "home/me/TOY/raw/TOY", "data\\TOY"])
def test_zip_members_are_found_by_file_name(tmp_path, clean, prefix):
    litter = {"__MACOSX/TOY/._TOY_A.txt": b"\0\5", "._TOY_A.txt": b"\0\5", ".DS_Store": b"\0"}
    dataset = load_dataset(write_zip(tmp_path / "download (1).zip", tu_members(prefix) | litter))
    assert (dataset.name, dataset.fingerprint) == ("TOY", clean.fingerprint)


def test_file_names_in_another_case(tmp_path, clean):
    members = {name.upper(): content for name, content in tu_members().items()}
    assert load_dataset(write_zip(tmp_path / "a.zip", members)).fingerprint == clean.fingerprint


def test_pyg_layout_prefers_the_original_edition(tmp_path, clean):
    write_folder(tmp_path / "TOY/raw")
    write_folder(tmp_path / "TOY/raw_cleaned", graph_labels="0\n0\n1\n")
    for path in ("TOY", "TOY/raw", "TOY/raw/TOY_A.txt"):
        assert load_dataset(tmp_path / path).fingerprint == clean.fingerprint
    assert load_dataset(tmp_path / "TOY/raw_cleaned").classes == ("0", "1")


def test_damaged_zips_are_refused(tmp_path):
    path = write_zip(tmp_path / "TOY.zip")
    whole = path.read_bytes()
    for damaged in (whole[:-40], b"", whole[:45] + b"\xff\xff\xff" + whole[48:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"TOY.zip is not a complete zip"):
            load_dataset(path)


def test_folder_of_no_set_or_of_several(tmp_path):
    with pytest.raises(InputError, match="holds no TU data set"):
        load_dataset(tmp_path)
    write_folder(write_folder(tmp_path, "ONE"), "TWO")
    with pytest.raises(InputError, match="holds 2 data sets"):
        load_dataset(tmp_path)


def test_oversized_file_is_refused_before_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 2000)
    members = tu_members(A="1, 2\n" * 1000)
    with pytest.raises(InputError, match=r"TOY_A.txt holds over .* the limit"):
        load_dataset(write_zip(tmp_path / "TOY.zip", members))


def test_zip_bomb_is_refused_by_its_ratio(tmp_path, clean, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BOMB_BYTES", 10)
    assert load_dataset(write_zip(tmp_path / "TOY.zip")).fingerprint == clean.fingerprint
    with pytest.raises(InputError, match=r"TOY_A.txt unpacks to over .* 200 times its size"):
        load_dataset(write_zip(tmp_path / "TOY.zip", tu_members(A="1, 2\n" * 100_000)))


def test_choice_of_features(clean, load):
    labels, attributes = clean.with_features("labels"), clean.with_features("attributes")
    assert_array_equal(labels.graphs.node_labels, clean.graphs.node_labels)
    assert_array_equal(attributes.graphs.node_attributes, clean.graphs.node_attributes)
    assert labels.graphs.node_attributes.shape == attributes.graphs.node_labels.shape == (6, 0)
    assert len({clean.fingerprint, labels.fingerprint, attributes.fingerprint}) == 3
    assert load(**BARE).with_features("labels").graphs.node_labels.shape == (6, 0)
    with pytest.raises(InputError, match="has node labels but no node attributes"):
        labels.with_features("attributes")
    with pytest.raises(InputError, match="Choose from"):
        clean.with_features("all")


def test_graph_id_without_nodes_is_skipped_with_its_label(load):
    dataset = load(graph_indicator="1\n1\n1\n3\n3\n3\n")
    assert (dataset.classes, dataset.labels.tolist()) == (("2", "10"), [1, 0])
    assert dataset.source_rows.tolist() == [0, 2]
    assert dataset.skipped == ((1, "2", "TOY_graph_labels.txt, line 2", "no nodes"),)


def test_values_and_no_labels(tmp_path):
    folder = write_folder(tmp_path / "TOY", graph_labels=None, graph_attributes="0.5\n-2\n7\n")
    values = load_dataset(folder, options=DataOptions(regression=True))
    assert values.labels.tolist() == [[0.5], [-2], [7]]
    assert load_dataset(folder, options=DataOptions(unlabelled=True)).labels.shape == (3, 0)
    with pytest.raises(InputError, match="Ask for regression"):
        load_dataset(folder)
