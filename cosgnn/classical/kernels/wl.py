"""The Weisfeiler-Lehman kernels (Shervashidze et al., 2011; Kriege et al., 2016)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cosgnn.classical.kernels.base import Depth, GraphKernel
from cosgnn.classical.kernels.histograms import Histograms, count_colours
from cosgnn.data.graphs import Graphs
from cosgnn.hashing import Hashes, hash_rows, mix


@dataclass(frozen=True, kw_only=True)
class WL(GraphKernel):
    """K(G, H) = sum over t = 0..depth of the dot product of their counts of colours c_t.

    c_0(v) is v's label, the same for all if there are none, and c_t(v) stands for c_{t-1}(v) with
    the multiset of its neighbours' c_{t-1}. Attributes are not read.
    """

    depth: Depth = 3
    edge_labels: bool = False
    """Pair each neighbour's colour with the label of the edge to it."""

    @property
    def reads_edge_features(self) -> bool:
        return self.edge_labels

    def histograms(self, graphs: Graphs) -> Histograms:
        return count_colours(graphs, self._colourings(graphs))

    def _colourings(self, graphs: Graphs) -> Iterator[Hashes]:
        colours = hash_rows(graphs.node_labels)
        edges = hash_rows(graphs.edge_labels) if self.edge_labels else np.uint64(0)
        # Sums wrap around, so differences of a running sum are exact.
        running = np.zeros(len(graphs.neighbours) + 1, np.uint64)
        yield colours
        for _ in range(self.depth):
            np.cumsum(mix(mix(colours, 1)[graphs.neighbours] + edges), out=running[1:])
            colours = mix(mix(colours, 2) + np.diff(running[graphs.edge_ptr]))
            yield colours


@dataclass(frozen=True, kw_only=True)
class WLOptimalAssignment(WL):
    """The best one-to-one matching of nodes, a pair scoring the depths at which its colours agree.

    As colours form a hierarchy, that is the sum of the smaller count of each colour.
    """

    intersects = True
