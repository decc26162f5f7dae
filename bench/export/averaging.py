"""Runs the members of an exported model over graphs, and averages them."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from bench.export.description import Member
from bench.methods.trainer import FittedModel
from bench.search.ensembling import ranked
from cosgnn.cache import bypassed
from cosgnn.cpus import usable_cores
from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.structure.compute import compute_structure
from cosgnn.training.device.randomness import Randomness
from cosgnn.training.device.settings import fit_settings, usable_device
from cosgnn.workspace import Workspace

PIECE_NODES = (2**14, 2**17)
"""The fewest and most nodes that a thread takes from statistics to predictions at once. A larger
piece replays each recorded step more often. A GPU takes 8 times as many."""


class Outputs(NamedTuple):
    mean: np.ndarray
    """[graphs that were not refused, outputs], over the folds' models."""
    spread: np.ndarray
    """The standard deviation among those models; NaN if there is only one."""
    embeddings: np.ndarray
    """The members', side by side; no columns unless they were asked for."""
    refused: dict[int, str]
    """Why a graph is beyond a limit of the statistics or of the method, by its index."""


class AveragedModel:
    """A fold's model is the weighted sum of its members, and all folds count the same."""

    def __init__(
        self, members: Sequence[Member], models: Sequence[FittedModel], outputs: int, device: str
    ) -> None:
        self.device, self.members, self.models = usable_device(device), members, models
        self._outputs = outputs
        self._folds = list(dict.fromkeys(member.fold for member in members))
        self._statistics = {name for model in models for kind in model.statistics for name in kind}

    def run(
        self, graphs: Graphs, embeddings: bool = False, refused: Mapping[int, str] | None = None
    ) -> Outputs:
        """`refused` gives the reasons why some graphs are to be left out."""
        on_cpu = self.device.type == "cpu"
        shared = on_cpu and all(model.is_thread_safe for model in self.models)
        threads = min(torch.get_num_threads(), usable_cores()) if shared else 1
        nodes = int(np.clip(graphs.num_nodes // (2 * threads) + 1, *PIECE_NODES))
        piece = graphs.node_ptr[1:] // (nodes * (1 if on_cpu else 8))
        pieces = np.split(np.arange(graphs.num_graphs), 1 + np.flatnonzero(np.diff(piece)))
        if refused:
            pieces = [np.setdiff1d(indices, list(refused)) for indices in pieces]
        threads = min(threads, len(pieces))
        with (
            fit_settings(self.device, "float32"),
            Randomness(0, self.device).active(),
            ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool,
        ):
            each = pool.map if threads > 1 else map
            done = each(lambda indices: self._run(graphs, indices, embeddings), pieces)
            outputs = self._join(list(done))
        return outputs._replace(refused={**outputs.refused, **(refused or {})})

    def _run(self, graphs: Graphs, indices: np.ndarray, embeddings: bool) -> Outputs:
        if not len(indices):
            return self._join([])
        try:
            return self._predict(graphs.select(indices), embeddings)
        except InputError as error:
            if len(indices) == 1:
                return self._join([])._replace(refused={int(indices[0]): str(error)})
            return self._join([self._run(graphs, one, embeddings) for one in indices[:, None]])

    @bypassed()
    def _predict(self, graphs: Graphs, embeddings: bool) -> Outputs:
        cliques = any(name.startswith("clique") for name in self._statistics)
        structure = compute_structure(graphs, cliques, threads=1) if self._statistics else None
        workspace, count = Workspace(graphs, structure), graphs.num_graphs
        folds, vectors = np.zeros((len(self._folds), count, self._outputs)), []
        for member, model in zip(self.members, self.models, strict=True):
            predicted, vector = np.hsplit(model.predict(workspace, embeddings), [self._outputs])
            predicted = ranked(predicted.astype(np.float64), member.reference)
            folds[self._folds.index(member.fold)] += member.weight * predicted
            vectors.append(vector)
        spread = folds.std(axis=0, ddof=1) if len(folds) > 1 else np.full_like(folds[0], np.nan)
        mean = folds.mean(axis=0)
        return Outputs(mean.astype(np.float32), spread.astype(np.float32), np.hstack(vectors), {})

    def _join(self, parts: list[Outputs]) -> Outputs:
        refused = {graph: why for part in parts for graph, why in part.refused.items()}
        if not (parts := [part for part in parts if len(part.mean)]):
            nothing = np.empty((0, self._outputs), np.float32)
            return Outputs(nothing, nothing, nothing[:, :0], refused)
        mean, spread, vectors = (np.concatenate([part[i] for part in parts]) for i in range(3))
        return Outputs(mean, spread, vectors, refused)
