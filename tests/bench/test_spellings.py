"""One data set gives the same scores however it is written down."""

import shutil
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from torch_geometric.datasets import TUDataset

import bench
from cosgnn.data.loading import load_dataset
from tests.bench.support import write_tu
from tests.data.graph_views import edge_sets
from tests.molecules import AMINES, respelt, table

METHODS = ["gin", "wl-oa", "trees"]


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    def run(source, methods=METHODS, **options):
        datasets = [source] if isinstance(source, str) else {"mine": source}
        small = {"base": "default", "hidden_channels": 8, "methods": {"gin": {"num_layers": 2}}}
        results = bench.sweep(
            methods=methods,
            datasets=datasets,
            out=tmp_path_factory.mktemp("run"),
            **{"folds": 3, "trials": 1, "epochs": 3, "space": small} | options,
            serial=True,
            report=False,
            device="cpu",
        ).results
        assert results.value.notna().all() and results.value.nunique() > 3
        return results[["method", "fold", "metric", "value", "epoch"]]

    return run


@cache
def motifs():
    """Three classes of uneven size, whose first graph is not of the first class."""
    dataset = load_dataset("demo-motifs")
    return dataset.select(np.random.default_rng(3).permutation(150)[:41])


def as_networkx(dataset, names):
    graphs = []
    for number, (size, edges) in enumerate(edge_sets(dataset)):
        graph = nx.Graph(label=names[dataset.labels[number]])
        kinds = dataset.graphs.node_labels[dataset.graphs.node_ptr[number] :, 0]
        graph.add_nodes_from((node, {"kind": int(kinds[node])}) for node in range(size))
        graph.add_edges_from(edges)
        graphs.append(graph)
    return graphs


@pytest.fixture(scope="module")
def from_zip(scores, tmp_path_factory):
    folder = write_tu(tmp_path_factory.mktemp("tu"), "mine", motifs())
    return folder, scores(shutil.make_archive(folder, "zip", folder))


def test_a_pyg_data_set_scores_as_its_zip(scores, from_zip, tmp_path):
    folder, expected = from_zip
    shutil.copytree(folder, tmp_path / "mine" / "raw")
    graphs = TUDataset(tmp_path, "mine")
    assert graphs[0].x.dtype == torch.float32
    assert_frame_equal(scores(graphs), expected, check_exact=True)


def test_tables_score_as_their_zip(scores, from_zip, tmp_path):
    graphs = as_networkx(motifs(), ["x", "m", "a"])
    tables = {
        "labels": [
            {"graph_id": f"{i:02}", "label": g.graph["label"]} for i, g in enumerate(graphs)
        ],
        "nodes": [
            {"graph_id": i, "node_id": f"n{node}", "kind": kind}
            for i, graph in enumerate(graphs)
            for node, kind in graph.nodes(data="kind")
        ],
        "edges": [
            {"graph_id": i, "source": f"n{v}", "target": f"n{u}"}
            for i, graph in enumerate(graphs)
            for u, v in graph.edges
        ],
    }
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(tmp_path / f"{name}.csv", sep=";", index=False)
    assert_frame_equal(scores(str(tmp_path), node_labels="kind"), from_zip[1], check_exact=True)


@settings(max_examples=4)
@given(st.permutations(["low", "Medium", "high", 7, -2]))
def test_networkx_graphs_score_as_their_zip_whatever_the_classes_names(scores, from_zip, names):
    found = scores(as_networkx(motifs(), names), node_labels="kind")
    assert_frame_equal(found, from_zip[1], check_exact=True)


@settings(max_examples=3)
@given(st.integers(0, 10**6), st.sampled_from([("inactive", "active"), ("N", "Y"), (False, True)]))
def test_molecules_score_alike_in_any_smiles_and_any_words(scores, seed, words):
    pytest.importorskip("rdkit")
    smiles, labels = AMINES[::3], np.arange(40) % 4 > 0
    found = scores(table([words[int(label)] for label in labels], respelt(smiles, seed)))
    assert_frame_equal(found, scores(table(labels.astype(int), smiles)), check_exact=True)


@pytest.mark.parametrize("unit", [1e-9, 1000])
def test_a_target_scores_alike_in_any_unit(scores, unit):
    pytest.importorskip("rdkit")
    values = np.array([len(smiles) + 0.5 for smiles in AMINES[::3]])
    options = {"methods": ["gin"], "task": "regression", "precision": "float32"}
    plain, scaled = (scores(table(values * u, AMINES[::3]), **options) for u in (1, unit))
    units = np.where(scaled.metric == "r2", 1, unit)
    assert_frame_equal(scaled.assign(value=scaled.value / units), plain, rtol=1e-2)
