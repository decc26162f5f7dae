"""The same graphs, written in each format by other libraries, must read alike."""

import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset

from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.data.tabular.labels import category_code
from cosgnn.errors import InputError
from tests.data.graph_views import edge_features, edge_sets, label_names, networkx_sets
from tests.data.tu_samples import write_folder

FEATURES = DataOptions(
    node_labels="element", node_attributes="charge", edge_labels="order", edge_attributes="length"
)
TABLES = {
    "edges.csv": "graph,source,target\ng1,a,b\ng2,a,c\ng1,b,c\n",
    "nodes.csv": "graph,node,kind\ng2,a,N\ng1,a,C\ng1,b,O\ng2,c,C\ng1,c,C\ng2,z,7\n",
    "labels.csv": "graph,label\ng1,toxic\ng2,safe\n",
}


@pytest.fixture
def graphs():
    made = []
    for i, size in enumerate([4, 1, 7, 3, 5, 6, 2, 8, 5, 4, 6]):
        graph = nx.relabel_nodes(nx.gnp_random_graph(size, 0.5, seed=i), "n{}".format)
        graph.graph["label"] = ("safe", "toxic", "odd")[i % 3]
        for j, node in enumerate(graph):
            graph.nodes[node].update(element="CNO"[(i + j) % 3], charge=i - j / 4, secret=i % 3)
        for j, edge in enumerate(graph.edges):
            graph.edges[edge].update(order=j % 3, length=j + 0.5)
        made.append(graph)
    return made


@pytest.fixture
def tables(tmp_path):
    def load(options=None, **changes):
        folder = tmp_path / "mine"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name, text in (TABLES | {f"{k}.csv": v for k, v in changes.items()}).items():
            if text is not None:
                (folder / name).write_text(text)
        return load_dataset(folder, options=DataOptions(**options or {}))

    return load


def test_networkx(graphs):
    dataset = load_dataset(graphs, options=FEATURES)
    nodes = [values for graph in graphs for values in graph.nodes.values()]
    assert edge_sets(dataset) == networkx_sets(graphs)
    assert label_names(dataset) == [graph.graph["label"] for graph in graphs]
    assert dataset.graphs.node_attributes.tolist() == [[node["charge"]] for node in nodes]
    assert dataset.graphs.node_labels.tolist() == [[category_code(n["element"])] for n in nodes]
    assert edge_features(dataset, "edge_attributes")[2][1] == {
        (int(u[1:]), int(v[1:])): [length] for u, v, length in graphs[2].edges(data="length")
    }
    bare = load_dataset(graphs)
    assert bare.graphs.node_labels.size + bare.graphs.node_attributes.size == 0
    assert "element, charge, secret are not used" in bare.notes[0]


def test_networkx_oddities():
    multi = nx.MultiDiGraph([((0, 0), "b"), ((0, 0), "b"), ("b", "b")], label=np.int64(3))
    nx.set_node_attributes(multi, {(0, 0): np.array([1.0, 2]), "b": torch.ones(2)}, "x")
    dataset = load_dataset([nx.Graph(label=1), multi], options=DataOptions(node_attributes="x"))
    assert (edge_sets(dataset), dataset.classes) == ([(2, {(0, 1)})], ("3",))
    assert dataset.graphs.node_attributes.tolist() == [[1, 2], [1, 1]]
    assert dataset.skipped[0].reason == "no nodes"
    multi.add_node("c")
    with pytest.raises(InputError, match="graph 0, node 'c', x: has 0 values, not 2"):
        load_dataset(multi, options=DataOptions(node_attributes="x"))


