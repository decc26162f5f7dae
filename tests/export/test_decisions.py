"""What an exported model calls a graph, and what it refuses to read."""

import shutil

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score
from torch_geometric.data import Data
from torch_geometric.datasets import TUDataset
from torch_geometric.loader import DataLoader
from torch_geometric.utils import from_smiles

import bench
from bench.export.unknown_labels import UnknownLabelWarning
from bench.tasks.classification import best_threshold
from cosgnn.data.loading import load_dataset
from cosgnn.errors import InputError
from tests.bench.support import write_tu
from tests.export.support import MODELS, small_dataset, sweep
from tests.molecules import AMINES, table


def exported(folder, methods, datasets, **options):
    sweep(folder / "run", methods, datasets, **options)
    bench.export_model(folder / "run", out=folder / "model", data=next(iter(datasets.values())))
    return bench.load_model(folder / "model")


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=2, max_size=30))
def test_a_threshold_has_the_best_balanced_accuracy(pairs):
    labels, scores = np.array([*pairs, (0, 0), (1, 9)]).T
    threshold = best_threshold(labels, scores / 9)
    best = max(balanced_accuracy_score(labels, scores > cut) for cut in range(9))
    assert balanced_accuracy_score(labels, scores / 9 > threshold) == pytest.approx(best)


@pytest.mark.parametrize("columns", [["label"], ["label", "again"]])
def test_a_rare_class_is_predicted_although_it_is_seldom_the_likelier(columns, tmp_path):
    pytest.importorskip("rdkit")
    # Two in five of the molecules with sulfur are positive, and no others.
    labels = np.array(["S" in smiles for smiles in AMINES]) * (np.arange(120) % 5 < 2) * 1
    frame = table(labels, again=labels)
    space = {"lr": 0.01, "batch_size": 16, "hidden_channels": 32, "num_layers": 1, "readout": "sum"}
    model = exported(tmp_path, ["gin"], {"d": frame}, label_columns=columns, epochs=8, space=space)
    found = model.predict(frame)
    called = found["prediction" if len(columns) == 1 else "prediction(label)"]
    assert found["p(1)" if len(columns) == 1 else "p(label)"].quantile(0.95) < 0.5
    assert balanced_accuracy_score(labels, called.astype(int)) > 0.6


def test_the_scores_of_an_export_leave_out_auto(tmp_path):
    results = sweep(tmp_path / "run", ["gin", "auto"]).results
    about = bench.export_model(tmp_path / "run", out=tmp_path / "m", data=small_dataset())
    own = results.query("method == 'gin' and metric == 'accuracy'").value
    score = about.description.scores[0]
    assert (score.count, score.mean) == (3, pytest.approx(own.mean()))


def pairs_of(*kinds):
    graphs = [nx.path_graph(2) for _ in kinds]
    for number, (graph, kind) in enumerate(zip(graphs, kinds, strict=True)):
        graph.graph["label"] = number % 2
        nx.set_node_attributes(graph, dict(enumerate((kind.split() * 2)[:2])), "kind")
    return graphs


def test_node_labels_match_in_any_case_and_unknown_ones_are_not_passed_over(tmp_path):
    graphs = pairs_of(*["donor", "acceptor"] * 6)
    model = exported(tmp_path, ["gin"], {"kinds": graphs}, node_labels="kind")
    same = model.predict(pairs_of("Donor", "ACCEPTOR"))["p(1)"]
    assert same.tolist() == pytest.approx(model.predict(graphs[:2])["p(1)"].tolist())
    with pytest.raises(InputError, match="No node label of graphs occurs"):
        model.predict(pairs_of("giver", "taker"))
    with pytest.warns(UnknownLabelWarning, match="1 of 3 graphs"):
        mixed = model.predict(pairs_of("donor", "giver", "donor giver"))
    assert mixed.skipped.notna().tolist() == mixed["p(1)"].isna().tolist() == [False, True, False]
    with pytest.raises(InputError, match=r"smiles_column .* has no effect"):
        model.predict(graphs, smiles_column="smiles")


@pytest.mark.parametrize("first_label", [0, 1])
def test_one_hot_labels_are_matched_with_numbers_only_if_those_count_from_0(first_label, tmp_path):
    dataset = load_dataset("demo-cycles").select(slice(12))
    dataset.graphs.node_labels[:] += first_label
    folder = write_tu(tmp_path, "mine", dataset)
    shutil.copytree(folder, tmp_path / "pyg/mine/raw")
    forms = [folder, list(TUDataset(tmp_path / "pyg", "mine"))]
    for number, (own, other) in enumerate([forms, forms[::-1]]):
        source = load_dataset(own) if own is folder else own
        model = exported(tmp_path / str(number), ["gin"], {"mine": source})
        if first_label:
            with pytest.raises(InputError, match="cannot be matched"):
                model.predict(other)
        else:
            assert model.predict(other)["p(1)"].equals(model.predict(own)["p(1)"])


@pytest.mark.parametrize("method", ["ecc", f"{MODELS}:Bonds"])
def test_no_method_reads_edge_features_that_the_study_leaves_out(method, tmp_path):
    plain = small_dataset()
    changed = small_dataset()
    changed.graphs.edge_labels[:] = 0
    changed.graphs.edge_attributes[:] **= 2
    for wanted in (None, True):
        losses = [
            sweep(tmp_path / f"{wanted}{i}", [method], {"d": d}, edge_features=wanted).fits.loss
            for i, d in enumerate((plain, changed))
        ]
        assert losses[0].equals(losses[1]) == (not wanted)


def test_a_model_refuses_atoms_in_the_other_coding(tmp_path):
    pytest.importorskip("rdkit")
    graphs = [from_smiles(smiles).update({"y": i % 2}) for i, smiles in enumerate(AMINES[:12])]
    model = exported(tmp_path, ["gin"], {"pyg": graphs})
    assert model.predict(graphs[:1]).skipped.isna().all()
    with pytest.raises(InputError, match="codes of PyG's from_smiles"):
        model.predict(AMINES[:2])


def test_columns_that_were_always_zero_do_not_stop_a_prediction(tmp_path):
    def atoms(elements, charge=0):
        x = np.zeros((len(elements), 7), np.float32)  # Three elements, three degrees, a charge.
        for row, element in enumerate(elements):
            x[row, :3], x[row, 3 + row % 2], x[row, 6] = np.arange(3) == element, 1, charge
        return Data(torch.from_numpy(x), torch.tensor([[0, 1], [1, 0]]), y=elements[0] % 2)

    graphs = [atoms([i % 3, 0]) for i in range(11)] + [atoms([1, 9])]
    assert load_dataset(graphs).graphs.node_labels.shape[1] == 2
    loader = DataLoader(graphs, batch_size=5, shuffle=True)
    model = exported(tmp_path, ["gin"], {"own": loader})
    neutral, charged = model.predict([atoms([1, 0]), atoms([1, 0], charge=-1)])["p(1)"]
    assert neutral == pytest.approx(charged)
