"""A data set that lives on the device, and the batches cut from it."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from cosgnn.data.graphs import Graphs
from cosgnn.data.prepared import Prepared
from cosgnn.nn.batch import GraphBatch
from cosgnn.ops import Adjacency, Segments
from cosgnn.training.twins import keep_all, merge_twins

MAX_DEGREE_LABEL = 63


def node_inputs(graphs: Graphs) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Attributes and labels. Graphs with neither get log(1 + degree) and the capped degree."""
    if graphs.node_attributes.shape[1] or graphs.node_labels.shape[1]:
        return graphs.node_attributes, graphs.node_labels
    degree = np.diff(graphs.edge_ptr)[:, None]
    return np.log1p(degree, dtype=np.float32), np.minimum(degree, MAX_DEGREE_LABEL)


class RawBatch(NamedTuple):
    graphs: GraphBatch
    """Its `x` holds the unscaled attributes."""
    node_labels: Tensor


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
        if merge and not data.edge_tables:
            rows = merge_twins(graphs, [attributes, labels, *stats, *data.node_tables.values()])
        else:
            rows = keep_all(graphs)

        def upload(array: np.ndarray, dtype: DTypeLike = np.float32) -> Tensor:
            padded = np.zeros((len(array) + 1, *array.shape[1:]), dtype)
            padded[:-1] = array
            return torch.from_numpy(padded).to(device)

        self.device = device
        self.spare_graph, self.spare_row = graphs.num_graphs, len(rows.node)
        self.graph_rows = np.append(np.diff(rows.row_ptr), 0)
        """How many rows each graph has, on the host."""
        self._graph_rows = upload(self.graph_rows[:-1], np.int64)
        self._graph_stop = upload(np.append(rows.row_ptr[1:], self.spare_row), np.int64)
        self._edge_start = upload(rows.edge_ptr[:-1], np.int64)
        self._edge_stop = upload(rows.edge_ptr[1:], np.int64)
        self._edges = (
            upload(rows.offset, np.int32),
            upload(rows.weight),
            upload(rows.reverse_weight),
        )
        self._weight, self._degree = upload(rows.size), upload(degree[rows.node])
        self._attributes = upload(attributes[rows.node])
        self._labels = upload(labels[rows.node], np.int64)
        self._node_stats = upload(stats[0][rows.node]) if stats else None
        self._graph_stats = None if structure is None else upload(structure.graph)
        self._node_tables = {k: upload(t[rows.node], t.dtype) for k, t in data.node_tables.items()}
        self._edge_tables = {k: upload(t, t.dtype) for k, t in data.edge_tables.items()}

    def batch(self, graph_ids: Tensor, num_rows: int) -> RawBatch:
        """Gather graphs into `num_rows` rows, padding those left over, without a host sync.

        Args:
            graph_ids: [G + 1]; the batch's graphs, then the owner of the padding rows, which must
                be `spare_graph` if there are any. Among the G, that is a graph without nodes.
            num_rows: At least the graphs' own.
        """
        sizes = self._graph_rows.index_select(0, graph_ids)
        stops = sizes.cumsum(0)
        position = torch.arange(num_rows, device=self.device)
        graph = torch.searchsorted(stops[:-1], position, right=True)
        shift = self._graph_stop.index_select(0, graph_ids).sub_(stops)
        rows = shift.index_select(0, graph).add_(position).clamp_(max=self.spare_row)

        def take(table: Tensor) -> Tensor:
            return table.index_select(0, rows)

        batch = GraphBatch(
            take(self._attributes),
            Adjacency(take(self._edge_start), take(self._edge_stop), *self._edges),
            Segments(stops - sizes, graph, take(self._weight)),
            take(self._degree),
            tables={name: take(t) for name, t in self._node_tables.items()} | self._edge_tables,
        )
        if self._node_stats is not None and self._graph_stats is not None:
            batch = batch._replace(
                node_stats=take(self._node_stats),
                graph_stats=self._graph_stats.index_select(0, graph_ids[:-1]),
            )
        return RawBatch(batch, take(self._labels))

    def exact_batch(self, graphs: NDArray[np.int64]) -> RawBatch:
        """Gather graphs without padding."""
        graph_ids = torch.from_numpy(np.append(graphs, self.spare_graph)).to(self.device)
        return self.batch(graph_ids, int(self.graph_rows[graphs].sum()))
