"""Molecules that differ from one another, and tables of them."""

from itertools import product

import pandas as pd

_HEADS = ("N", "CN", "C[C@H](N)", "NC(=O)", "OC[C@@H](N)", "C/C=C/CN")
_LINKS = ("C", "CC", "COC", "CSC")
_RINGS = ("c1ccccc1", "C1CC1", "c1ccncc1", "C1CCOC1", "[C@H]1CC[C@@H](O)CC1")
AMINES = ["".join(parts) for parts in product(_HEADS, _LINKS, _RINGS)]


def respelt(smiles, seed):
    from rdkit import Chem

    molecules = map(Chem.MolFromSmiles, smiles)
    return [Chem.MolToRandomSmilesVect(m, 1, randomSeed=seed + 1)[0] for m in molecules]


def table(labels, smiles=AMINES, **columns):
    return pd.DataFrame({"smiles": smiles[: len(labels)], "label": labels, **columns})