def test_text_labels_mean_the_same_in_every_file(tables, tmp_path):
    codes = tables({"node_labels": "kind"}).graphs.node_labels.ravel().tolist()
    later = write_folder(tmp_path / "tu", node_labels="O\nO\nN\nC\nC\nS\n")
    assert load_dataset(later).graphs.node_labels.ravel()[[3, 0, 2]].tolist() == [
        codes[0],
        codes[1],
        codes[3],
    ]
    assert (codes[0], codes[-1]) == (0x6B23C0D5F35D1, 7)  # Exported models hold these numbers.


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_tables(graphs, tmp_path, suffix):
    frames = {
        "nodes": [
            {"Graph ID": 10 * i, "node": node, **values}
            for i, graph in enumerate(graphs)
            for node, values in graph.nodes.items()
        ],
        "edges": [
            {"graph_id": 10.0 * i, "src": u, "dst": v, **values}
            for i, graph in enumerate(graphs)
            for u, v, values in graph.edges(data=True)
        ][::-1],
        "labels": [{"id": str(10 * i), **graph.graph} for i, graph in enumerate(graphs)],
    }
    (tmp_path / "data").mkdir()
    for role, rows in frames.items():
        getattr(pd.DataFrame(rows), f"to_{suffix}")(tmp_path / f"data/Mine_{role}.{suffix}")
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "data")
    expected = load_dataset(graphs, options=FEATURES).fingerprint
    for source in (tmp_path / "data", tmp_path / f"data/Mine_edges.{suffix}", archive, "mine"):
        dataset = load_dataset(source, tmp_path, options=FEATURES)
        assert (dataset.name, dataset.fingerprint) == ("Mine", expected)


def test_tables_are_joined_by_id(tables):
    dataset = tables(labels="graph,label\ng3,safe\ng2,safe\n")
    assert (dataset.ids.tolist(), edge_sets(dataset)) == (["g2"], [(3, {(0, 1)})])
    assert [(row.id, row.reason) for row in dataset.skipped] == [
        ("g3", "no nodes"),
        ("g1", "no label"),
    ]
    assert edge_sets(tables(nodes=None)) == [(3, {(0, 1), (1, 2)}), (2, {(0, 1)})]
    assert tables().in_file_order(np.arange(6)).tolist() == [3, 0, 1, 4, 2, 5]
    assert tables({"unlabelled": True}, labels=None).ids.tolist() == ["g2", "g1"]
    unique = tables(edges="from,to\n5,9\n", nodes="id,graph\n9,g2\n1,g1\n5,g2\n")
    assert edge_sets(unique) == [(1, set()), (2, {(0, 1)})]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": "graph,u,v\ng1,a,b\n\ng2,a,b\n"}, "edges.csv, line 4, v: .* no node 'b'"),
        ({"edges": "graph,u,v\ng1,a,\n"}, "line 2, v: is empty"),
        ({"edges": "graph,a,b\ng1,a,b\n"}, "no column 'source'"),
        ({"edges": "u,v\na,b\n"}, "nodes.csv, line 3, node: node 'a' is also on line 2"),
        ({"edges": "u,v\na,b\n", "nodes": "graph,id\ng1,a\ng2,b\n"}, "line 2, v: is in another"),
        ({"labels": "graph,label\ng1,a\ng1,b\n"}, "line 3, graph: graph 'g1' is also on line 2"),
        ({"labels": None}, "no labels.csv"),
        ({"options": {"node_attributes": "kind"}}, "line 2, kind: 'N' is not a finite number"),
    ],
)
def test_table_mistakes_are_named(tables, changes, message):
    with pytest.raises(InputError, match=message):
        tables(**changes)


def test_graphml(graphs, tmp_path):
    expected = load_dataset(graphs, options=FEATURES)
    for i, graph in enumerate(graphs):
        nx.write_graphml(graph, tmp_path / f"g{i}.graphml")
    (tmp_path / "g5b.graphml").write_text("<graphml><graph>")
    (tmp_path / "._g1.graphml").write_bytes(b"\0")
    dataset = load_dataset(tmp_path, options=FEATURES)
    assert dataset.fingerprint == expected.fingerprint
    assert [(row.row, row.reason[:13]) for row in dataset.skipped] == [(6, "not valid XML")]

    (tmp_path / "labels.csv").write_text("file;y\ng2.graphml;b\nlost;c\ng0;a\n")
    listed = load_dataset(tmp_path)
    assert (listed.ids.tolist(), label_names(listed)) == (["g2", "g0"], ["b", "a"])
    assert edge_sets(listed) == networkx_sets([graphs[2], graphs[0]])
    assert [row.reason for row in listed.skipped[:2]] == ["no GraphML file", "no label"]


