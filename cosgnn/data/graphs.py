"""The packed store: a whole data set in a few flat arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from cosgnn.data.fields import Fields
    from cosgnn.data.prepared import Transformed

FEATURES = ("node_labels", "node_attributes", "edge_labels", "edge_attributes")
"""The fields of `Graphs` that hold features: first those of nodes, then those of edges."""
ARRAYS = ("node_ptr", "edge_ptr", "neighbours", *FEATURES)


@dataclass(frozen=True, kw_only=True, eq=False)
class Graphs:
    """Simple undirected graphs in one CSR structure, with raw features.

    G counts graphs, N nodes and E directed edges: each edge is stored once from either end.
    A feature that the data lacks has zero columns. Arrays may be read-only.

    Example:
        >>> from cosgnn.data.packing import pack_graphs
        >>> graphs, _ = pack_graphs([2, 3], np.array([[0, 1], [2, 3], [3, 4]]))
        >>> graphs.node_ptr.tolist(), graphs.select([1]).neighbours.tolist()
        ([0, 2, 5], [1, 0, 2, 1])
    """

    node_ptr: NDArray[np.int64]
    """[G + 1]; graph g owns nodes node_ptr[g]:node_ptr[g + 1]."""
    edge_ptr: NDArray[np.int64]
    """[N + 1]; node v owns edges edge_ptr[v]:edge_ptr[v + 1]."""
    neighbours: NDArray[np.int32]
    """[E]; the far end of each edge, counted over the whole set and ascending for each node."""
    node_labels: NDArray[np.int64]
    """[N, label columns]; categories, with the file's own values."""
    node_attributes: NDArray[np.float32]
    """[N, attribute columns]; finite and unscaled."""
    edge_labels: NDArray[np.int64]
    """[E, label columns]."""
    edge_attributes: NDArray[np.float32]
    """[E, attribute columns]."""
    fields: "Fields" = field(default_factory=dict)
    """Further attributes of a user's `Data`, which only a user's own model reads."""
    transformed: Mapping[str, "Transformed"] = field(default_factory=dict)
    """What own models' transforms have made of these very graphs, by the model's class."""

    @property
    def num_graphs(self) -> int:
        return len(self.node_ptr) - 1

    @property
    def num_nodes(self) -> int:
        return len(self.edge_ptr) - 1

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        """The edges and features by name, in the order in which they are declared."""
        return {name: getattr(self, name) for name in ARRAYS}

    def fields_following(self, owner: str, rows: NDArray[Any], ptr: NDArray[np.int64]) -> "Fields":
        """The fields once only these `rows` of nodes or edges are left, in graphs at `ptr`."""
        return {
            name: own._replace(values=own.values[rows], ptr=ptr) if own.owner == owner else own
            for name, own in self.fields.items()
        }

    def select(self, indices: ArrayLike) -> "Graphs":
        """Take these graphs, in this order.

        The cost does not grow with the size of the whole set.
        """
        indices = np.asarray(indices, np.int64)
        starts, ends = self.node_ptr[indices], self.node_ptr[indices + 1]
        node_ptr = pointers(ends - starts)
        nodes = ranges(starts, ends - starts)
        edge_counts = self.edge_ptr[ends] - self.edge_ptr[starts]
        edges = ranges(self.edge_ptr[starts], edge_counts)
        moved = np.repeat((node_ptr[:-1] - starts).astype(np.int32), edge_counts)
        return Graphs(
            node_ptr=node_ptr,
            edge_ptr=pointers(self.edge_ptr[nodes + 1] - self.edge_ptr[nodes]),
            neighbours=self.neighbours[edges] + moved,
            node_labels=self.node_labels.take(nodes, axis=0),
            node_attributes=self.node_attributes.take(nodes, axis=0),
            edge_labels=self.edge_labels.take(edges, axis=0),
            edge_attributes=self.edge_attributes.take(edges, axis=0),
            fields={name: own.select(indices) for name, own in self.fields.items()},
        )

    def followed_by(self, other: "Graphs") -> "Graphs":
        """Append other graphs, which must have the same feature columns. Fields are left out."""
        features: Any = {n: np.vstack([getattr(self, n), getattr(other, n)]) for n in FEATURES}
        return Graphs(
            node_ptr=np.append(self.node_ptr, other.node_ptr[1:] + self.num_nodes),
            edge_ptr=np.append(self.edge_ptr, other.edge_ptr[1:] + len(self.neighbours)),
            neighbours=np.append(self.neighbours, other.neighbours + self.num_nodes),
            **features,
        )


def pointers(counts: ArrayLike) -> NDArray[np.int64]:
    """Where each run starts, and the last one ends, if runs of these lengths lie end to end."""
    counts = np.asarray(counts, np.int64)
    result = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=result[1:])
    return result


def run_of(counts: ArrayLike, positions: ArrayLike) -> Any:
    """The run that each position falls in, where runs of these lengths lie end to end."""
    return pointers(counts).searchsorted(np.asarray(positions), "right") - 1


def ranges(starts: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Concatenate `arange(start, start + count)` for each start and count."""
    offsets = pointers(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)
