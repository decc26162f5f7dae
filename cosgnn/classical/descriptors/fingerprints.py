"""Molecular fingerprints and descriptors under trees.

RDKit's molecules are built from the graphs' codes of atoms and bonds. So this method sees what the
networks see, also where there are no SMILES.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cosgnn.cache import cached_arrays, content_hash
from cosgnn.classical.descriptors.pieces import in_consecutive_pieces
from cosgnn.classical.forest import Forest
from cosgnn.classical.learner import Arrays, Estimator, Examples, Features, Floats, Indices
from cosgnn.classical.random_forest import AveragedForest, RandomForest
from cosgnn.classical.trees import Trees
from cosgnn.cpus import usable_cores
from cosgnn.data import molecule_codes as codes
from cosgnn.data.chemistry.molecules import rdkit_version
from cosgnn.data.chemistry.processes import map_in_processes
from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.progress import note_progress
from cosgnn.workspace import Workspace

if TYPE_CHECKING:
    from cosgnn.data.chemistry.fingerprints import Formulas

MAX_MOLECULES = 100_000
"""A fit holds up to three tables of some 3,000 numbers for each training molecule."""
MAX_ATOMS = 2_000

# Raise the number whenever the same molecule would give other values.
_CACHE_KIND = "fingerprints-1"
_PIECES_PER_PROCESS = 4
_LAST_ELEMENT, _SINGLE_BOND = 118, 1
_PARTS = {"all": ("morgan", "pairs", "descriptors"), "morgan": ("morgan",)}


@dataclass(frozen=True, kw_only=True)
class Fingerprints(RandomForest):
    """A random forest learns classes. Boosted trees learn values, as a forest shrinks extremes."""

    inputs: Literal["all", "morgan"] = "all"
    """Morgan counts with atom-pair counts and descriptors, or alone."""
    min_samples_leaf: Annotated[int, Field(ge=1, le=1_000_000)] = 2

    criterion = "entropy"
    patience = Trees.patience
    estimators = (AveragedForest, Forest)

    @property
    def reads_edge_features(self) -> bool:
        return True

    def fit_features(self, workspace: Workspace, train: Indices) -> Features:
        # Tables of SMILES have OGB's codes, even if they have too little carbon to show it.
        coding = codes.find_coding(workspace.graphs, codes.ATOM_COLUMNS) or codes.OGB
        table = _table(workspace, coding)
        kept = {part: np.ptp(table[part][train], axis=0) > 0 for part in _PARTS[self.inputs]}
        return self.load_features(kept | {"coding": np.array([codes.CODINGS.index(coding)])})

    def load_features(self, arrays: Arrays) -> Features:
        return FingerprintFeatures(arrays, _PARTS[self.inputs])

    def regressors(self, examples: Examples, absolute: bool, seed: int) -> Iterator[Estimator]:
        return Trees(min_samples_leaf=self.min_samples_leaf).regressors(examples, absolute, seed)


class FingerprintFeatures(Features):
    """The columns that varied in training.

    Args:
        arrays: A mask of those columns for each of the `parts`, and the number of the `coding`.
    """

    def __init__(self, arrays: Arrays, parts: tuple[str, ...]) -> None:
        self._arrays, self._coding = arrays, codes.CODINGS[arrays["coding"].item()]
        self._kept = {part: arrays[part] for part in parts}

    @property
    def arrays(self) -> Arrays:
        return self._arrays

    def rows(self, workspace: Workspace, graphs: Indices) -> Floats:
        table = _table(workspace, self._coding)
        parts = [table[part][graphs][:, kept] for part, kept in self._kept.items()]
        return np.hstack(parts, dtype=np.float32)


def obstacle(dataset: Dataset) -> str | None:
    graphs = dataset.graphs
    if graphs.node_labels.shape[1] < codes.ATOM_COLUMNS or not (
        dataset.smiles is not None or codes.find_coding(graphs, codes.ATOM_COLUMNS)
    ):
        return (
            "Fingerprints need molecules with their elements, charges and hydrogens: SMILES, an "
            "SDF, or graphs with the atom codes of OGB or of PyG's from_smiles."
        )
    if graphs.num_graphs > MAX_MOLECULES:
        return f"It takes up to {MAX_MOLECULES:,} molecules, and there are {graphs.num_graphs:,}."
    return _refusal(graphs)


def _refusal(graphs: Graphs) -> str | None:
    """What also applies to a variant's graphs, and to those that an exported model is given."""
    if graphs.edge_labels.shape[1] != codes.BOND_COLUMNS:
        return "Fingerprints need the types of the bonds, which are missing or switched off."
    if (largest := np.diff(graphs.node_ptr).max()) > MAX_ATOMS:
        return f"Fingerprints take up to {MAX_ATOMS:,} atoms a molecule, and one has {largest:,}."
    if not find_spec("rdkit"):
        return "Fingerprints need RDKit. Install it with: pip install 'cosgnn[molecules]'"
    return None


