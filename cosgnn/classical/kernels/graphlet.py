"""The graphlet kernel (Shervashidze et al., 2009), in the form of the TUDataset baselines."""

from dataclasses import dataclass

import numpy as np

from cosgnn.classical.kernels.base import GraphKernel
from cosgnn.classical.kernels.histograms import Histograms, tally
from cosgnn.data.graphs import Graphs
from cosgnn.hashing import hash_rows, mix


@dataclass(frozen=True, kw_only=True)
class Graphlet(GraphKernel):
    """K(G, H) = the dot product of their exact counts of triangles and induced two-edge paths."""

    node_labels: bool = True
    """Tell graphlets apart by the labels of their nodes."""

    def histograms(self, graphs: Graphs) -> Histograms:
        from cosgnn.classical.kernels.triples import count_triples

        labels = graphs.node_labels if self.node_labels else graphs.node_labels[:, :0]
        colours, kind = np.unique(hash_rows(labels), return_inverse=True)
        roles = (mix(colours, role) for role in range(3))
        # Copies, so that read-only arrays need no second compiled version.
        edges = (np.array(array) for array in (graphs.node_ptr, graphs.edge_ptr, graphs.neighbours))
        return tally(*count_triples(*edges, kind, *roles))
