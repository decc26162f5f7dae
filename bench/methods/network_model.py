"""A trained network, as a model that predicts new graphs and can be saved."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.methods.trainer import FittedModel
from cosgnn.data.prepared import Prepared
from cosgnn.nn.encoder import FeatureEncoder
from cosgnn.structure.subsets import NAMES, without
from cosgnn.training.device.settings import usable_device
from cosgnn.training.device.store import DeviceStore
from cosgnn.training.model.building import (
    SIZES,
    Claims,
    Model,
    blank_model,
    find_network,
    is_shipped,
)
from cosgnn.training.model.inference import apply, embed_exactly
from cosgnn.training.scorers import Scorer
from cosgnn.workspace import Workspace


class NetworkModel(FittedModel):
    def __init__(
        self,
        model: Model,
        options: Mapping[str, Any],
        statistics: tuple[Sequence[str], Sequence[str]],
    ) -> None:
        self._model, self._options, self.statistics = model.eval(), options, statistics
        self._device = model.encoder.vocabulary.device
        network = model.network
        self._preparation = getattr(network, "fitted_preparation", network.preparation)(options)
        self.fields_read: Sequence[str] = getattr(network, "fields_read", ())
        vocabularies = model.encoder.vocabulary.cpu().split(model.encoder.sizes)
        self.node_labels = [vocabulary.numpy() for vocabulary in vocabularies]
        self.reads_edge_features = bool(self._preparation)
        # A user's model may keep state or draw noise, which threads would share.
        self.is_thread_safe = self._device.type == "cpu" and is_shipped(type(model.network))

    @classmethod
    def load(
        cls,
        path: str,
        details: Mapping[str, Any],
        tensors: Mapping[str, Tensor],
        scorer: Scorer,
        device: str,
    ) -> Self:
        node, graph, options = (
            details[k] for k in ("node_statistics", "graph_statistics", "options")
        )
        with torch.random.fork_rng(devices=[]):
            edges = details.get("edge_encoder")
            encoders = (
                FeatureEncoder.blank(*details["encoder"]),
                edges and FeatureEncoder.blank(*edges),
            )
            model = blank_model(
                find_network(path), options, encoders, scorer, (len(node), len(graph))
            )
            model.network.resize(details["sizes"])
        model.claims = model.claims.within(Claims(*(details[name] for name in Claims._fields)))
        model.load_state_dict(tensors)
        return cls(model.to(usable_device(device)), options, (node, graph))

    def save(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        network = self._model.network
        # The defaults are written out, so that a later release may change them.
        defaults = {
            name: parameter.default
            for name, parameter in inspect.signature(type(network)).parameters.items()
            if name not in SIZES and isinstance(parameter.default, int | float | str)
        }
        details = {
            "options": defaults | dict(self._options),
            "encoder": self._model.encoder.shape,
            "sizes": network.sizes(),
            **self._model.claims._asdict(),
        }
        if self._model.edge_encoder:
            details["edge_encoder"] = self._model.edge_encoder.shape
        return details, dict(self._model.state_dict())

    def predict(self, workspace: Workspace, embeddings: bool = False) -> NDArray[np.float32]:
        return apply(self._model, self._store(workspace), embeddings)

    def embed_exactly(self, workspace: Workspace) -> NDArray[np.float64]:
        return embed_exactly(self._model, self._store(workspace))

    def _store(self, workspace: Workspace) -> DeviceStore:
        """The graphs as this network sees them. Networks that see them alike share one store."""
        node, graph = self.statistics
        read = (*(f"node:{name}" for name in node), *(f"graph:{name}" for name in graph))
        left_out, merge = frozenset(NAMES).difference(read), self._model.claims.merges_twins
        structure = workspace.structure if self._model.network.uses_structure else None

        def upload() -> DeviceStore:
            data = Prepared(workspace.graphs, structure and without(structure, left_out))
            data = self._preparation(data) if self._preparation else data
            return DeviceStore(data, self._device, merge=merge)

        return workspace.shared((structure is None, left_out, self._preparation, merge), upload)