def _table(workspace: Workspace, coding: codes.Coding) -> Arrays:
    def load() -> Arrays:
        graphs = workspace.graphs
        if reason := _refusal(graphs):
            raise InputError(reason)
        read = (graphs.node_labels[:, : codes.ATOM_COLUMNS], graphs.edge_labels, graphs.neighbours)
        key = content_hash(rdkit_version(), coding.name, graphs.node_ptr, graphs.edge_ptr, *read)
        return cached_arrays(_CACHE_KIND, key, lambda: _compute(graphs, coding))

    return workspace.shared((_CACHE_KIND, coding), load)


def _compute(graphs: Graphs, coding: codes.Coding) -> dict[str, Any]:
    from cosgnn.data.chemistry.fingerprints import fingerprint

    pieces, parts = list(in_consecutive_pieces(graphs)), []
    formulas = [_formulas(piece, coding) for piece in pieces]
    processes = min(len(pieces) // _PIECES_PER_PROCESS, usable_cores())
    with closing(map_in_processes(fingerprint, formulas, processes)) as done:
        for piece, part in zip(pieces, done, strict=True):
            part["pairs"] = _atom_pairs(piece, part.pop("types"))
            parts.append(part)
            note_progress()
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _atom_pairs(graphs: Graphs, types: Indices) -> NDArray[np.uint16]:
    from cosgnn.classical.descriptors.searches import PAIR_SIZE, count_atom_pairs

    counts = np.zeros((graphs.num_graphs, PAIR_SIZE), np.int64)
    owner = np.arange(graphs.num_graphs).repeat(np.diff(graphs.node_ptr))
    count_atom_pairs(owner, graphs.edge_ptr, graphs.neighbours, types, counts)
    return counts.clip(max=2**16 - 1).astype(np.uint16)


def _formulas(graphs: Graphs, coding: codes.Coding) -> "Formulas":
    from cosgnn.data.chemistry.fingerprints import Formulas

    columns = [codes.ELEMENT, codes.CHARGE, codes.HYDROGENS, codes.UNPAIRED, codes.AROMATIC]
    atoms = graphs.node_labels[:, columns].clip(0, 127)
    atoms -= [coding.carbon - 6, codes.NO_CHARGE, 0, 0, 0]
    # OGB's codes for "any other" become RDKit's dummy atom, and a single bond.
    atoms[atoms[:, 0] > _LAST_ELEMENT, 0] = 0
    near = np.arange(graphs.num_nodes).repeat(np.diff(graphs.edge_ptr))
    once = near < graphs.neighbours
    kinds = np.take([*coding.bond_types, _SINGLE_BOND], graphs.edge_labels[once, 0], mode="clip")
    bond_ptr = graphs.edge_ptr[graphs.node_ptr] // 2
    ends = np.column_stack([near[once], graphs.neighbours[once]])
    ends -= graphs.node_ptr[:-1].repeat(np.diff(bond_ptr))[:, None]
    return Formulas(graphs.node_ptr, atoms, bond_ptr, np.column_stack([ends, kinds]))
