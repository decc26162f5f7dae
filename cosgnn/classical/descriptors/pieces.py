"""Cuts a data set into pieces of work for threads or processes."""

from collections.abc import Iterator

import numpy as np

from cosgnn.data.graphs import Graphs

PIECE_NODES = 4096


def in_consecutive_pieces(graphs: Graphs) -> Iterator[Graphs]:
    """Yield all graphs in order, about `PIECE_NODES` nodes at a time."""
    starts = np.flatnonzero(np.diff(graphs.node_ptr[:-1] // PIECE_NODES)) + 1
    return map(graphs.select, np.split(np.arange(graphs.num_graphs), starts))
