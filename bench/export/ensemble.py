"""Runs the members of an exported model over graphs, and averages them."""

from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from bench.export.description import Member
from cosgnn.cache import bypassed
from cosgnn.cpus import usable_cores
from cosgnn.data.graphs import Graphs
from cosgnn.data.prepared import Prepared
from cosgnn.errors import InputError
from cosgnn.structure.compute import compute_structure
from cosgnn.structure.subsets import NAMES, without
from cosgnn.training.building import Model, is_shipped
from cosgnn.training.device.randomness import Randomness
from cosgnn.training.device.settings import fit_settings, usable_device
from cosgnn.training.device.store import DeviceStore
from cosgnn.training.inference import apply

PIECE_NODES = (2**14, 2**17)
"""The fewest and most nodes that a thread takes from statistics to predictions at once. A larger
piece replays each recorded step more often. A GPU takes 8 times as many."""


class Outputs(NamedTuple):
    predictions: np.ndarray
    """[graphs that were not refused, outputs]; the mean of the members'."""
    embeddings: np.ndarray
    """The members', side by side; no columns unless they were asked for."""
    refused: dict[int, str]
    """Why a graph is beyond a limit of the statistics or of the method, by its index."""


class Ensemble:
    def __init__(
        self, members: Sequence[Member], models: Sequence[Model], device: str = "cpu"
    ) -> None:
        if device not in ("cpu", "cuda"):
            raise InputError(f"device must be cpu or cuda, got {device!r}.")
        self.device, self.members = usable_device(device), members
        self.models = [model.to(self.device) for model in models]
        self._network = type(models[0].network)

    def run(
        self, graphs: Graphs, embeddings: bool = False, refused: Mapping[int, str] | None = None
    ) -> Outputs:
        """`refused` gives the reasons why some graphs are to be left out."""
        on_cpu = self.device.type == "cpu"
        # A user's model may keep state or draw noise, which threads would share.
        shared = on_cpu and is_shipped(self._network)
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
            spread = pool.map if threads > 1 else map
            done = spread(lambda indices: self._run(graphs, indices, embeddings), pieces)
            outputs = self._join(list(done))
        return outputs._replace(refused={**outputs.refused, **(refused or {})})

    def _run(self, graphs: Graphs, indices: np.ndarray, embeddings: bool) -> Outputs:
        if not len(indices):
            return self._join([])
        try:
            stores = self._stores(graphs.select(indices))
        except InputError as error:
            if len(indices) == 1:
                return self._join([])._replace(refused={int(indices[0]): str(error)})
            return self._join([self._run(graphs, one, embeddings) for one in indices[:, None]])
        every = np.arange(len(indices))
        pairs = zip(self.models, stores, strict=True)
        results = [apply(model, store, every, embeddings) for model, store in pairs]
        mean = np.mean([predictions for predictions, _ in results], axis=0, dtype=np.float64)
        rows = [np.empty((len(every), 0), np.float32), *(e for _, e in results if e is not None)]
        return Outputs(np.asarray(mean, np.float32), np.hstack(rows), {})

    @bypassed()
    def _stores(self, graphs: Graphs) -> list[DeviceStore]:
        """The graphs as each member sees them. Members that see them alike share one store."""
        structure, network = None, self._network
        if network.uses_structure:
            used = (name for m in self.members for name in m.node_statistics + m.graph_statistics)
            cliques = any(name.startswith("clique") for name in used)
            structure = compute_structure(graphs, cliques, threads=1)
        shared: dict[Hashable, DeviceStore] = {}
        stores = []
        for member, model in zip(self.members, self.models, strict=True):
            left_out = frozenset(NAMES).difference(
                (f"node:{name}" for name in member.node_statistics),
                (f"graph:{name}" for name in member.graph_statistics),
            )
            prepare = network.preparation(member.options)
            key = (left_out, prepare, merge := model.claims.merges_twins)
            if key not in shared:
                data = Prepared(graphs, structure and without(structure, left_out))
                shared[key] = DeviceStore(
                    prepare(data) if prepare else data, self.device, merge=merge
                )
            stores.append(shared[key])
        return stores

    def _join(self, parts: list[Outputs]) -> Outputs:
        refused = {graph: why for part in parts for graph, why in part.refused.items()}
        if not (parts := [part for part in parts if len(part.predictions)]):
            nothing = np.empty((0, self.models[0].objective.outputs), np.float32)
            return Outputs(nothing, nothing[:, :0], refused)
        predictions = np.concatenate([part.predictions for part in parts])
        return Outputs(predictions, np.concatenate([part.embeddings for part in parts]), refused)
