from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bench
from bench.export import averaging, predictor
from cosgnn.errors import InputError
from cosgnn.structure import compute
from tests.export.support import small_dataset, sweep
from tests.export.test_export import FIXTURE

MOLECULES = FIXTURE / "model"
UNTIDY = "\ufeffid;SMILES\r\na;C1CC\r\nb;??\r\n=c;c1ccccc1\r\nd;\r\ne;[U](F)(F)(F)(F)(F)F\r\n"


@pytest.fixture(scope="module")
def featureless(tmp_path_factory):
    """Trained on NetworkX graphs with the labels -1 and 1."""
    folder = tmp_path_factory.mktemp("featureless")
    graphs = [nx.cycle_graph(n) if n % 2 else nx.path_graph(n) for n in range(3, 21)]
    for graph in graphs:
        graph.graph["label"] = 1 if len(graph) % 2 else -1
    sweep(folder / "run", ["cos-gin"], {"shapes": graphs})
    return bench.load_model(
        bench.export_model(folder / "run", out=folder / "m", data=graphs).folder
    )


@pytest.mark.parametrize("chunk", [2, 8192])
def test_each_record_gets_its_row_whatever_the_chunks(chunk, home, cli, monkeypatch):
    monkeypatch.setattr(predictor, "CHUNK_GRAPHS", chunk)
    (home / "new.csv").write_text(UNTIDY, newline="")
    outcome = cli("predict", MOLECULES, "new.csv", "--embeddings", "--out", "out/p.csv")
    assert outcome.code == 0 and "3 of 5 rows have no prediction" in outcome.stdout
    table = pd.read_csv("out/p.csv")
    assert list(table.row) == [0, 1, 2, 3, 4]
    assert list(table.id) == ["a", "b", "'=c", "d", "e"]
    assert list(table.skipped.isna()) == list(table.prediction.notna()) == [0, 0, 1, 0, 1]
    assert "line 3" in table.skipped[1]
    (home / "clean.csv").write_text("smiles\nc1ccccc1\n[U](F)(F)(F)(F)(F)F\n")
    clean = bench.load_model(MOLECULES).predict("clean.csv", embeddings=True)
    numbers = r"^p\(|^embedding"
    answered = table[table.skipped.isna()].filter(regex=numbers)
    np.testing.assert_allclose(answered, clean.filter(regex=numbers), atol=1e-5)


def test_threads_and_pieces_change_nothing(featureless, monkeypatch):
    whole = featureless.predict("demo-cycles", embeddings=True)
    monkeypatch.setattr(averaging, "PIECE_NODES", (200, 200))
    assert_frame_equal(featureless.predict("demo-cycles", embeddings=True), whole, atol=1e-5)


def test_a_shuffled_selection_keeps_its_order(featureless):
    order = [9, 2, 2, 15]
    whole, chosen = (
        featureless.predict(d) for d in (small_dataset(), small_dataset().select(order))
    )
    np.testing.assert_allclose(chosen["p(1)"], whole["p(1)"][order], atol=1e-6)


def test_unseen_shapes_get_the_users_own_labels(featureless):
    table = featureless.predict([nx.star_graph(300), nx.empty_graph(1), nx.complete_graph(9)])
    assert set(table.prediction) <= {-1, 1}
    np.testing.assert_allclose(table["p(-1)"] + table["p(1)"], 1, rtol=1e-5)


def test_a_graph_past_a_limit_costs_only_its_own_row(featureless, monkeypatch):
    graphs = [nx.path_graph(5), nx.path_graph(5000), nx.cycle_graph(5)]
    usual = featureless.predict(graphs)
    monkeypatch.setattr(compute, "MAX_NODES", 100)
    table = featureless.predict(graphs)
    assert list(table.skipped.notna()) == list(table.prediction.isna()) == [False, True, False]
    np.testing.assert_allclose(table["p(1)"][[0, 2]], usual["p(1)"][[0, 2]], atol=1e-6)


def test_features_that_it_never_had_are_ignored_and_missing_ones_refused(featureless):
    dataset = small_dataset()
    names = ("node_labels", "node_attributes", "edge_labels", "edge_attributes")
    bare = replace(dataset.graphs, **{name: getattr(dataset.graphs, name)[:, :0] for name in names})
    assert_frame_equal(
        featureless.predict(dataset), featureless.predict(replace(dataset, graphs=bare))
    )
    with pytest.raises(InputError, match="9 columns of node labels, and small has 1"):
        bench.load_model(MOLECULES).predict(dataset)


def test_only_earlier_predictions_are_replaced(home, cli):
    (home / "new.csv").write_text("smiles\nCCO\n")
    assert cli("predict", MOLECULES, "new.csv", "--out", "new.csv").code == 2
    assert (home / "new.csv").read_text() == "smiles\nCCO\n"
    assert [cli("predict", MOLECULES, "new.csv", "--out", "p.csv").code for _ in "12"] == [0, 0]
    before = (home / "p.csv").read_bytes()
    assert cli("predict", MOLECULES, "demo-cycles", "--out", "p.csv").code == 2
    assert (home / "p.csv").read_bytes() == before
    assert sorted(path.name for path in home.iterdir()) == ["new.csv", "p.csv"]
