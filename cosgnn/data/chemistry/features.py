"""OGB's atom and bond features, and scaffolds, from RDKit.

The parser processes import this module, so it imports nothing else of cosgnn.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import Atom, Bond

MAX_SMILES_LENGTH = 10_000

_CIP_CODES = {"S": 1, "R": 2}
_ORGANIC = ("H", "C", "N", "O", "F", "Cl", "Br")
_CHIRALITY, _DEGREE, _HYDROGENS = 1, 2, 4
_BOND_TYPES = {
    order: int(Chem.BondType.names[name])
    for order, name in ((1, "SINGLE"), (2, "DOUBLE"), (3, "TRIPLE"), (1.5, "AROMATIC"))
}


class _Property(NamedTuple):
    getter: Any
    known: Sequence[int]
    marks: str = ""
    """If a SMILES has none of these characters, `usual` gives the same values in less time."""
    usual: Callable[[list[Any]], Iterable[int]] = lambda items: bytes(len(items))


def _plain_bond_types(bonds: list[Any]) -> Iterable[int]:
    """RDKit returns a bond's order several times faster than its type."""
    return map(_BOND_TYPES.__getitem__, map(Bond.GetBondTypeAsDouble, bonds))


def _configuration(atom: Any) -> int:
    """Code an atom as R or S.

    RDKit's chiral tag, which OGB uses, depends on the order of the atoms in the SMILES.
    """
    return _CIP_CODES.get(atom.GetProp("_CIPCode"), 3) if atom.HasProp("_CIPCode") else 0


# The codes are those of the Open Graph Benchmark (Hu et al. 2020): each property has a range of
# known values, which are counted from 0, and one more code for all others.
_ATOM_PROPERTIES = (
    _Property(Atom.GetAtomicNum, range(1, 119)),
    _Property(_configuration, range(4), "@"),
    _Property(None, range(11)),  # The degree is counted afterwards, which is quicker.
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
    _Property(Bond.GetBondType, list(_BOND_TYPES.values()), "[<>~$|", _plain_bond_types),
    _Property(
        Bond.GetStereo,
        [Chem.BondStereo.names[f"STEREO{name}"] for name in ("NONE", "Z", "E", "CIS", "TRANS")],
        "/\\|",
    ),
    _Property(Bond.GetIsConjugated, range(2)),
)


class Molecules(NamedTuple):
    """Molecules laid end to end, each with its atoms in the order of its SMILES."""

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
    """Parse SMILES into the codes of their atoms and bonds.

    Unless `canonical`, the atoms' order and chirality depend on how the SMILES is spelt, as they do
    in OGB.
    """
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
            _collect(bond_values, _BOND_PROPERTIES, bonds, characters := set(text))
            _collect(atom_values, atom_properties, atoms, characters)
            order = _canonical_ranks(molecule) if canonical else range(len(atoms))
            if canonical and "@" in characters and atoms:
                found = atom_values[_CHIRALITY][-len(atoms) :]
                if len(found) - found.count(0) < text.count("@") - text.count("@@"):
                    completed = _with_ring_centres(molecule, found) or (found, order)
                    atom_values[_CHIRALITY][-len(atoms) :], order = completed
            ranks += order
            begins += map(Bond.GetBeginAtomIdx, bonds)
            ends += map(Bond.GetEndAtomIdx, bonds)
            sizes.append(len(atoms))
            bond_counts.append(len(bonds))
            problems.append(problem)
    pairs = np.array([begins, ends], np.int32)
    first_atoms = (np.cumsum(sizes, dtype=int) - np.array(sizes, int)).repeat(bond_counts)
    linked = np.bincount((pairs + first_atoms).ravel(), minlength=len(ranks))
    atom_values[_DEGREE] = (linked + atom_values[_HYDROGENS]).tolist()
    return Molecules(
        np.array(sizes, np.int64),
        np.array(bond_counts, np.int64),
        pairs.T,
        _codes(atom_values, _ATOM_PROPERTIES),
        _codes(bond_values, _BOND_PROPERTIES),
        np.array(ranks, np.int32),
        np.array(problems, object),
    )


def _collect(
    columns: list[list[int]],
    properties: Sequence[_Property],
    items: list[Any],
    characters: set[str],
) -> None:
    for values, (getter, _, marks, usual) in zip(columns, properties, strict=True):
        is_usual = not getter or (marks and characters.isdisjoint(marks))
        values += usual(items) if is_usual else map(getter, items)


