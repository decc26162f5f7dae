"""Wraps a user's plain PyG module as a `GraphNetwork`, so that the shared loop can train it."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from inspect import Parameter, Signature
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from cosgnn.data.prepared import Preparation, Prepared
from cosgnn.errors import InputError
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.cos import ReadsStatistics
from cosgnn.nn.encoder import FeatureEncoder
from cosgnn.nn.network import GraphNetwork
from cosgnn.nn.pyg.collation import as_pyg_batch
from cosgnn.nn.pyg.signatures import Constructor, Namespace, forward_inputs


@cache
def as_network(kind: type) -> type[GraphNetwork]:
    """Return the class itself if it is a `GraphNetwork`, or else a `PyGAdapter` class around it."""
    if issubclass(kind, GraphNetwork):
        return kind
    constructor = Constructor(kind)
    options = [Parameter(name, Parameter.KEYWORD_ONLY) for name in constructor.settings]
    members = {
        "constructor": constructor,
        "inputs": forward_inputs(kind),
        "uses_structure": bool(getattr(kind, "uses_structure", False)),
        "raw_labels": bool(getattr(kind, "raw_labels", False)),
        "__signature__": Signature(options),
        "__module__": kind.__module__,
    }
    return type(kind.__name__, (PyGAdapter,), members)


class PyGAdapter(GraphNetwork):
    """Calls a plain PyG module with real PyG batches. `as_network` makes a subclass for each.

    The module is built only in `resize`, because its sizes depend on the training graphs.
    """

    rounds_products = False  # Its routed layers must give what PyG's own would.

    constructor: ClassVar[Constructor]
    inputs: ClassVar[Mapping[str, str]]
    raw_labels: ClassVar[bool]
    """`x` and `edge_attr` are the labels' own whole numbers, for embedding tables."""

    module: nn.Module
    namespace: Namespace

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
        **options: Any,
    ) -> None:
        nn.Module.__init__(self)
        self.in_channels, self.out_channels, self.options = in_channels, out_channels, options
        self.num_node_stats, self.num_graph_stats = num_node_stats, num_graph_stats

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> Preparation | None:
        if cls.raw_labels:
            return _with_all_labels
        return _with_edge_features if {"data", "edge_attr"} & {*cls.inputs.values()} else None

    def fit_scalers(self, data: GraphBatch) -> None:
        if self.constructor.ambiguity:
            raise InputError(self.constructor.ambiguity)
        sizes: dict[str, Any] = {
            "edges": (0, []),
            "degrees": data.degree.long().bincount().tolist(),
            "arguments": self.constructor.sizes,
        }
        encoder = FeatureEncoder.blank(0, [])
        if "edge_labels" in data.tables:
            edge = data.edges()[1]
            features = data.tables["edge_attributes"][edge], data.tables["edge_labels"][edge]
            encoder = FeatureEncoder(*features, data.degree.new_ones(len(edge)))
        if self.raw_labels:
            sizes["label_columns"] = _code_columns(data.tables["node_labels"])
        self.resize(sizes | {"edges": encoder.shape})
        self.constructor.check_reads(self.namespace)
        self.edge_encoder = encoder
        if self.uses_structure:
            self._fit_inner_scalers(data)

    def _fit_inner_scalers(self, data: GraphBatch) -> None:
        """Fit the scalers of any shipped network inside the module, which nothing else would."""
        for inner in self.module.modules():
            if isinstance(inner, ReadsStatistics):
                widths = len(inner.node_scaler.mean), len(inner.graph_scaler.mean)
                if widths == (self.num_node_stats, self.num_graph_stats):
                    inner.fit_scalers(data)

    def sizes(self) -> dict[str, Any]:
        return self._sizes

    def resize(self, sizes: Mapping[str, Any]) -> None:
        from cosgnn.nn.pyg.layers import FusedLayers

        self._sizes, self.edge_encoder = dict(sizes), FeatureEncoder.blank(*sizes["edges"])
        edge_dim = len(sizes["edges"][1]) if self.raw_labels else self.edge_encoder.out_channels
        meanings = sizes.get("arguments", self.constructor.all_aliases)
        # A module that is built for edge features gets a constant where the data has none.
        self.edge_dim = max(edge_dim, int("edge_dim" in meanings.values()))
        self.in_channels = sizes.get("label_columns", self.in_channels)
        names = ("in_channels", "out_channels", "edge_dim", "num_node_stats", "num_graph_stats")
        given = {name: getattr(self, name) for name in names}
        given["deg"] = torch.tensor(sizes["degrees"])
        self.module, self.namespace = self.constructor.build(given, self.options, meanings)
        self._fused = FusedLayers()
        if any(map(is_lazy, [*self.module.parameters(), *self.module.buffers()])):
            self._size_lazy_layers()

    def forward(self, data: GraphBatch) -> Tensor:
        return self._run_fused(data)[0]

    def loss(self, batch: GraphBatch, criterion: Any) -> Tensor:
        outputs, penalties = self._run_fused(batch)
        return sum(penalties, criterion(outputs))

    def embed(self, batch: GraphBatch) -> Tensor:
        """Return the last linear layer's input if it has a row a graph, or else the outputs."""
        from torch_geometric.nn import Linear

        seen: list[Tensor] = []
        with ExitStack() as hooks:
            for layer in self.module.modules():
                if isinstance(layer, nn.Linear | Linear):
                    hook = layer.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
                    hooks.enter_context(hook)
            outputs = self(batch)
        pooled = seen and seen[-1].shape[:-1] == outputs.shape[:1]
        return seen[-1] if pooled else outputs

    def _pyg_batch(self, batch: GraphBatch) -> Any:
        (edge_index, edge), tables = batch.edges(), batch.tables
        fields = {"x": tables["node_labels"][:, : self.in_channels] if self.raw_labels else batch.x}
        if self.edge_encoder.out_channels:
            labels = tables["edge_labels"].index_select(0, edge)
            fields["edge_attr"] = (
                labels
                if self.raw_labels
                else self.edge_encoder(tables["edge_attributes"].index_select(0, edge), labels)
            )
        elif self.edge_dim:
            fields["edge_attr"] = fields["x"].new_ones((len(edge), self.edge_dim))
        if batch.node_stats is not None and batch.graph_stats is not None:
            fields |= {"node_stats": batch.node_stats, "graph_stats": batch.graph_stats}
        return self._collate(fields, edge_index, batch.segments.graph, batch.segments.ptr)

    def _collate(self, fields: dict[str, Tensor], edge_index: Tensor, *layout: Tensor) -> Any:
        data = as_pyg_batch(fields, edge_index, *layout)
        if "edge_weight" in self.inputs.values():
            data.edge_weight = torch.ones_like(edge_index[0], dtype=torch.float32)
        return data

    def _run_fused(self, batch: GraphBatch) -> tuple[Tensor, list[Tensor]]:
        data = self._pyg_batch(batch)
        with self._fused.active(self.module, batch, data):
            return self._run(data)

    def _run(self, data: Any) -> tuple[Tensor, list[Tensor]]:
        """The module's outputs, [graphs, out_channels], and the further losses that it returns."""
        arguments = {
            name: data if meaning == "data" else getattr(data, meaning, None)
            for name, meaning in self.inputs.items()
        }
        graphs, nodes = len(data.ptr) - 1, len(data.batch)
        returned = self.module(**arguments)
        outputs, *others = returned if isinstance(returned, tuple | list) else (returned,)
        wanted = (graphs, self.out_channels)
        squeezed = [size for size in wanted if size != 1]
        if not isinstance(outputs, Tensor) or list(outputs.squeeze().shape) != squeezed:
            raise InputError(self._wrong_shape(outputs, wanted, nodes))
        penalties = [other for other in others if isinstance(other, Tensor) and not other.dim()]
        return outputs.reshape(wanted), penalties

    def _wrong_shape(self, outputs: Any, wanted: tuple[int, int], nodes: int) -> str:
        if not isinstance(outputs, Tensor):
            found, remedy = type(outputs).__name__, "Return a tensor."
        elif outputs.shape[:1] == (nodes,):
            found, remedy = str(list(outputs.shape)), "Pool the nodes, as global_mean_pool does."
        else:
            found = str(list(outputs.shape))
            remedy = "Take out_channels in __init__, and give the last layer that width."
        return (
            f"{type(self).__name__}.forward returned {found} for {wanted[0]} graphs with {nodes} "
            f"nodes, and must return [graphs, out_channels] = {list(wanted)}. {remedy}"
        )

    @torch.no_grad()
    def _size_lazy_layers(self) -> None:
        """Run a batch of two single edges, from which layers of width -1 get their weights."""
        dtype = torch.int64 if self.raw_labels else torch.float32
        fields = {"x": torch.zeros(4, self.in_channels, dtype=dtype)}
        if self.edge_dim:
            fields["edge_attr"] = torch.zeros(4, self.edge_dim, dtype=dtype)
        if self.uses_structure:
            fields["node_stats"] = torch.zeros(4, self.num_node_stats)
            fields["graph_stats"] = torch.zeros(2, self.num_graph_stats)
        node = torch.arange(4)
        self.eval()
        self._run(self._collate(fields, torch.stack([node, node ^ 1]), node // 2, 2 * node[:3]))
        self.train()


def _code_columns(labels: Tensor) -> int:
    """How many leading columns can index a table. Text and folded-in edge labels are hashes."""
    if not (count := int((labels.abs() < 2**31).all(dim=0).cumprod(dim=0).sum())):
        raise InputError("It sets raw_labels, and no node labels here are whole numbers.")
    return count


def _with_edge_features(data: Prepared) -> Prepared:
    graphs = data.graphs
    tables: dict[str, Any] = {
        "edge_labels": graphs.edge_labels,
        "edge_attributes": graphs.edge_attributes,
    }
    return replace(data, edge_tables=tables)


def _with_all_labels(data: Prepared) -> Prepared:
    return replace(_with_edge_features(data), node_tables={"node_labels": data.graphs.node_labels})
