"""Fingerprints against RDKit on SMILES, LTP against NetworkX, and forests against scikit-learn."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from cosgnn.classical.descriptors import fingerprints, ltp, pieces
from cosgnn.classical.learner import Examples, smoothed
from cosgnn.data import molecule_codes
from cosgnn.data.chemistry.fingerprints import descriptors
from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.errors import InputError
from cosgnn.workspace import Workspace
from tests.classical.samples import mixed_graphs
from tests.graphs import pack

SMILES = [
    *("C", "[Na+].[Cl-]", "CC(=O)Oc1ccccc1C(=O)O", "c1cc[nH]c1", "C[N+](=O)[O-]", "CC#N", "[CH3]"),
    *("Cn1cnc2c1c(=O)n(C)c(=O)n2C", "N[C@@H](CS)C(=O)O", "F/C=C/Br", "*C(=O)O", "Cl[Pt]Cl"),
    *("C1CC2CCC1C2", "OS(=O)(=O)c1ccc2ccccc2c1", "O" + "C" * 40 + "N"),
]


def expected_rows(smiles):
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    molecule, pairs = Chem.MolFromSmiles(smiles), np.zeros(1024)
    found = rdFingerprintGenerator.GetAtomPairGenerator().GetSparseCountFingerprint(molecule)
    for pair, count in found.GetNonzeroElements().items():
        pairs[(pair * 0x9E3779B1 >> 22) % 1024] += count
    return {
        "morgan": morgan.GetCountFingerprintAsNumPy(molecule),
        "pairs": pairs,
        "descriptors": np.nan_to_num(descriptors(molecule)).clip(-1e30, 1e30),
    }


def as_sdf(folder):
    with Chem.SDWriter(folder / "molecules.sdf") as writer:
        for text in SMILES:
            writer.write(Chem.MolFromSmiles(text))
    return folder / "molecules.sdf"


def with_the_codes_of_pyg(_):
    dataset = load_dataset(SMILES)
    atoms, bonds = dataset.graphs.node_labels.copy(), dataset.graphs.edge_labels.copy()
    atoms[:, 0], atoms[:, 6] = (atoms[:, 0] + 1) % 119, atoms[:, 6] + 2
    bonds[:, 0] = np.take([1, 2, 3, 12], bonds[:, 0])
    graphs = replace(dataset.graphs, node_labels=atoms, edge_labels=bonds)
    return replace(dataset, graphs=graphs, smiles=None)


@pytest.mark.parametrize(
    "route",
    [lambda _: pd.DataFrame({"smiles": SMILES}), as_sdf, with_the_codes_of_pyg],
    ids=["table", "sdf", "pyg"],
)
def test_molecules_rebuilt_from_graphs_give_what_their_smiles_give(route, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_NODES", 40)
    dataset = load_dataset(route(tmp_path), options=DataOptions(unlabelled=True))
    assert fingerprints.obstacle(dataset) is None
    table = fingerprints._table(
        Workspace(dataset.graphs), molecule_codes.find_coding(dataset.graphs)
    )
    for row, text in enumerate(SMILES):
        for part, expected in expected_rows(text).items():
            assert_allclose(table[part][row], expected, 1e-5, 1e-6, err_msg=f"{part} of {text}")


def test_fingerprints_say_what_they_lack():
    assert "need molecules" in fingerprints.obstacle(load_dataset("demo-cycles"))
    dataset = load_dataset(SMILES)
    bare = replace(dataset.graphs, edge_labels=dataset.graphs.edge_labels[:, :0])
    assert "types of the bonds" in fingerprints.obstacle(replace(dataset, graphs=bare))
    assert "one has 2,001" in fingerprints.obstacle(load_dataset([".".join("C" * 2001)]))


def expected_numbers(graph):
    around = [[graph.degree[other] for other in graph[node]] for node in sorted(graph)]
    edges = sorted(map(tuple, map(sorted, graph.edges)))
    between = nx.edge_betweenness_centrality(graph, normalized=False)

    def local_degree(near, far):
        rank = 1 + sum(graph.degree[other] > graph.degree[far] for other in graph[near])
        return 1 - np.log(rank) / np.log(graph.degree[near]) if rank > 1 else 1

    return [
        [len(degrees) for degrees in around],
        *([reduce(degrees or [0]) for degrees in around] for reduce in (min, max, np.mean)),
        [np.std(degrees, ddof=1) if degrees[1:] else 0 for degrees in around],
        [between.get(edge) or between[edge[::-1]] for edge in edges],
        [index for *_, index in nx.jaccard_coefficient(graph, edges)],
        [max(local_degree(*edge), local_degree(*edge[::-1])) for edge in edges],
    ]


def test_the_profile_is_that_of_networkx():
    sparse = [nx.gnm_random_graph(30, 20 + 3 * seed, seed=seed) for seed in range(8)]
    graphs = [*mixed_graphs(), *sparse, nx.barabasi_albert_graph(60, 1, seed=0)]
    packed, expected = pack(graphs), [expected_numbers(graph) for graph in graphs]
    for kind, found in enumerate([*ltp.node_numbers(packed), *ltp.edge_numbers(packed)]):
        assert_allclose(found, np.concatenate([own[kind] for own in expected]), atol=1e-12)
    # NumPy's own rounding decides at the edge of a bin, and with 97 bins no value lies on one.
    for row, own in zip(ltp.profiles(packed, 97), expected, strict=True):
        assert_equal(row, np.concatenate([np.histogram(np.round(v, 9), 97)[0] for v in own]))


def test_the_order_of_the_nodes_changes_no_profile(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_NODES", 40)
    rng = np.random.default_rng(0)
    graphs = [nx.grid_2d_graph(4, 5), nx.hypercube_graph(4), *mixed_graphs()]
    tables = []
    for _ in range(2):
        shuffled = [
            nx.relabel_nodes(g, dict(zip(g, rng.permutation(len(g)).tolist(), strict=True)))
            for g in graphs
        ]
        tables.append(ltp.Profiles(50).table(Workspace(pack(shuffled))))
    assert_equal(*tables)


def test_a_graph_past_the_limit_is_refused_in_training_and_in_prediction(monkeypatch):
    monkeypatch.setattr(ltp, "MAX_WORK", 100)
    assert "up to 100 nodes times edges" in ltp.obstacle(load_dataset("demo-cycles"))
    with pytest.raises(InputError, match="12 nodes and 11 edges"):
        ltp.Profiles(3).table(Workspace(pack([nx.path_graph(12)])))


def test_flat_forests_predict_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    table, new = rng.random((2, 80, 6), np.float32)
    known, learner = np.arange(5, 80), ltp.LTP(n_estimators=20, min_samples_leaf=2)
    settings = {"min_samples_leaf": 2, "max_features": "sqrt", "random_state": 1}

    classes = rng.choice([0, 2, 3], 75)
    (forest,) = learner.classifiers(Examples(table, known, classes), 4, seed=1)
    shares = RandomForestClassifier(20, **settings).fit(table[known], classes).predict_proba(new)
    assert_allclose(forest.predict(new), smoothed(np.insert(shares, 1, 0, axis=1), 75))

    values = rng.normal(size=75)
    (forest,) = learner.regressors(Examples(table, known, values), False, seed=1)
    expected = RandomForestRegressor(20, **settings).fit(table[known], values).predict(new)
    assert_allclose(forest.predict(new)[:, 0], expected)
    with pytest.raises(ValueError, match="malformed"):
        replace(forest, answers=forest.answers[:-1])
