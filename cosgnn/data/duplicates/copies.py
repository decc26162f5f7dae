"""Which graphs of a data set are copies of one another."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.chemistry.molecules import molecule_graphs, parent_smiles
from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import Graphs
from cosgnn.data.molecule_codes import CHARGE, ELEMENT, HYDROGENS, NO_CHARGE, OGB, find_coding
from cosgnn.data.packing import pack_graphs
from cosgnn.data.splits import Split
from cosgnn.data.splits.folds import number_by_appearance

# Raise the number whenever other graphs would count as copies.
_CACHE_KIND = "copies-2"


def copy_groups(dataset: Dataset) -> NDArray[np.int64]:
    """Number the graphs so that copies share a number, counting from 0 in order of appearance.

    Graphs are copies if they are isomorphic, features included. Molecules are if their parents
    differ at most in stereochemistry, isotopes, protonation or the place of mobile hydrogens.
    """

    def build() -> Arrays:
        from cosgnn.data.duplicates.isomorphism import find_copies

        graphs = _skeletons(_parents(dataset)) if dataset.is_molecular else dataset.graphs
        original, empty = find_copies(graphs).original, np.diff(graphs.node_ptr) == 0
        return {"groups": number_by_appearance(np.where(empty, np.arange(len(empty)), original))}

    smiles = "" if dataset.smiles is None else "\n".join(dataset.smiles)
    key = content_hash(*dataset.graphs.arrays.values(), np.frombuffer(smiles.encode(), np.uint8))
    return cached_arrays(_CACHE_KIND, key, build)["groups"]


def copied_tests(
    copies: NDArray[np.int64], split: Split, with_validation: bool = False
) -> NDArray[np.int64]:
    """The test graphs that have a copy in the training set or, if asked, a validation set."""
    seen = np.concatenate([split.train, *(split.validation.values() if with_validation else ())])
    tests = np.concatenate(list(split.test.values()))
    return tests[np.isin(copies[tests], copies[seen])]


def _parents(dataset: Dataset) -> Graphs:
    if dataset.smiles is None:
        return _largest_parts(dataset.graphs)
    smiles = dataset.smiles.tolist()
    parents = parent_smiles(smiles)
    if not (dataset.options and dataset.options.smiles_column):
        return molecule_graphs(parents)[0]  # The graphs came with a coding of their own.
    salts = [row for row, text in enumerate(smiles) if parents[row] != text]
    rows = np.arange(len(smiles))
    rows[salts] = len(smiles) + np.arange(len(salts))
    stripped, _, _ = molecule_graphs([parents[row] for row in salts], cache=False)
    return dataset.graphs.followed_by(stripped).select(rows)


def _largest_parts(graphs: Graphs) -> Graphs:
    """Keep each graph's largest connected component, with its node labels.

    Of two components of one size, the one with heavier atoms is kept.
    """
    from scipy.sparse import csgraph, csr_array

    links = (np.ones(len(graphs.neighbours), bool), graphs.neighbours, graphs.edge_ptr)
    count, part = csgraph.connected_components(csr_array(links, shape=(graphs.num_nodes,) * 2))
    if count == graphs.num_graphs:
        return graphs
    owner = np.arange(graphs.num_graphs).repeat(np.diff(graphs.node_ptr))
    size, weight = np.bincount(part)[part], np.bincount(part, graphs.node_labels[:, ELEMENT])[part]
    kept = part == part[np.lexsort((weight, size, owner))[graphs.node_ptr[1:] - 1]][owner]
    near = np.arange(graphs.num_nodes).repeat(np.diff(graphs.edge_ptr))
    edges = (kept.cumsum() - 1)[np.column_stack([near, graphs.neighbours])[kept[near]]]
    return pack_graphs(np.bincount(owner[kept]), edges, node_labels=graphs.node_labels[kept])[0]


def _skeletons(graphs: Graphs) -> Graphs:
    """Reduce the labels to what is the same in all tautomers and protonation states.

    Much as in InChI, that is the elements, the hydrogens of each carbon, and the hydrogens of the
    whole neutral molecule.
    """
    element, charge, hydrogens = graphs.node_labels[:, [ELEMENT, CHARGE, HYDROGENS]].T
    sizes, carbon = np.diff(graphs.node_ptr), (find_coding(graphs) or OGB).carbon
    total = np.diff(np.append(0, np.cumsum(hydrogens - charge + NO_CHARGE))[graphs.node_ptr])
    labels = np.column_stack([element, hydrogens * (element == carbon), total.repeat(sizes)])
    return replace(
        graphs,
        node_labels=labels,
        node_attributes=graphs.node_attributes[:, :0],
        edge_labels=graphs.edge_labels[:, :0],
        edge_attributes=graphs.edge_attributes[:, :0],
    )
