"""One molecule is one graph, however it is spelt, and its copies never cross a drawn split."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosgnn.data.duplicates.copies import copy_groups
from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.data.partition import make_splits
from cosgnn.data.splits import splits_fingerprint, stratified_folds
from cosgnn.data.splits.folds import number_by_appearance
from tests.molecules import AMINES, respelt, table

Chem = pytest.importorskip("rdkit.Chem")

TOSYLATE = "Cc1ccc(cc1)S(=O)(=O)O"


@given(st.integers(0, 10**6))
def test_every_smiles_of_a_molecule_gives_one_graph(seed):
    smiles = AMINES[seed % 7 :: 7]
    assert load_dataset(respelt(smiles, seed)).fingerprint == load_dataset(smiles).fingerprint


def test_stereoisomers_have_different_graphs():
    isomers = ["C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O", "CC(N)C(=O)O", "C/C=C/C", "C/C=C\\C"]
    isomers += ["C[C@H]1CC[C@H](O)CC1", "C[C@H]1CC[C@@H](O)CC1"]
    assert len({load_dataset([smiles]).fingerprint for smiles in isomers}) == len(isomers)


def test_codes_equal_rdkits_own_values():
    smiles = ["CN(=O)=O", "CN=N#N", "OCl(=O)(=O)=O", "[CH2]C[NH3+]", "C[CH]C |^1:1|", *AMINES[::9]]
    dataset = load_dataset(smiles := [*smiles, "N->*", "N->[Pt]", "C~C", "C$C", "CC#N"])
    molecules = list(map(Chem.MolFromSmiles, smiles))
    atoms = [atom for molecule in molecules for atom in molecule.GetAtoms()]
    expected = [
        [
            (a.GetAtomicNum() - 1) % 119,
            a.GetTotalDegree(),
            a.GetFormalCharge() + 5,
            a.GetNumRadicalElectrons(),
        ]
        for a in atoms
    ]
    orders = [
        {1: 0, 2: 1, 3: 2, 12: 3}.get(b.GetBondType(), 4) for m in molecules for b in m.GetBonds()
    ]
    assert sorted(dataset.graphs.edge_labels[:, 0]) == sorted(orders * 2)
    assert dataset.in_file_order(dataset.graphs.node_labels)[:, [0, 2, 3, 5]].tolist() == expected


def test_copies_are_salts_stereoisomers_and_tautomers_but_not_other_isomers():
    families = [
        ["CCCN", "NCCC.Cl", "CCC[NH3+].[Br-]", f"CCCN.{TOSYLATE}", "O.O.CCCN.OC(=O)C(F)(F)F"],
        ["CCCC(=O)O", "CCCC(=O)[O-].[Na+]", "CCCC(=O)O[K]", "CCCC(=O)[O-].[Ca+2].[O-]C(=O)CCC"],
        ["C[C@H](N)CO", "C[C@@H](N)CO", "CC(N)CO", "[13CH3]C(N)CO", "[2H]CC(N)CO"],
        ["Oc1ccccn1", "O=c1cccc[nH]1"],
        [TOSYLATE, f"{TOSYLATE}.O"],
        *([smiles] for smiles in ["CC(C)N", "C=CCC", "CC=CC", "c1ccccc1", "C1CCCCC1", "CCCN=O"]),
    ]
    expected = [number for number, family in enumerate(families) for _ in family]
    smiles = [text for family in families for text in family]
    assert copy_groups(load_dataset(smiles)).tolist() == expected


@pytest.mark.parametrize("dropped", [["smiles"], ["smiles", "edge_attr"], []])
def test_pyg_molecules_have_copies_with_or_without_their_smiles(dropped):
    from torch_geometric.utils import from_smiles

    graphs = list(map(from_smiles, ["CCCN", "Cl.NCCC", "CCC[NH3+].[Br-]", "C=CCC", "CC=CC"]))
    for graph, key in product(graphs, dropped):
        del graph[key]
    dataset = load_dataset(graphs, options=DataOptions(unlabelled=True))
    assert copy_groups(dataset).tolist() == [0, 0, 0, 1, 2]


def test_copies_agree_with_inchi_on_real_molecules(real_data):
    smiles = pd.read_csv(real_data / "molecules/BBBP.csv.gz").smiles.dropna()
    dataset = load_dataset([text for text in smiles[:1000] if "." not in text])
    keys = [Chem.MolToInchiKey(Chem.MolFromSmiles(text))[:14] for text in dataset.smiles]
    pairs = set(zip(number_by_appearance(np.array(keys)), copy_groups(dataset), strict=True))
    assert len(pairs) == len(set(keys)) < len(keys)
    assert copy_groups(dataset).max() + 1 >= len(set(keys)) - 3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"regression": True},
        {"group_column": "smiles"},
        {"group_column": "scaffold"},
        {"split_column": "split"},
        *({"shift": shift} for shift in ("size", "scaffold", "size-concept", "scaffold-concept")),
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", [0, 1])
def test_no_copy_crosses_a_split_that_is_drawn(options, seed):
    amines = [f"C2{'C' * (2 + i % 3)}C2{text}" for i, text in enumerate(AMINES)]
    salts = [f"{text}.{TOSYLATE if i % 2 else 'Cl'}" for i, text in enumerate(amines)]
    parent = np.tile(np.arange(len(AMINES)), 3)
    frame = table(
        parent // 3 % 2,
        [*amines, *respelt(amines, seed), *salts],
        split=np.where(parent < 100, "train", "test"),
    )
    for split in make_splits(load_dataset(frame, options=DataOptions(**options)), 4, seed).folds:
        assert sum(map(len, split.sets.values())) == len(parent)
        for one, other in combinations(split.sets.values(), 2):
            assert not np.isin(parent[one], parent[other]).any()


def test_a_salt_has_its_parents_scaffold():
    frame = table([0, 1, 0], ["NCC1CC1", f"OCC1CC1.{TOSYLATE}", "NCc1ccccc1"])
    first, salt, other = load_dataset(frame, options=DataOptions(group_column="scaffold")).groups
    assert first == salt != other


def test_other_graphs_keep_plain_stratified_folds_despite_copies():
    twice = load_dataset("demo-cycles").select([*range(30), *range(30)])
    assert copy_groups(twice).tolist() == [*range(30), *range(30)]
    plain = stratified_folds(twice.labels, 5, 0)
    assert splits_fingerprint(make_splits(twice, 5, 0).folds) == splits_fingerprint(plain)


def test_the_size_concept_shift_of_good_hiv_starts_with_the_small_molecules(tmp_path):
    from sklearn.metrics import roc_auc_score

    sizes = np.arange(2000) % 40 + 1
    labels = np.random.default_rng(0).integers(2, size=2000)
    frame = pd.DataFrame({"smiles": ["C" * size for size in sizes], "HIV_active": labels})
    frame.to_csv(tmp_path / "HIV.csv", index=False)
    (split,) = load_dataset("good-hiv-size-concept", tmp_path).splits
    train, test = (
        roc_auc_score(labels[g], sizes[g]) for g in (split.train, split.test["ood_test"])
    )
    assert train < 0.3 and test > 0.7
