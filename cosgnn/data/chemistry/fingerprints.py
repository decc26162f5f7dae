"""RDKit's fingerprints and descriptors of molecules that are given as atoms and bonds.

Worker processes import this module, so it imports nothing else of cosgnn.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors, rdFingerprintGenerator, rdMolDescriptors

MORGAN_SIZE = 2048

# Exported models depend on the order. Those whose cost grows steeply with a molecule's size, such
# as BCUT, Ipc and the E-states, are left out.
_NUMBERS = [
    getattr(Descriptors, name)
    for name in (
        *("MolWt", "MolLogP", "MolMR", "TPSA", "LabuteASA", "FractionCSP3", "HallKierAlpha"),
        *("Chi0n", "Chi0v", "Chi1n", "Chi1v", "Chi2n", "Chi2v", "Kappa1", "Kappa2"),
        *("HeavyAtomCount", "NHOHCount", "NOCount", "NumHeteroatoms", "NumRadicalElectrons"),
        *("NumHAcceptors", "NumHDonors", "NumRotatableBonds", "RingCount"),
        *("MaxPartialCharge", "MinPartialCharge"),
        *(
            f"Num{kind}{rings}"
            for kind in ("Aliphatic", "Aromatic", "Saturated")
            for rings in ("Carbocycles", "Heterocycles", "Rings")
        ),
        *sorted(name for name in dir(Descriptors) if name.startswith("fr_")),
    )
]
_VECTORS = (
    rdMolDescriptors.SlogP_VSA_,
    rdMolDescriptors.SMR_VSA_,
    rdMolDescriptors.PEOE_VSA_,
    rdMolDescriptors.MQNs_,
)
_PERCEPTION = (
    Chem.SANITIZE_SYMMRINGS | Chem.SANITIZE_SETCONJUGATION | Chem.SANITIZE_SETHYBRIDIZATION
)
_LARGEST = 1e30


class Formulas(NamedTuple):
    """The structural formulas of molecules, laid end to end."""

    atom_ptr: NDArray[np.int64]
    atoms: NDArray[np.int64]
    """[atoms, 5]; atomic number, charge, hydrogens, unpaired electrons, and whether aromatic."""
    bond_ptr: NDArray[np.int64]
    bonds: NDArray[np.int64]
    """[bonds, 3]; two atoms, counted from 0 in each molecule, and the number of a `BondType`."""


def fingerprint(formulas: Formulas) -> dict[str, NDArray[Any]]:
    """The `morgan` counts of radius 2, the `descriptors`, and the atoms' `types` for pairs."""
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=MORGAN_SIZE)
    around, described, types = [], [], list[int]()
    with rdBase.BlockLogs():
        for molecule in _molecules(formulas):
            around.append(morgan.GetCountFingerprintAsNumPy(molecule))
            described.append(descriptors(molecule))
            atoms = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
            types += map(rdMolDescriptors.GetAtomPairAtomCode, atoms)
    return {
        "morgan": np.clip(around, 0, 2**16 - 1).astype(np.uint16),
        "types": np.array(types, np.int64),
        # Partial charges are undefined around most metals.
        "descriptors": np.nan_to_num(described).clip(-_LARGEST, _LARGEST).astype(np.float32),
    }


def descriptors(molecule: Any) -> list[float]:
    return [
        *(number(molecule) for number in _NUMBERS),
        *(value for vector in _VECTORS for value in vector(molecule)),
    ]


def _molecules(formulas: Formulas) -> Iterator[Any]:
    """Valences are not checked, since older releases of RDKit accepted what newer ones reject."""
    kinds = Chem.BondType.values
    each_atoms = np.split(formulas.atoms, formulas.atom_ptr[1:-1])
    each_bonds = np.split(formulas.bonds, formulas.bond_ptr[1:-1])
    for atoms, bonds in zip(each_atoms, each_bonds, strict=True):
        molecule = Chem.RWMol()
        for number, charge, hydrogens, unpaired, is_aromatic in atoms.tolist():
            atom = Chem.Atom(number)
            atom.SetFormalCharge(charge)
            atom.SetNumExplicitHs(hydrogens)
            atom.SetNoImplicit(True)
            atom.SetNumRadicalElectrons(unpaired)
            atom.SetIsAromatic(bool(is_aromatic))
            molecule.AddAtom(atom)
        for begin, end, kind in bonds.tolist():
            molecule.AddBond(begin, end, kinds[kind])
        molecule.UpdatePropertyCache(strict=False)
        Chem.SanitizeMol(molecule, _PERCEPTION)
        yield molecule
