"""Wraps a user's plain PyG module as a `GraphNetwork`, so that the shared loop can train it."""

import json
import math
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from inspect import Parameter, Signature, getattr_static
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.parameter import is_lazy

from cosgnn.data.prepared import Preparation
from cosgnn.errors import InputError
from cosgnn.nn.batch import BatchedField, GraphBatch
from cosgnn.nn.cos import ReadsStatistics
from cosgnn.nn.encoder import FeatureEncoder
from cosgnn.nn.network import GraphNetwork
from cosgnn.nn.pyg.collation import add_fields, as_pyg_batch, code_columns, extended
from cosgnn.nn.pyg.hooks import transform_of
from cosgnn.nn.pyg.inputs import ModuleInputs
from cosgnn.nn.pyg.signatures import (
    INPUTS,
    Constructor,
    Namespace,
    forward_inputs,
    named_parameters,
)


def as_network(kind: Any) -> type[GraphNetwork]:
    """Return the class itself if it is a `GraphNetwork`, or else a `PyGAdapter` class around it."""
    if issubclass(kind, GraphNetwork):
        return kind
    # In a notebook, a class may be given another transform between two sweeps.
    return _adapter(kind, id(getattr_static(kind, "transform", None)))


@cache
def _adapter(kind: type, transform_id: int) -> type[GraphNetwork]:
    constructor = Constructor(kind)
    options = [Parameter(name, Parameter.KEYWORD_ONLY) for name in constructor.settings]
    inputs, transform = forward_inputs(kind), transform_of(kind)
    raw_labels, taken = bool(getattr(kind, "raw_labels", False)), {*inputs.values()}
    members = {
        "constructor": constructor,
        "inputs": inputs,
        "needs": ModuleInputs(
            raw_labels=raw_labels,
            edge_features=bool(raw_labels or transform or taken & {"data", "edge_attr"}),
            arguments=None if "data" in taken else frozenset(named_parameters(kind.forward)),  # type: ignore[attr-defined]
            transform=transform,
            transform_name=f"{kind.__module__}:{kind.__qualname__}" if transform else "",
        ),
        "uses_structure": bool(getattr(kind, "uses_structure", False)),
        "raw_labels": raw_labels,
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
    needs: ClassVar[ModuleInputs]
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
        self._names_read: set[str] = set()
        self._given: list[str] = []

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> Preparation | None:
        return cls.needs

    def fitted_preparation(self, options: Mapping[str, Any]) -> Preparation | None:
        """The preparation that brings any graphs to the form of the training graphs."""
        if like := self._sizes.get("transform"):
            return replace(self.needs, like=json.dumps(like))
        needs = replace(self.needs, transform=None, transform_name="")
        return needs if needs.edge_features or "fields" in self._sizes else None

    @property
    def fields_read(self) -> list[str]:
        """The further fields of the data set that the module or its transform has looked at."""
        read = self._names_read.union(self._sizes.get("transform", {}).get("read", ()))
        return [name for name in self._given if name in read]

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
            sizes["label_columns"] = code_columns(data.tables["node_labels"])
        sizes |= self._field_sizes(data)
        self._given = data.provenance.get("given", [])
        self.resize(sizes | {"edges": encoder.shape})
        self.constructor.check_reads(self.namespace)
        self.edge_encoder = encoder
        if self.uses_structure:
            self._fit_inner_scalers(data)

    def _field_sizes(self, data: GraphBatch) -> dict[str, Any]:
        """What the further fields change. Each is described by the first graph's type and shape."""
        sizes = {key: data.provenance[key] for key in {"transform"} & data.provenance.keys()}
        for name, meaning in self.inputs.items():
            if meaning not in (*INPUTS, *data.fields):
                known = dict.fromkeys([*INPUTS.values(), *data.provenance.get("offered", ())])
                raise InputError(
                    f"{type(self).__name__}.forward takes {name!r}, which neither the graphs nor "
                    f"a transform supply. Take one argument, the Batch, or any of: "
                    f"{', '.join(known)}."
                )
        if not data.fields:
            return sizes
        if self.uses_structure and "num_nodes" in data.fields:
            raise InputError(
                "The transform adds or removes nodes, so the node statistics of uses_structure no "
                "longer fit. End the transform with cosgnn.AddStructure() in its place."
            )
        nodes = data.fields.get("num_nodes")
        if edges := data.fields.get("edge_index"):
            count = int(nodes.values.sum()) if nodes else len(data.degree)
            sizes["degrees"] = edges.values[1].bincount(minlength=count).bincount().tolist()
        sizes["first_graph"] = [
            int(nodes.values[0] if nodes else data.segments.ptr[1]),
            int(edges.ptr[1] if edges else data.degree[: data.segments.ptr[1]].sum()),
        ]
        sizes["fields"] = {
            name: [
                str(f.values.dtype)[6:],
                f.dim,
                [*f.values.narrow(f.dim, 0, int(f.ptr[1])).shape],
            ]
            for name, f in data.fields.items()
        }
        return sizes

    def _width(self, name: str, usual: int) -> int:
        """The number of columns of `x` or `edge_attr`, after the transform."""
        *_, shape = self._sizes.get("fields", {}).get(name, [[0, 0]])
        return math.prod(shape[1:]) + (0 if self._is_rewritten(name) else usual)

    def _is_rewritten(self, name: str) -> bool:
        return name in self._sizes.get("transform", {}).get("rewritten", ())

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
        self._edge_columns = (
            len(sizes["edges"][1]) if self.raw_labels else self.edge_encoder.out_channels
        )
        meanings = sizes.get("arguments", self.constructor.all_aliases)
        # A module that is built for edge features gets a constant where the data has none.
        self.edge_dim = max(
            self._width("edge_attr", self._edge_columns), int("edge_dim" in meanings.values())
        )
        self.in_channels = sizes.get("label_columns", self.in_channels)
        names = ("in_channels", "out_channels", "edge_dim", "num_node_stats", "num_graph_stats")
        given = {name: getattr(self, name) for name in names}
        given["in_channels"] = self._width("x", self.in_channels)
        given["deg"] = torch.tensor(sizes["degrees"])
        self._arguments = self._bind_arguments()
        self.module, self.namespace = self.constructor.build(given, self.options, meanings)
        self._fused = FusedLayers()
        if any(map(is_lazy, [*self.module.parameters(), *self.module.buffers()])):
            self._size_lazy_layers()

    def _bind_arguments(self) -> dict[str, str]:
        """For each argument of `forward` that gets a value, the attribute of the batch it gets."""
        bound, fields = dict(self.inputs), self._sizes.get("fields", {})
        for name in fields.keys() & named_parameters(self.constructor.kind.forward):  # type: ignore[attr-defined]
            # Beside `x`, an argument such as `feat` is a field. Alone, it is another name for `x`.
            meaning = bound.get(name, name)
            is_absent = meaning == "edge_attr" and not self.edge_encoder.out_channels
            if meaning != "data" and (meaning == name or meaning in bound or is_absent):
                bound[name] = name
        return bound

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
        if self.edge_encoder.out_channels and not self._is_rewritten("edge_attr"):
            labels = tables["edge_labels"].index_select(0, edge)
            fields["edge_attr"] = (
                labels
                if self.raw_labels
                else self.edge_encoder(tables["edge_attributes"].index_select(0, edge), labels)
            )
        if batch.node_stats is not None and batch.graph_stats is not None:
            fields |= {"node_stats": batch.node_stats, "graph_stats": batch.graph_stats}
        if self._is_rewritten("x"):
            del fields["x"]
        data = as_pyg_batch(fields, edge_index, batch.segments.graph, batch.segments.ptr)
        further = {name: field for name, field in batch.fields.items() if name not in fields}
        for name in {"x", "edge_attr"} & fields.keys() & batch.fields.keys():
            further[name] = extended(fields[name], data._slice_dict[name], batch.fields[name])
        return self._completed(data, further, batch.x.dtype)

    def _completed(self, data: Any, further: Mapping[str, BatchedField], dtype: torch.dtype) -> Any:
        """Add the further fields, and ones for what the module takes and the graphs lack."""
        add_fields(data, further)
        edges, ptr = data.edge_index[0], data._slice_dict["edge_index"]
        if self.edge_dim and "edge_attr" not in data._slice_dict:
            kind = torch.int64 if self.raw_labels else dtype
            ones = edges.new_ones((len(edges), self.edge_dim), dtype=kind)
            add_fields(data, {"edge_attr": BatchedField(ones, ptr, None)})
        if "edge_weight" in self.inputs.values() and "edge_weight" not in further:
            data.edge_weight = torch.ones_like(edges, dtype=torch.float32)
        if self._given:
            from cosgnn.nn.pyg.reads import record_reads

            record_reads(data, self._names_read)
        return data

    def _run_fused(self, batch: GraphBatch) -> tuple[Tensor, list[Tensor]]:
        data = self._pyg_batch(batch)
        with self._fused.active(self.module, batch, data):
            return self._run(data)

    def _run(self, data: Any) -> tuple[Tensor, list[Tensor]]:
        """The module's outputs, [graphs, out_channels], and the further losses that it returns."""
        arguments = {
            name: data if meaning == "data" else getattr(data, meaning, None)
            for name, meaning in self._arguments.items()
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
        """Run a batch of two graphs of zeros, from which layers of width -1 get their weights."""
        dtype = torch.int64 if self.raw_labels else torch.float32
        nodes, edges = self._sizes.get("first_graph", (2, 2))
        further, edge, node = {}, torch.arange(2 * edges), torch.arange(2 * nodes)
        for name, (kind, dim, shape) in self._sizes.get("fields", {}).items():
            zeros = torch.zeros(shape, dtype=getattr(torch, kind))
            ptr = torch.arange(3) * shape[dim]
            further[name] = BatchedField(torch.cat([zeros, zeros], dim), ptr, None)
        fields = {"x": torch.zeros(2 * nodes, self.in_channels, dtype=dtype)}
        if self.uses_structure:
            fields["node_stats"] = torch.zeros(2 * nodes, self.num_node_stats)
            fields["graph_stats"] = torch.zeros(2, self.num_graph_stats)
        for name, usual in (("x", self.in_channels), ("edge_attr", self._edge_columns)):
            if (field := further.get(name)) and not self._is_rewritten(name):
                further[name] = field._replace(values=pad(field.values, (usual, 0)))
        further = {
            name: f for name, f in further.items() if name not in ("edge_index", "num_nodes")
        }
        source = edge * nodes // max(edges, 1)
        edge_index = torch.stack([source, source // nodes * nodes + (source + 1) % nodes])
        data = as_pyg_batch(fields, edge_index, node // nodes, torch.arange(3) * nodes)
        self.eval()
        self._run(self._completed(data, further, dtype))
        self.train()
