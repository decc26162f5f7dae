"""Builds the model of a fit: a network, behind what was fitted to the training graphs."""

import inspect
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cosgnn.errors import InputError
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.encoder import FeatureEncoder
from cosgnn.nn.network import GraphNetwork
from cosgnn.nn.pyg.adapter import as_network
from cosgnn.training.device.store import RawBatch
from cosgnn.training.objectives import Objective

SIZES = ("in_channels", "out_channels", "num_node_stats", "num_graph_stats")


class Claims(NamedTuple):
    """The two attributes of a `GraphNetwork` that put it on the fast path."""

    merges_twins: bool
    capturable: bool

    @classmethod
    def of(cls, network: type[GraphNetwork]) -> "Claims":
        return cls(bool(network.merges_twins), bool(network.capturable))

    def within(self, other: "Claims") -> "Claims":
        return Claims(*(a and b for a, b in zip(self, other, strict=True)))


class Model(nn.Module):
    """From a batch of raw features to the outputs that its objective interprets."""

    def __init__(
        self, encoder: FeatureEncoder, network: GraphNetwork, objective: Objective
    ) -> None:
        super().__init__()
        self.encoder, self.network, self.objective = encoder, network, objective
        self.claims = Claims.of(type(network))
        """Those that are relied on. A user's network keeps only the ones that it has borne out."""

    def forward(self, batch: RawBatch) -> Tensor:
        return self.network(self.encode(batch))

    def count_parameters(self) -> int:
        return sum(p.numel() for p in self.parameters() if p.requires_grad)

    def encode(self, batch: RawBatch) -> GraphBatch:
        return batch.graphs._replace(x=self.encoder(batch.graphs.x, batch.node_labels))


def find_network(path: str) -> type[GraphNetwork]:
    return as_network(resolve_name(path))


def is_shipped(network: type[GraphNetwork]) -> bool:
    """Whether all of its code is this package's, and so covered by the package's tests."""
    ours = ("cosgnn", "torch", "builtins")
    return all(kind.__module__.partition(".")[0] in ours for kind in network.__mro__)


def build_model(
    path: str,
    options: Mapping[str, Any],
    training: RawBatch,
    objective: Objective,
    *,
    standardise: bool,
) -> Model:
    """Initialise a network, and fit its vocabulary, scalers and sizes to `training`."""
    graphs = training.graphs
    encoder = FeatureEncoder(graphs.x, training.node_labels, graphs.real_weight(), standardise)
    sizes = {"in_channels": encoder.out_channels, "out_channels": objective.outputs}
    if graphs.node_stats is not None and graphs.graph_stats is not None:
        sizes["num_node_stats"] = graphs.node_stats.shape[1]
        sizes["num_graph_stats"] = graphs.graph_stats.shape[1]
    network = find_network(path)(**sizes, **options)  # type: ignore[arg-type]
    model = Model(encoder, network.to(graphs.x.device), objective)
    # Coding every training node at once is large, so it is left to networks that may need it.
    if type(network).adapt is GraphNetwork.adapt:
        network.fit_scalers(graphs)
    else:
        network.adapt(model.encode(training))
    return model.to(graphs.x.device)


def check_network(path: str, options: Mapping[str, Any]) -> None:
    """Raise `InputError` if the network lacks one of these options or refuses its value."""
    network = find_network(path)
    known = [name for name in inspect.signature(network).parameters if name not in SIZES]
    for name in options:
        if name not in known:
            raise InputError(
                f"{network.__name__} has no option {name!r}. Choose from: {', '.join(known)}."
            )
    with torch.random.fork_rng(devices=[]):
        network(in_channels=1, out_channels=2, **options)  # type: ignore[call-arg]
