"""The tables of a data set's edges, and the edge rows of a batch that are cut from them."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from cosgnn.data.graphs import Graphs
from cosgnn.ops import EdgeRows
from cosgnn.ops.backend import launch
from cosgnn.training.device.twins import Quotient, edge_colours, hash_rows


class DirectedEdges:
    """The edges of some graphs, whose two directions may have different features."""

    def __init__(self, graphs: Graphs) -> None:
        self._graphs = graphs
        # The edges are sorted by source, so sorting them by target lists their reverses.
        self._reverse = np.argsort(graphs.neighbours, kind="stable")
        colours = edge_colours(graphs)
        self.kinds = hash_rows([np.stack([colours, colours[self._reverse]], 1)], len(colours))
        """Edges of one kind have the same features in both directions."""

    def tables(self, rows: Quotient) -> dict[str, np.ndarray]:
        """What `cut_edge_rows` needs to know of each edge between these rows."""
        near = np.repeat(np.arange(len(rows.size)), np.diff(rows.edge_ptr))
        far, incoming = near + rows.offset, self._reverse[rows.edge]
        reverse = np.empty_like(near)
        reverse[np.lexsort((self.kinds[rows.edge], far, near))] = np.lexsort(
            (self.kinds[incoming], near, far)
        )
        return {
            "to_far": far - near,
            "to_reverse": reverse - np.arange(len(near)),
            "multiplicity": rows.weight,
            "weight": (rows.weight * rows.size[near]).astype(np.float32),
            # A row owns the edges that leave it, and its messages come the other way.
            "attributes": self._graphs.edge_attributes[incoming],
            "labels": self._graphs.edge_labels[incoming],
        }


def cut_edge_rows(
    tables: Mapping[str, Tensor], edge_start: Tensor, rows: Tensor, counts: Tensor, num_edges: int
) -> tuple[EdgeRows, Tensor, Tensor]:
    """Gather a batch's edges, with their attributes and labels, without a host sync.

    Args:
        tables: Those of `DirectedEdges`, each with a last row of zeros for padding.
        edge_start: Each row's first edge, over the whole data set.
        rows: [R]; the batch's rows in the data set.
        counts: [R]; how many edges each has.
        num_edges: At least their sum.
    """
    ptr = torch.cat([counts.new_zeros(1), counts.cumsum(0)])
    place, near, far, reverse = (ptr.new_empty(num_edges) for _ in range(4))
    multiplicity, weight = (tables["weight"].new_empty(num_edges) for _ in range(2))
    # Edges lie in rows as rows lie in graphs, so the same kernel finds them.
    columns = (tables[name] for name in ("to_far", "to_reverse", "multiplicity", "weight"))
    launch(
        "locate", rows, ptr, edge_start, *columns, place, near, far, reverse, multiplicity, weight
    )
    near.clamp_(max=len(rows) - 1)  # Padding has no row, and may read any.
    reverse += torch.arange(num_edges, device=ptr.device)
    attributes, labels = (tables[name].index_select(0, place) for name in ("attributes", "labels"))
    return EdgeRows(ptr, near, far.add_(near), reverse, multiplicity, weight), attributes, labels
