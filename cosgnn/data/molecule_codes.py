"""The two usual codings of atoms, which have the same nine columns but other numbers in them."""

from typing import NamedTuple

import numpy as np

from cosgnn.data.graphs import Graphs

ELEMENT, DEGREE, CHARGE, HYDROGENS, UNPAIRED, HYBRIDISATION, AROMATIC = 0, 2, 3, 4, 5, 6, 7
NO_CHARGE = 5
ATOM_COLUMNS, BOND_COLUMNS = 9, 3
_ATOMS_EXAMINED = 10_000


class Coding(NamedTuple):
    name: str
    carbon: int
    sp: int
    """The code of sp hybridisation. The codes of sp2 and sp3 are the next two."""
    bond_types: tuple[int, ...]
    """For each code of a bond's type, RDKit's number for that type."""


OGB = Coding("OGB and tables of SMILES", carbon=5, sp=0, bond_types=(1, 2, 3, 12))
PYG = Coding("PyG's from_smiles", carbon=6, sp=2, bond_types=tuple(range(22)))
CODINGS = (OGB, PYG)


def find_coding(graphs: Graphs, columns: int | None = None) -> Coding | None:
    """Tell the coding from the carbon atoms, or return None if the graphs have too few.

    A carbon's degree follows from its hybridisation, and only under the right coding do the two
    agree.

    Args:
        columns: How many columns of node labels the source had, if others have been added since.
    """
    if (graphs.node_labels.shape[1] if columns is None else columns) != ATOM_COLUMNS:
        return None
    atoms = graphs.node_labels[:_ATOMS_EXAMINED].T

    def carbons(coding: Coding) -> int:
        fits = atoms[DEGREE] - 2 == atoms[HYBRIDISATION] - coding.sp
        return int(np.sum(fits & (atoms[ELEMENT] == coding.carbon)))

    likelier = max(CODINGS, key=carbons)
    return likelier if 5 * carbons(likelier) > atoms.shape[1] else None
