"""How the rows of a batch form edges and graphs."""

from typing import NamedTuple

from torch import Tensor


class Adjacency(NamedTuple):
    """A weighted adjacency matrix with a symmetric pattern.

    Row i owns edges start[i]:stop[i], and edge e leads to row i + offset[e]. The edge arrays can
    therefore be those of the whole data set, whichever graphs are in the batch.
    """

    start: Tensor
    """[R], int64."""
    stop: Tensor
    """[R], int64."""
    offset: Tensor
    """[E], int32."""
    weight: Tensor
    """[E]; the entry (i, j)."""
    reverse_weight: Tensor
    """[E]; the entry (j, i)."""

    def transposed(self) -> "Adjacency":
        return Adjacency(self.start, self.stop, self.offset, self.reverse_weight, self.weight)


class EdgeRows(NamedTuple):
    """A batch's own E directed edges, for networks that compute a row for each.

    Edge e carries a message from row far[e] to row near[e]. Between two sets of twins, one edge
    stands for all that have the same features.
    """

    ptr: Tensor
    """[R + 1], int64; row i receives along edges ptr[i]:ptr[i + 1]. Any later edges are padding."""
    near: Tensor
    """[E], int64."""
    far: Tensor
    """[E], int64."""
    reverse: Tensor
    """[E], int64; the same edge in the other direction."""
    multiplicity: Tensor
    """[E]; how many such messages each node of the near row receives, 0 for padding."""
    weight: Tensor
    """[E]; how many directed edges it stands for in all, 0 for padding."""


class Segments(NamedTuple):
    """Which rows belong to which graph."""

    ptr: Tensor
    """[G + 1], int64; graph g owns rows ptr[g]:ptr[g + 1], and any later rows are padding."""
    graph: Tensor
    """[R], int64; G for padding."""
    weight: Tensor
    """[R]; how many nodes the row stands for, 0 for padding."""
