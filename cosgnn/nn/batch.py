"""The one batch type that models see."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cosgnn.errors import InputError
from cosgnn.ops import Adjacency, EdgeRows, Segments, neighbour_sum, pool

VIRTUAL = "virtual"
"""The node table that is 1 for nodes that a preparation added, such as the dummy node."""


class BatchedField(NamedTuple):
    """A further attribute of G graphs, as a PyG `Batch` holds it."""

    values: Tensor
    ptr: Tensor
    """[G + 1]; where each graph's part starts."""
    increments: Tensor | None
    """[G, ...]; what was added to each graph's values, if they are indices."""
    dim: int = 0
    """The axis along which the graphs are joined."""


class GraphBatch(NamedTuple):
    """G graphs in R rows. `from_pyg` makes one from PyG graphs.

    A row is a node, padding, or a set of twins: nodes that colour refinement cannot tell apart.
    """

    x: Tensor
    """[R, channels]."""
    adjacency: Adjacency
    segments: Segments
    degree: Tensor
    """[R]; the number of neighbours of the node, or of each twin."""
    node_stats: Tensor | None = None
    """[R, node statistics], unscaled."""
    graph_stats: Tensor | None = None
    """[G, graph statistics], unscaled."""
    tables: Mapping[str, Tensor] = MappingProxyType({})
    """What the method's preparation added: [R, columns] for nodes, and for edges [E, columns]
    over the whole data set, which `edges` indexes."""
    present: Tensor | None = None
    """[R]; 0 for the nodes that `induced` has removed."""
    fields: Mapping[str, BatchedField] = MappingProxyType({})
    """What the method's preparation gave under this name. These cannot be recorded."""
    provenance: Mapping[str, Any] = MappingProxyType({})
    """How the preparation made them."""
    edge_rows: EdgeRows | None = None
    """The batch's own edges, if the method's preparation asked for them."""
    edge_attr: Tensor | None = None
    """[edge rows, channels]; their features, of which there may be none."""

    def real_weight(self) -> Tensor:
        """Return how many of the data's own nodes each row stands for, to fit scalers with."""
        weight = self.segments.weight
        return weight * (1 - self.tables[VIRTUAL][:, 0]) if VIRTUAL in self.tables else weight

    def induced(self, present: Tensor) -> "GraphBatch":
        """The subgraphs on the rows where `present` is 1, in the same shapes.

        The other rows stay as padding, and the caller keeps their features at 0.
        """
        return self._replace(
            segments=self.segments._replace(weight=self.segments.weight * present),
            degree=neighbour_sum(present[:, None], self.adjacency, after=present)[:, 0],
            present=present,
        )

    def edges(self) -> tuple[Tensor, Tensor]:
        """Return `edge_index` and each edge's place in the edge arrays. This cannot be recorded."""
        start, stop, offset, *_ = self.adjacency
        counts = stop - start
        row = torch.repeat_interleave(counts)
        edge = torch.arange(len(row), device=row.device)
        edge += (stop - counts.cumsum(0)).index_select(0, row)
        return torch.stack([row, row + offset.index_select(0, edge)]), edge


def from_pyg(
    data: Any, dtype: torch.dtype = torch.float32, *, edge_rows: bool = False
) -> GraphBatch:
    """Convert PyG graphs. Edges are mirrored, and duplicates and self-loops are dropped.

    Args:
        data: A `Batch` or `Data` with `x`. It may also have `node_stats` and `graph_stats`.
        dtype: float32, or on a CPU float64.
        edge_rows: Also give `edge_rows`, and any `edge_attr` in their order. A repeated edge keeps
            its first row, and a mirrored edge gets the row of its reverse.

    Example:
        >>> from torch_geometric.data import Data
        >>> path = Data(x=torch.ones(3, 4), edge_index=torch.tensor([[0, 1], [1, 2]]))
        >>> from_pyg(path).degree.tolist()
        [1.0, 2.0, 1.0]
    """
    if data.x is None:
        raise InputError(
            "The graphs have no node features `x`. Add some, for example with PyG's "
            "OneHotDegree or Constant transform."
        )
    if dtype != torch.float32 and not (dtype == torch.float64 and data.x.is_cpu):
        raise InputError(f"The models run in float32, or float64 on a CPU; this one is {dtype}.")
    x = (data.x if data.x.dim() > 1 else data.x[:, None]).to(dtype)
    graph = data.batch if data.batch is not None else x.new_zeros(len(x), dtype=torch.long)
    ptr = data.ptr if "ptr" in data else pointers(graph, int(graph[-1]) + 1 if len(x) else 1)
    edge_index = data.edge_index if data.edge_index is not None else graph.new_zeros((2, 0))
    adjacency = _simple_adjacency(edge_index.long(), len(x), dtype)
    batch = GraphBatch(
        x,
        adjacency,
        Segments(ptr, graph, x.new_ones(len(x))),
        (adjacency.stop - adjacency.start).to(dtype),
        data.node_stats.to(dtype) if "node_stats" in data else None,
        data.graph_stats.to(dtype) if "graph_stats" in data else None,
    )
    return _with_edge_rows(batch, edge_index.long(), data.edge_attr) if edge_rows else batch


def _with_edge_rows(batch: GraphBatch, listed: Tensor, features: Tensor | None) -> GraphBatch:
    (near, far), _ = batch.edges()
    nodes, ones = len(batch.x), batch.adjacency.weight
    reverse = far.argsort(stable=True)
    features = batch.x.new_empty((listed.shape[1], 0)) if features is None else features
    if len(features) != listed.shape[1]:
        raise InputError(f"`edge_attr` has {len(features)} rows for {listed.shape[1]} edges.")
    source, target = listed
    keys, order = torch.cat([target * nodes + source, source * nodes + target]).sort(stable=True)
    rows = order[torch.searchsorted(keys, near * nodes + far)] % max(len(features), 1)
    return batch._replace(
        edge_rows=EdgeRows(pointers(near, nodes), near, far, reverse, ones, ones),
        edge_attr=(features if features.dim() > 1 else features[:, None])[rows].to(batch.x.dtype),
    )


def _simple_adjacency(edge_index: Tensor, num_nodes: int, dtype: torch.dtype) -> Adjacency:
    # The kernels do not check bounds.
    if edge_index.numel() and not 0 <= edge_index.min() <= edge_index.max() < num_nodes:
        raise InputError(f"edge_index names a node outside 0 to {num_nodes - 1}, the rows of `x`.")
    source, target = edge_index[:, edge_index[0] != edge_index[1]]
    pairs = torch.cat([source * num_nodes + target, target * num_nodes + source]).unique()
    source, target = pairs // num_nodes, pairs % num_nodes
    ptr = pointers(source, num_nodes)
    weight = torch.ones_like(source, dtype=dtype)
    return Adjacency(ptr[:-1], ptr[1:], (target - source).int(), weight, weight)


def node_counts(batch: GraphBatch) -> Tensor:
    """The number of nodes of each graph, [G]."""
    return pool(batch.x.new_ones((len(batch.x), 1)), batch.segments, "sum")[:, 0]


def pointers(owners: Tensor, count: int) -> Tensor:
    """Where each of `count` owners' runs starts in the sorted `owners`, and where the last ends."""
    return torch.searchsorted(owners, torch.arange(count + 1, device=owners.device))