def test_graphml_classes_by_folder(tmp_path):
    for name, graph in (("ring", nx.cycle_graph(3)), ("line", nx.path_graph(2))):
        (tmp_path / name).mkdir()
        nx.write_graphml(graph, tmp_path / name / "1.graphml")
    dataset = load_dataset(tmp_path)
    assert (label_names(dataset), dataset.graphs.node_ptr.tolist()) == (["line", "ring"], [0, 2, 5])


@given(
    st.lists(st.tuples(st.sampled_from([1, 2, 4, 5, 62, 63, 70]), st.integers(0, 9)), min_size=1)
)
def test_graph6_equals_networkx(tmp_path, recipes):
    graphs = [nx.gnp_random_graph(size, 0.3, seed=seed) for size, seed in recipes[:5]]
    lines = [nx.to_graph6_bytes(graph, header=not i) for i, graph in enumerate(graphs)]
    (tmp_path / "set.g6").write_bytes(b"\r\n".join(lines))
    assert edge_sets(load_dataset(tmp_path / "set.g6")) == networkx_sets(graphs)


def test_graph6_labels_stay_with_their_lines(tmp_path):
    (tmp_path / "set.g6").write_text("A_\nD?\n\nBw\n")
    (tmp_path / "set_labels.csv").write_text("label\na\nb\nc\n")
    dataset = load_dataset(tmp_path / "set.g6")
    assert label_names(dataset) == ["a", "c"]
    assert dataset.skipped[0].place.endswith("set.g6, line 2")
    (tmp_path / "set_labels.csv").write_text("label\na\nb\n")
    with pytest.raises(InputError, match=r"2 rows .* 3 graphs"):
        load_dataset(tmp_path / "set.g6")


def _data(y, **more):
    edges = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    return Data(**{"x": torch.arange(3.0)[:, None], "edge_index": edges, "y": y} | more)


def test_pyg():
    items = [_data(torch.tensor([i % 2]), edge_attr=torch.tensor([i, i, 7, 7])) for i in range(3)]
    items.append(Data(x=torch.ones(1, 1), y=1))
    dataset = load_dataset(items)
    assert edge_features(dataset)[2:] == [(3, {(0, 1): [2], (1, 2): [7]}), (1, {})]
    assert dataset.graphs.node_attributes.ravel().tolist() == [0, 1, 2] * 3 + [1]
    assert label_names(dataset) == ["0", "1", "0", "1"]

    stored = InMemoryDataset()
    stored.data, stored.slices = stored.collate(items[:3])
    assert load_dataset(stored[[2, 1]]).fingerprint == dataset.select([2, 1]).fingerprint
    batch = Batch.from_data_list(items[:3])
    assert load_dataset(batch).fingerprint == dataset.select(slice(3)).fingerprint


def test_pyg_tasks_values_and_groups():
    rows = [[1, np.nan], [0, 1], [0, 0]]
    items = [_data(torch.tensor([row]), lab="ab"[i > 0]) for i, row in enumerate(rows)]
    tasks = load_dataset(items, options=DataOptions(group_column="lab"))
    assert tasks.target_kind == "tasks"
    assert_array_equal(tasks.labels, rows)
    assert tasks.groups[0] != tasks.groups[1] == tasks.groups[2]
    values = load_dataset([_data(torch.tensor(0.25))], options=DataOptions(regression=True))
    assert values.labels.tolist() == [[0.25]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "holds no graphs"),
        (7, "holds no graphs"),
        ([HeteroData()], "graph 0 is a HeteroData"),
        ([_data(0), _data(1, x=torch.ones(2, 1))], "graph 1: edge_index names a node outside"),
        ([_data(0), _data(1, x=torch.ones(3, 2))], "x must be a tensor of the same width"),
        ([_data(0), _data(1, x=torch.full((3, 1), torch.nan))], "graph 1: x must hold finite"),
        ([_data(0, edge_attr=torch.ones(3))], "edge_attr has 3 rows for 4 edges"),
        ([_data(None)], "cannot tell which attribute to predict"),
    ],
)
def test_object_mistakes_are_named(source, message):
    with pytest.raises(InputError, match=message):
        load_dataset(source)