def _with_ring_centres(molecule: Any, known: list[int]) -> tuple[list[int], list[int]] | None:
    """The configurations and ranks of a molecule with centres that are neither R nor S.

    Those of a cis or trans ring are such. They get the tags that the canonical SMILES gives them.
    """
    pairs = zip(known, molecule.GetAtoms(), strict=True)
    if not any(atom.GetChiralTag() and not code for code, atom in pairs):
        return None
    plain = Chem.Mol(molecule)
    for atom in plain.GetAtoms():
        atom.SetAtomMapNum(0)
    written = Chem.MolFromSmiles(Chem.MolToSmiles(plain))
    if written is None or written.GetNumAtoms() != len(known):
        return None
    ranks = np.argsort(plain.GetPropsAsDict(True, True)["_smilesAtomOutputOrder"]).tolist()
    tags = (int(written.GetAtomWithIdx(rank).GetChiralTag()) for rank in ranks)
    return [code or tag for code, tag in zip(known, tags, strict=True)], ranks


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


def chiral_scaffolds(smiles: Sequence[str]) -> list[str | None]:
    """The scaffolds by which OGB splits, of whole records and with their stereochemistry.

    A SMILES that OGB would have dropped gets None.
    """
    from rdkit.Chem.Scaffolds.MurckoScaffold import GetScaffoldForMol

    found: list[str | None] = []
    with rdBase.BlockLogs():
        for text in smiles:
            molecule, problem = _parse(text)
            try:
                found.append(
                    _formerly_valid(text)
                    if problem
                    else Chem.MolToSmiles(GetScaffoldForMol(molecule))
                )
            except Chem.MolSanitizeException:
                found.append(Chem.MolToSmiles(molecule))
    return found


def _formerly_valid(text: str) -> str | None:
    """The scaffold of a SMILES whose only fault is the valence of an element such as aluminium.

    RDKit accepted those when OGB made its splits, so they move the cuts between the sets.
    """
    molecule = Chem.MolFromSmiles(text, _LENIENT) if _is_readable(text) else None
    if molecule is None:
        return None
    for problem in Chem.DetectChemistryProblems(molecule):
        is_valence = problem.GetType() == "AtomValenceException"
        if not is_valence or molecule.GetAtomWithIdx(problem.GetAtomIdx()).GetSymbol() in _ORGANIC:
            return None
    molecule.UpdatePropertyCache(strict=False)
    Chem.SanitizeMol(molecule, Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES, catchErrors=True)
    return Chem.MolToSmiles(Chem.MurckoDecompose(molecule))


def _is_readable(text: str) -> bool:
    return 0 < len(text) <= MAX_SMILES_LENGTH and text.isascii() and text.isprintable()


def _parameters(sanitize: bool) -> Any:
    parameters: Any = Chem.SmilesParserParams()
    # Otherwise "C is for carbon" would be methane, with a name.
    parameters.parseName = False
    parameters.sanitize = parameters.removeHs = sanitize
    return parameters


_STRICT, _LENIENT = _parameters(sanitize=True), _parameters(sanitize=False)


def _parse(text: str) -> tuple[Any, str]:
    """Return the molecule, or else an empty molecule and the reason why the SMILES was rejected."""
    if not text:
        return Chem.Mol(), "no SMILES"
    if len(text) > MAX_SMILES_LENGTH:
        return Chem.Mol(), f"the SMILES has more than {MAX_SMILES_LENGTH:,} characters"
    cause = "is not a valid SMILES"
    if _is_readable(text):
        if (molecule := Chem.MolFromSmiles(text, _STRICT)) is not None:
            return molecule, ""
        if (molecule := Chem.MolFromSmiles(text, _LENIENT)) is not None:
            for problem in Chem.DetectChemistryProblems(molecule)[:1]:
                cause = f"is rejected by RDKit: {' '.join(problem.Message().split())}"
    return Chem.Mol(), f"{text[:40] + '...' * (len(text) > 40)!r} {cause}"


def _codes(values: list[list[int]], properties: Sequence[_Property]) -> NDArray[np.uint8]:
    codes = np.empty((len(values[0]), len(values)), np.uint8)
    for position, (_, known, *_) in enumerate(properties):
        table = np.full(512, len(known), np.uint8)
        table[np.array(known, np.int64)] = np.arange(len(known))
        found = np.fromiter(values[position], np.int64, len(codes))
        codes[:, position] = table[found.clip(-255, 255)]
    return codes
