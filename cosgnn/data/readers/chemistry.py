"""What RDKit does to each molecule. Worker processes import this module alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import Atom, Bond, rdCIPLabeler

MAX_SMILES_LENGTH = 10_000

_MOST_CIP_STEPS = 1_250_000
_CIP_CODES = {"S": 1, "s": 1, "R": 2, "r": 2}
_CHIRALITY = 1


class _Property(NamedTuple):
    getter: Any
    known: Sequence[int]
    marks: str = ""
    """If a SMILES has none of these characters, the value is 0 throughout its molecule."""


def _configuration(atom: Any) -> int:
    """R or S. RDKit's chiral tag, which OGB uses, follows the order of the atoms in the SMILES."""
    return _CIP_CODES.get(atom.GetProp("_CIPCode"), 3) if atom.HasProp("_CIPCode") else 0


# The codes are those of the Open Graph Benchmark (Hu et al. 2020): each property has a range of
# known values, which are counted from 0, and one more code for all others.
_ATOM_PROPERTIES = (
    _Property(Atom.GetAtomicNum, range(1, 119)),
    _Property(_configuration, range(4), "@"),
    _Property(Atom.GetTotalDegree, range(11)),
    _Property(Atom.GetFormalCharge, range(-5, 6), "[=#"),
    _Property(Atom.GetTotalNumHs, range(9)),
    _Property(Atom.GetNumRadicalElectrons, range(5), "[|"),
    _Property(
        Atom.GetHybridization,
        [Chem.HybridizationType.names[name] for name in ("SP", "SP2", "SP3", "SP3D", "SP3D2")],
    ),
    _Property(Atom.GetIsAromatic, range(2)),
    _Property(Atom.IsInRing, range(2)),
)
_BOND_PROPERTIES = (
    _Property(
        Bond.GetBondType,
        [Chem.BondType.names[name] for name in ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")],
    ),
    _Property(
        Bond.GetStereo,
        [Chem.BondStereo.names[f"STEREO{name}"] for name in ("NONE", "Z", "E", "CIS", "TRANS")],
        "/\\|",
    ),
    _Property(Bond.GetIsConjugated, range(2)),
)


class Molecules(NamedTuple):
    """Atoms are listed as in the SMILES."""

    sizes: NDArray[np.int64]
    bond_counts: NDArray[np.int64]
    bonds: NDArray[np.int32]
    """[bonds, 2]; atoms count from 0 in each molecule."""
    atom_codes: NDArray[np.uint8]
    bond_codes: NDArray[np.uint8]
    ranks: NDArray[np.int32]
    """Each atom's place in its molecule's canonical order."""
    problems: NDArray[np.object_]
    """Why each SMILES was rejected, or empty."""


def featurise(smiles: Sequence[str], canonical: bool = True) -> Molecules:
    """Unless `canonical`, the atoms' order and chirality follow the spelling, as they do in OGB."""
    atom_properties = list(_ATOM_PROPERTIES)
    if not canonical:
        atom_properties[_CHIRALITY] = _Property(Atom.GetChiralTag, range(4), "@")
    sizes, bond_counts, problems = [], [], []
    atom_values: list[list[int]] = [[] for _ in _ATOM_PROPERTIES]
    bond_values: list[list[int]] = [[] for _ in _BOND_PROPERTIES]
    begins: list[int] = []
    ends: list[int] = []
    ranks: list[int] = []
    with rdBase.BlockLogs():
        for text in smiles:
            molecule, problem = _parse(text)
            # RDKit's own iterators over atoms and bonds are written in Python, and slower.
            atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
            bonds = list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
            _collect(bond_values, _BOND_PROPERTIES, bonds, text)
            _collect(atom_values, atom_properties, atoms, text)
            if canonical and "@" in text and atoms:
                found = atom_values[_CHIRALITY][-len(atoms) :]
                if len(found) - found.count(0) < text.count("@") - text.count("@@"):
                    atom_values[_CHIRALITY][-len(atoms) :] = _completed(found, molecule)
            begins += map(Bond.GetBeginAtomIdx, bonds)
            ends += map(Bond.GetEndAtomIdx, bonds)
            ranks += _canonical_ranks(molecule) if canonical else range(len(atoms))
            sizes.append(len(atoms))
            bond_counts.append(len(bonds))
            problems.append(problem)
    return Molecules(
        np.array(sizes, np.int64),
        np.array(bond_counts, np.int64),
        np.array([begins, ends], np.int32).T,
        _codes(atom_values, _ATOM_PROPERTIES),
        _codes(bond_values, _BOND_PROPERTIES),
        np.array(ranks, np.int32),
        np.array(problems, object),
    )


def _collect(
    columns: list[list[int]], properties: Sequence[_Property], items: list[Any], smiles: str
) -> None:
    for values, (getter, _, marks) in zip(columns, properties, strict=True):
        is_needed = not marks or any(map(smiles.__contains__, marks))
        values += map(getter, items) if is_needed else bytes(len(items))


def _completed(configurations: list[int], molecule: Any) -> list[int]:
    """Parsing leaves out centres such as those of a cis or trans ring, which take longer."""
    labelled = Chem.Mol(molecule)
    try:
        rdCIPLabeler.AssignCIPLabels(labelled, maxRecursiveIterations=_MOST_CIP_STEPS)
    except RuntimeError:  # A very symmetric cage may take too many steps.
        return configurations
    pairs = zip(configurations, labelled.GetAtoms(), strict=True)
    return [known or _configuration(atom) for known, atom in pairs]


def _canonical_ranks(molecule: Any) -> list[int]:
    ranks = Chem.CanonicalRankAtoms(molecule, includeIsotopes=False, includeAtomMaps=False)
    return list(map(ranks.__getitem__, range(len(ranks))))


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


def _codes(values: list[list[int]], properties: Sequence[_Property]) -> NDArray[np.uint8]:
    codes = np.empty((len(values[0]), len(values)), np.uint8)
    for position, (_, known, _) in enumerate(properties):
        table = np.full(512, len(known), np.uint8)
        table[np.array(known, np.int64)] = np.arange(len(known))
        found = np.fromiter(values[position], np.int64, len(codes))
        codes[:, position] = table[found.clip(-255, 255)]
    return codes
