"""Many SMILES at once: in parallel, and through the cache."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.graphs import Graphs
from cosgnn.data.packing import pack_local_edges
from cosgnn.errors import InputError

Progress = Callable[[int, int], None] | None

# Raise the number whenever the same SMILES would give another graph or scaffold.
_CACHE_KIND = "molecules-1"
_PIECE = 500
_PIECES_PER_PROCESS = 8
_MOST_PROCESSES = 16


def molecule_graphs(
    smiles: Sequence[str], progress: Progress = None, cache: bool = True
) -> tuple[Graphs, dict[int, str]]:
    """A graph for each SMILES, and why some have no nodes."""
    _rdkit_version()

    def build() -> Arrays:
        from cosgnn.data.readers.chemistry import Molecules, featurise

        pieces = zip(*_in_pieces(featurise, smiles, progress), strict=True)
        arrays = Molecules(*map(np.concatenate, pieces))._asdict()
        problems = [(row, text) for row, text in enumerate(arrays["problems"]) if text]
        return arrays | {"problems": np.array(json.dumps(problems))}

    arrays = cached_arrays(_CACHE_KIND, _key("graphs", smiles), build) if cache else build()
    graphs, _ = pack_local_edges(
        arrays["sizes"],
        arrays["bond_counts"],
        arrays["bonds"],
        node_labels=arrays["atom_codes"],
        edge_labels=arrays["bond_codes"],
    )
    return graphs, dict(json.loads(arrays["problems"].item()))


def scaffold_ranks(smiles: Sequence[str], progress: Progress = None) -> NDArray[np.int64]:
    """For each molecule, the place of its scaffold's SMILES in alphabetical order."""

    def build() -> Arrays:
        from cosgnn.data.readers.chemistry import scaffolds

        found = [text for piece in _in_pieces(scaffolds, smiles, progress) for text in piece]
        rank = {text: position for position, text in enumerate(sorted(set(found)))}
        return {"ranks": np.array([rank[text] for text in found], np.int64)}

    return cached_arrays(_CACHE_KIND, _key("scaffolds", smiles), build)["ranks"]


def _rdkit_version() -> str:
    try:
        import rdkit
    except ImportError:
        raise InputError(
            "Reading SMILES needs RDKit. Install it with: pip install 'cosgnn[molecules]'"
        ) from None
    return str(rdkit.__version__)


def _key(purpose: str, smiles: Sequence[str]) -> str:
    text = json.dumps(list(smiles)).encode()
    return content_hash(purpose, _rdkit_version(), np.frombuffer(text, np.uint8))


def _in_pieces(
    function: Callable[[Sequence[str]], Any], smiles: Sequence[str], progress: Progress
) -> list[Any]:
    # RDKit holds the GIL. Unlike multiprocessing, joblib does not run the user's script again.
    from joblib import Parallel, cpu_count, delayed

    pieces = [smiles[start : start + _PIECE] for start in range(0, max(len(smiles), 1), _PIECE)]
    processes = max(1, min(len(pieces) // _PIECES_PER_PROCESS, cpu_count(), _MOST_PROCESSES))
    run = Parallel(processes, return_as="generator", max_nbytes=None)
    results = []
    for result in run(delayed(function)(piece) for piece in pieces):
        results.append(result)
        if progress:
            progress(min(len(results) * _PIECE, len(smiles)), len(smiles))
    return results
