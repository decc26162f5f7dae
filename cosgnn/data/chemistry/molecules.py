"""Graphs, parents and scaffolds of many SMILES, computed in parallel and cached."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.cpus import usable_cores
from cosgnn.data.chemistry.processes import map_in_processes
from cosgnn.data.graphs import Graphs, pointers
from cosgnn.data.options import DATA_VERSION, Progress
from cosgnn.data.packing import pack_local_edges
from cosgnn.errors import InputError

# Raise the number whenever the same SMILES would give another graph or scaffold.
_CACHE_KIND = "molecules-2"
_PIECE = 500
_PIECES_PER_PROCESS = 8
_MOST_PROCESSES = 16
_SALT = re.compile(r"\.|\[(Li|Na|K|Mg|Ca|Zn|2H|3H)\]")


class MoleculeGraphs(NamedTuple):
    graphs: Graphs
    rejected: dict[int, str]
    """For each row whose SMILES was rejected, the reason. Its graph has no nodes."""
    ranks: NDArray[np.int32]
    """For each atom, in the order of the SMILES, its place in its graph."""


def molecule_graphs(
    smiles: Sequence[str],
    progress: Progress = None,
    cache: bool = True,
    version: int = DATA_VERSION,
) -> MoleculeGraphs:
    """Build a graph for each SMILES. Every spelling of a molecule gives the same graph."""
    rdkit_version()

    def build() -> Arrays:
        from cosgnn.data.chemistry.features import Molecules, featurise

        pieces = in_pieces(partial(featurise, canonical=version > 1), smiles, progress)
        arrays = Molecules(*map(np.concatenate, zip(*pieces, strict=True)))._asdict()
        first_atoms = pointers(arrays["sizes"])[:-1]
        place = arrays["ranks"] + first_atoms.repeat(arrays["sizes"])
        arrays["atom_codes"][place] = arrays["atom_codes"].copy()
        offsets = first_atoms.repeat(arrays["bond_counts"])[:, None]
        arrays["bonds"] = arrays["ranks"][arrays["bonds"] + offsets]
        problems = [(row, text) for row, text in enumerate(arrays["problems"]) if text]
        return arrays | {"problems": np.array(json.dumps(problems))}

    key = _key(f"graphs-{min(version, 2)}", smiles)
    arrays = cached_arrays(_CACHE_KIND, key, build) if cache else build()
    graphs, _ = pack_local_edges(
        arrays["sizes"],
        arrays["bond_counts"],
        arrays["bonds"],
        node_labels=arrays["atom_codes"],
        edge_labels=arrays["bond_codes"],
    )
    return MoleculeGraphs(graphs, dict(json.loads(arrays["problems"].item())), arrays["ranks"])


def parent_smiles(smiles: Sequence[str]) -> list[str]:
    """Replace each salt by its parent molecule, and leave the other SMILES as they are."""
    rdkit_version()
    from cosgnn.data.chemistry.salts import parents

    salts = [text for text in dict.fromkeys(smiles) if _SALT.search(text)]
    found = dict(zip(salts, chain(*in_pieces(parents, salts, None)), strict=True))
    return [found.get(text, text) for text in smiles]


def scaffold_ranks(
    smiles: Sequence[str], progress: Progress = None, *, of_parents: bool
) -> NDArray[np.int64]:
    """For each molecule, the place of its scaffold's SMILES in alphabetical order.

    Args:
        of_parents: Leave counter-ions out, whose rings would part a salt from its parent.
    """

    def build() -> Arrays:
        from cosgnn.data.chemistry.features import scaffolds

        molecules = parent_smiles(smiles) if of_parents else smiles
        return _ranked(in_pieces(scaffolds, molecules, progress))

    return cached_arrays(_CACHE_KIND, _key(f"scaffolds-{of_parents}", smiles), build)["ranks"]


def chiral_scaffold_ranks(smiles: Sequence[str]) -> NDArray[np.int64]:
    """As `scaffold_ranks`, for the scaffolds of OGB's split. A record without one gets -1."""

    def build() -> Arrays:
        from cosgnn.data.chemistry.features import chiral_scaffolds

        return _ranked(in_pieces(chiral_scaffolds, smiles, None))

    return cached_arrays(_CACHE_KIND, _key("chiral-scaffolds", smiles), build)["ranks"]


def _ranked(pieces: list[list[str | None]]) -> Arrays:
    found = list(chain(*pieces))
    distinct = sorted({text for text in found if text is not None})
    rank: dict[str | None, int] = {text: position for position, text in enumerate(distinct)}
    return {"ranks": np.array([rank.get(text, -1) for text in found], np.int64)}


def rdkit_version() -> str:
    try:
        import rdkit
    except ImportError:
        raise InputError(
            "Reading SMILES needs RDKit. Install it with: pip install 'cosgnn[molecules]'"
        ) from None
    return str(rdkit.__version__)


def _key(purpose: str, smiles: Sequence[str]) -> str:
    text = json.dumps(list(smiles)).encode()
    return content_hash(purpose, rdkit_version(), np.frombuffer(text, np.uint8))


def in_pieces(
    function: Callable[[Sequence[str]], Any], smiles: Sequence[str], progress: Progress
) -> list[Any]:
    """Apply a function to pieces of a list. Long lists use processes, as RDKit holds the GIL."""
    pieces = [smiles[start : start + _PIECE] for start in range(0, max(len(smiles), 1), _PIECE)]
    processes = min(len(pieces) // _PIECES_PER_PROCESS, usable_cores(), _MOST_PROCESSES)
    results = []
    with closing(map_in_processes(function, pieces, processes)) as done:
        for result in done:
            results.append(result)
            if progress:
                progress(min(len(results) * _PIECE, len(smiles)), len(smiles))
    return results
