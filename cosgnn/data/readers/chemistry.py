"""What RDKit does to each molecule. Worker processes import this module alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import Atom, Bond

MAX_SMILES_LENGTH = 10_000

# The codes are those of the Open Graph Benchmark (Hu et al. 2020): each property has a range of
# known values, which are counted from 0, and one more code for all others.
_ATOM_PROPERTIES: tuple[tuple[Any, Sequence[int]], ...] = (
    (Atom.GetAtomicNum, range(1, 119)),
    (Atom.GetChiralTag, range(4)),
    (Atom.GetTotalDegree, range(11)),
    (Atom.GetFormalCharge, range(-5, 6)),
    (Atom.GetTotalNumHs, range(9)),
    (Atom.GetNumRadicalElectrons, range(5)),
    (
        Atom.GetHybridization,
        [Chem.HybridizationType.names[name] for name in ("SP", "SP2", "SP3", "SP3D", "SP3D2")],
    ),
    (Atom.GetIsAromatic, range(2)),
    (Atom.IsInRing, range(2)),
)
_BOND_PROPERTIES: tuple[tuple[Any, Sequence[int]], ...] = (
    (
        Bond.GetBondType,
        [Chem.BondType.names[name] for name in ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")],
    ),
    (
        Bond.GetStereo,
        [Chem.BondStereo.names[f"STEREO{name}"] for name in ("NONE", "Z", "E", "CIS", "TRANS")],
    ),
    (Bond.GetIsConjugated, range(2)),
)


class Molecules(NamedTuple):
    sizes: NDArray[np.int64]
    bond_counts: NDArray[np.int64]
    bonds: NDArray[np.int32]
    """[bonds, 2]; atoms count from 0 in each molecule."""
    atom_codes: NDArray[np.uint8]
    bond_codes: NDArray[np.uint8]
    problems: NDArray[np.object_]
    """Why each SMILES was rejected, or empty."""


def featurise(smiles: Sequence[str]) -> Molecules:
    sizes, bond_counts, problems = [], [], []
    atom_values: list[list[int]] = [[] for _ in _ATOM_PROPERTIES]
    bond_values: list[list[int]] = [[] for _ in _BOND_PROPERTIES]
    begins: list[int] = []
    ends: list[int] = []
    with rdBase.BlockLogs():
        for text in smiles:
            molecule, problem = _parse(text)
            # RDKit's own iterators over atoms and bonds are written in Python, and slower.
            atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
            bonds = list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
            for values, (getter, _) in zip(atom_values, _ATOM_PROPERTIES, strict=True):
                values += map(getter, atoms)
            for values, (getter, _) in zip(bond_values, _BOND_PROPERTIES, strict=True):
                values += map(getter, bonds)
            begins += map(Bond.GetBeginAtomIdx, bonds)
            ends += map(Bond.GetEndAtomIdx, bonds)
            sizes.append(len(atoms))
            bond_counts.append(len(bonds))
            problems.append(problem)
    return Molecules(
        np.array(sizes, np.int64),
        np.array(bond_counts, np.int64),
        np.array([begins, ends], np.int32).T,
        _codes(atom_values, _ATOM_PROPERTIES),
        _codes(bond_values, _BOND_PROPERTIES),
        np.array(problems, object),
    )


def scaffolds(smiles: Sequence[str]) -> list[str]:
    """Bemis-Murcko scaffolds without stereochemistry; empty for a molecule without rings."""
    from rdkit.Chem.Scaffolds.MurckoScaffold import GetScaffoldForMol

    found = []
    with rdBase.BlockLogs():
        for text in smiles:
            molecule, _ = _parse(text)
            Chem.RemoveStereochemistry(molecule)
            try:
                found.append(Chem.MolToSmiles(GetScaffoldForMol(molecule), isomericSmiles=False))
            except Chem.MolSanitizeException:  # Cutting can leave a metal an odd valence.
                found.append(Chem.MolToSmiles(molecule, isomericSmiles=False))
    return found


def _parameters(sanitize: bool) -> Any:
    parameters: Any = Chem.SmilesParserParams()
    # Otherwise "C is for carbon" would be methane, with a name.
    parameters.parseName = False
    parameters.sanitize = parameters.removeHs = sanitize
    return parameters


_STRICT, _LENIENT = _parameters(sanitize=True), _parameters(sanitize=False)


def _parse(text: str) -> tuple[Any, str]:
    """The molecule; or an empty one, and the reason."""
    if not text:
        return Chem.Mol(), "no SMILES"
    if len(text) > MAX_SMILES_LENGTH:
        return Chem.Mol(), f"the SMILES has more than {MAX_SMILES_LENGTH:,} characters"
    cause = "is not a valid SMILES"
    if text.isascii() and text.isprintable():
        if (molecule := Chem.MolFromSmiles(text, _STRICT)) is not None:
            return molecule, ""
        if (molecule := Chem.MolFromSmiles(text, _LENIENT)) is not None:
            for problem in Chem.DetectChemistryProblems(molecule)[:1]:
                cause = f"is rejected by RDKit: {' '.join(problem.Message().split())}"
    return Chem.Mol(), f"{text[:40] + '...' * (len(text) > 40)!r} {cause}"


def _codes(
    values: list[list[int]], properties: tuple[tuple[Any, Sequence[int]], ...]
) -> NDArray[np.uint8]:
    codes = np.empty((len(values[0]), len(values)), np.uint8)
    for position, (_, known) in enumerate(properties):
        table = np.full(512, len(known), np.uint8)
        table[np.array(known, np.int64)] = np.arange(len(known))
        found = np.fromiter(values[position], np.int64, len(codes))
        codes[:, position] = table[found.clip(-255, 255)]
    return codes
