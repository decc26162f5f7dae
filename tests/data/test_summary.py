import networkx as nx
import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.data.describe.summary import summarise
from cosgnn.data.loading import load_dataset
from tests.data.tu_samples import write_folder
from tests.structure.oracle import pack


def test_rows(tmp_path):
    folder = write_folder(tmp_path, A="1,2\n1,2\n2,1\n2,3\n6,6\n4,5\n")
    rows = dict(summarise(load_dataset(folder)))
    assert rows | {"Fingerprint": ""} == {
        "Data set": "TOY",
        "Graphs": "3",
        "Classes": "3 (-1: 1; 2: 1; 10: 1)",
        "Nodes per graph": "2.00 on average, 1 to 3",
        "Edges per graph": "1.00 on average, 0 to 2",
        "Node labels": "3 distinct",
        "Node attributes": "2",
        "Edge labels": "3 distinct",
        "Edge attributes": "none",
        "Isolated nodes": "1",
        "Graphs without edges": "1",
        "Duplicate edges dropped": "1",
        "Self-loops dropped": "1",
        "One-way edges mirrored": "2",
        "Duplicate graphs": "0 (isomorphic, equal features)",
        "Duplicates of differing class": "0",
        "Fingerprint": "",
    }


def test_duplicates_and_their_conflicts():
    path, ring, star = nx.path_graph(4), nx.cycle_graph(4), nx.star_graph(3)
    graphs = pack([path, ring, path, star, ring, path])
    labels = np.array([0, 1, 0, 1, 1, 1])
    rows = dict(summarise(Dataset(name="", graphs=graphs, labels=labels, classes=("a", "b"))))
    assert rows["Duplicate graphs"].startswith("5 in 2 groups")
    assert rows["Duplicates of differing class"] == "3 in 1 group"
    assert "Undecided" not in rows
