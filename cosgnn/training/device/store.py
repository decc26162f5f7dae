"""A data set that lives on the device, and the batches cut from it."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from cosgnn.data.fields import Field
from cosgnn.data.prepared import Prepared, node_inputs
from cosgnn.nn.batch import BatchedField, GraphBatch
from cosgnn.ops import Adjacency, Segments
from cosgnn.ops.backend import launch
from cosgnn.training.device.edge_rows import DirectedEdges, cut_edge_rows
from cosgnn.training.device.twins import Quotient, keep_all, merge_twins


class RawBatch(NamedTuple):
    graphs: GraphBatch
    """Its `x` and `edge_attr` hold the unscaled attributes."""
    node_labels: Tensor
    edge_labels: Tensor | None = None


class DeviceStore:
    """Raw features and edges as tensors, with one spare row and one spare graph for padding.

    Args:
        data: The data set, with its statistics if the model reads them.
        device: Where to keep it.
        merge: Keep one row for each class of twin nodes.
    """

    def __init__(self, data: Prepared, device: torch.device, *, merge: bool) -> None:
        graphs, structure = data.graphs, data.structure
        degree = np.diff(graphs.edge_ptr)
        attributes, labels = node_inputs(graphs)
        # Single precision also hides the rounding that may differ between symmetric nodes.
        stats = [] if structure is None else [structure.node.astype(np.float32)]
        strength = [] if data.node_strength is None else [data.node_strength[:, None]]
        directed = DirectedEdges(graphs) if data.edge_rows else None
        if merge and not data.edge_tables and not data.fields:
            features: list = [attributes, labels, *stats, *strength, *data.node_tables.values()]
            rows = merge_twins(graphs, features, directed.kinds if directed else None)
        else:
            rows = keep_all(graphs)
        degree = degree[rows.node]
        if data.node_strength is not None:
            rows, degree = _weigh_edges(rows, data.node_strength[rows.node])

        def upload(array: np.ndarray, dtype: DTypeLike = np.float32) -> Tensor:
            padded = np.zeros((len(array) + 1, *array.shape[1:]), dtype)
            padded[:-1] = array
            return torch.from_numpy(padded).to(device)

        def upload_nodes(table: np.ndarray) -> Tensor:
            # Gathered in place: on a large set these tables are most of the memory.
            padded = np.zeros((len(rows.node) + 1, table.shape[1]), table.dtype)
            table.take(rows.node, axis=0, out=padded[:-1], mode="clip")
            return torch.from_numpy(padded).to(device)

        self.device = device
        self.spare_graph, self.spare_row = graphs.num_graphs, len(rows.node)
        self.graph_rows = np.append(np.diff(rows.row_ptr), 0)
        """How many rows each graph has, on the host."""
        self.graph_edges = np.append(np.diff(rows.edge_ptr[rows.row_ptr]), 0) * data.edge_rows
        """The same for edge rows."""
        self._arrays = {
            "graph_start": upload(rows.row_ptr[:-1], np.int64),
            "edge_start": upload(rows.edge_ptr[:-1], np.int64),
            "edge_stop": upload(rows.edge_ptr[1:], np.int64),
            "offset": upload(rows.offset, np.int32),
            "edge_weight": upload(rows.weight),
            "reverse_weight": upload(rows.reverse_weight),
            "weight": upload(rows.size),
            "degree": upload(degree),
            "attributes": upload_nodes(attributes),
            "labels": upload_nodes(labels),
        }
        if structure is not None:
            self._arrays["node_stats"] = upload_nodes(stats[0])
            self._arrays["graph_stats"] = upload(structure.graph)
        self._node_tables = {k: upload_nodes(t) for k, t in data.node_tables.items()}
        self._edge_tables = {k: upload(t, t.dtype) for k, t in data.edge_tables.items()}
        edge_rows = directed.tables(rows) if directed else {}
        self._edge_rows = {name: upload(table, table.dtype) for name, table in edge_rows.items()}
        self._fields = {name: _DeviceField(field, device) for name, field in data.fields.items()}
        self._provenance = data.provenance

    def joined(self, other: "DeviceStore") -> "DeviceStore":
        """A new store, in which the other's graphs follow these."""
        edges = len(self._arrays["offset"]) - 1
        shifts = {"graph_start": self.spare_row, "edge_start": edges, "edge_stop": edges}
        later = other._arrays | {name: other._arrays[name] + by for name, by in shifts.items()}

        def join(first: dict[str, Tensor], second: dict[str, Tensor]) -> dict[str, Tensor]:
            return {name: torch.cat([array[:-1], second[name]]) for name, array in first.items()}

        both = copy.copy(self)
        both.spare_graph += other.spare_graph
        both.spare_row += other.spare_row
        both.graph_rows = np.append(self.graph_rows[:-1], other.graph_rows)
        both.graph_edges = np.append(self.graph_edges[:-1], other.graph_edges)
        both._edge_rows = join(self._edge_rows, other._edge_rows)
        both._arrays = join(self._arrays, later)
        both._node_tables = join(self._node_tables, other._node_tables)
        both._edge_tables = join(self._edge_tables, other._edge_tables)
        return both

    def plan(self, graph_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """What `batch` needs to know of each list of G graphs: [..., G] to [..., 2, G + 1].

        A list may be filled up with `spare_graph`, which has no nodes.
        """
        plan = np.zeros((*graph_ids.shape[:-1], 2, graph_ids.shape[-1] + 1), np.int64)
        plan[..., 0, :-1] = graph_ids
        np.cumsum(self.graph_rows[graph_ids], axis=-1, out=plan[..., 1, 1:])
        return plan

    def batch(self, graph_ids: Tensor, ptr: Tensor, num_rows: int, num_edges: int) -> RawBatch:
        """Gather graphs into `num_rows` rows, padding those left over, without a host sync.

        Args:
            graph_ids: [G].
            ptr: [G + 1]; each graph's first row in the batch, and the row after the last graph.
            num_rows: At least the graphs' own.
            num_edges: Likewise for edge rows, if the store has them.
        """
        arrays = self._arrays
        rows, graph, start, stop = (ptr.new_empty(num_rows) for _ in range(4))
        weight, degree = (arrays["weight"].new_empty(num_rows) for _ in range(2))
        tables = (arrays[name] for name in ("edge_start", "edge_stop", "weight", "degree"))
        launch(
            "locate", graph_ids, ptr, arrays["graph_start"], *tables,
            rows, graph, start, stop, weight, degree,
        )  # fmt: skip

        def take(table: Tensor) -> Tensor:
            return table.index_select(0, rows)

        edges = arrays["offset"], arrays["edge_weight"], arrays["reverse_weight"]
        batch = GraphBatch(
            take(arrays["attributes"]),
            Adjacency(start, stop, *edges),
            Segments(ptr, graph, weight),
            degree,
            tables={name: take(t) for name, t in self._node_tables.items()} | self._edge_tables,
        )
        if "node_stats" in arrays:
            batch = batch._replace(
                node_stats=take(arrays["node_stats"]),
                graph_stats=arrays["graph_stats"].index_select(0, graph_ids),
            )
        if self._fields or self._provenance:
            fields = {name: field.batch(graph_ids) for name, field in self._fields.items()}
            batch = batch._replace(fields=fields, provenance=self._provenance)
        if not self._edge_rows:
            return RawBatch(batch, take(arrays["labels"]))
        edge_rows, attributes, labels = cut_edge_rows(
            self._edge_rows, arrays["edge_start"], rows, stop - start, num_edges
        )
        batch = batch._replace(edge_rows=edge_rows, edge_attr=attributes)
        return RawBatch(batch, take(arrays["labels"]), labels)

    def exact_batch(self, graphs: NDArray[np.int64], padding: int = 0) -> RawBatch:
        """Gather graphs, with just so many rows of padding."""
        plan = self.plan(graphs)
        graph_ids, ptr = torch.from_numpy(plan).to(self.device)
        edges = int(self.graph_edges[graphs].sum())
        return self.batch(graph_ids[:-1], ptr, int(plan[1, -1]) + padding, edges + padding)


class _DeviceField:
    def __init__(self, field: Field, device: torch.device) -> None:
        # The spare graph has no rows.
        self._start = torch.tensor(field.ptr, device=device)
        self._counts = self._start.diff(append=self._start[-1:])
        self._values, self._dim = torch.tensor(field.values, device=device), field.dim or 0
        steps = np.concatenate([field.steps, 0 * field.steps[:1]])
        self._steps = torch.tensor(steps, device=device) if steps.any() else None

    def batch(self, graph_ids: Tensor) -> BatchedField:
        counts = self._counts.index_select(0, graph_ids)
        ptr = torch.cat([counts.new_zeros(1), counts.cumsum(0)])
        graph = torch.repeat_interleave(counts)
        rows = (self._start.index_select(0, graph_ids) - ptr[:-1]).index_select(0, graph)
        values = self._values.index_select(0, rows + torch.arange(len(rows), device=rows.device))
        increments = None
        if self._steps is not None:
            steps = self._steps.index_select(0, graph_ids)
            increments = (steps.cumsum(0) - steps).to(torch.result_type(values, 0))
            values = values + increments.index_select(0, graph)
            increments = increments.unsqueeze(1 + self._dim % values.dim())
        return BatchedField(values.movedim(0, self._dim).contiguous(), ptr, increments, self._dim)


def _weigh_edges(rows: Quotient, strength: np.ndarray) -> tuple[Quotient, np.ndarray]:
    """Multiply each edge's weight by its ends' strengths. Also returns the weighted degrees."""
    near = np.repeat(np.arange(len(strength)), np.diff(rows.edge_ptr))
    factor = strength[near] * strength[near + rows.offset]
    rows = rows._replace(weight=rows.weight * factor, reverse_weight=rows.reverse_weight * factor)
    return rows, np.bincount(near, rows.weight, len(strength))
