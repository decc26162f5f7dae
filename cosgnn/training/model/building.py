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
from cosgnn.training.model.hooks import constructor_options
from cosgnn.training.model.objectives import Objective
from cosgnn.training.scorers import Scorer

SIZES = ("in_channels", "out_channels", "num_node_stats", "num_graph_stats", "edge_in_channels")


class Claims(NamedTuple):
    """The two attributes of a `GraphNetwork` that put it on the fast path."""

    merges_twins: bool
    capturable: bool

    @classmethod
    def of(cls, network: type[GraphNetwork], options: Mapping[str, Any]) -> "Claims":
        merges_twins = network.merges_twins and not network.tells_twins_apart(options)
        return cls(bool(merges_twins), bool(network.capturable))

    def within(self, other: "Claims") -> "Claims":
        return Claims(*(a and b for a, b in zip(self, other, strict=True)))


Encoders = tuple[FeatureEncoder, FeatureEncoder | None]
"""That of the nodes' features, and that of the edges' if the batches have edge rows."""


class Model(nn.Module):
    """From a batch of raw features to the outputs that its objective interprets."""

    def __init__(
        self, encoders: Encoders, network: GraphNetwork, objective: Objective, claims: Claims
    ) -> None:
        super().__init__()
        self.encoder, self.edge_encoder = encoders
        self.network, self.objective, self.claims = network, objective, claims
        """Those that are relied on. A user's network keeps only the ones that it has borne out."""

    def forward(self, batch: RawBatch) -> Tensor:
        return self.network(self.encode(batch))

    def count_parameters(self) -> int:
        return sum(p.numel() for p in self.parameters() if p.requires_grad)

    def encode(self, batch: RawBatch) -> GraphBatch:
        graphs = batch.graphs
        if self.edge_encoder:
            edge_attr = self.edge_encoder(graphs.edge_attr, batch.edge_labels)
            graphs = graphs._replace(edge_attr=edge_attr)
        return graphs._replace(x=self.encoder(graphs.x, batch.node_labels))


def find_network(path: str) -> type[GraphNetwork]:
    return as_network(resolve_name(path))


def is_shipped(network: type[GraphNetwork]) -> bool:
    """Whether all of its code is this package's, and so covered by the package's tests."""
    ours = ("cosgnn", "torch", "builtins")
    return all(kind.__module__.partition(".")[0] in ours for kind in network.__mro__)


def blank_model(
    network: type[GraphNetwork],
    options: Mapping[str, Any],
    encoders: Encoders,
    scorer: Scorer,
    statistics: tuple[int, int],
) -> Model:
    """Initialise a network for these inputs, so many node and graph statistics, and outputs."""
    encoder, edge_encoder = encoders
    sizes: dict[str, Any] = {"in_channels": encoder.out_channels, "out_channels": scorer.outputs}
    if network.uses_structure:
        sizes["num_node_stats"], sizes["num_graph_stats"] = statistics
    if edge_encoder:
        sizes["edge_in_channels"] = edge_encoder.out_channels
    built = network(**sizes, **constructor_options(network, options))
    objective = resolve_name(scorer.objective)(scorer)
    return Model(encoders, built, objective, Claims.of(network, options))


def build_model(
    path: str, options: Mapping[str, Any], training: RawBatch, scorer: Scorer, *, standardise: bool
) -> Model:
    """Initialise a network, and fit its vocabulary, scalers and sizes to `training`."""
    graphs = training.graphs
    encoder = FeatureEncoder(graphs.x, training.node_labels, graphs.real_weight(), standardise)
    edge_encoder = None
    if graphs.edge_rows is not None:
        assert graphs.edge_attr is not None and training.edge_labels is not None
        features = graphs.edge_attr, training.edge_labels
        edge_encoder = FeatureEncoder(*features, graphs.edge_rows.weight, standardise)
    node, graph = (0 if t is None else t.shape[1] for t in (graphs.node_stats, graphs.graph_stats))
    model = blank_model(find_network(path), options, (encoder, edge_encoder), scorer, (node, graph))
    network = model.to(graphs.x.device).network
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
