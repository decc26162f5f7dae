"""The propagation kernel (Neumann et al., 2016)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from cosgnn.classical.kernels.base import Depth, GraphKernel
from cosgnn.classical.kernels.histograms import Histograms, count_colours, side_by_side
from cosgnn.classical.learner import (
    Arrays,
    Floats,
    Indices,
)
from cosgnn.data.graphs import Graphs
from cosgnn.hashing import Hashes, hash_rows, mix, uniform

_Width = Annotated[float, Field(ge=1e-9, le=1000)]


@dataclass(frozen=True, kw_only=True)
class Propagation(GraphKernel):
    """K(G, H) = sum over t = 0..depth of the pairs of nodes whose rows of P_t share a bin.

    P_{t+1} = D^-1 A P_t, from one-hot labels, or degrees if there are none. Attributes propagate
    likewise, and add their own pairs. The random bins are the same in every fit.
    """

    depth: Depth = 4
    bin_width: _Width = 0.01
    """Of label distributions, in total variation."""
    attribute_width: _Width = 0.1
    """Of each attribute's bins, in standard deviations times the number of attributes. With that
    factor, two nodes are about as likely to share a bin however many there are."""

    def histograms(self, graphs: Graphs) -> Histograms:
        """Those of the labels."""
        labels = graphs.node_labels
        colours = hash_rows(labels if labels.shape[1] else np.diff(graphs.edge_ptr)[:, None])
        # Each label's Cauchy weight comes from its own hash, so that no vocabulary is needed.
        draws = np.column_stack([uniform(mix(colours, t)) for t in range(self.depth + 1)])
        offsets = uniform(mix(np.arange(self.depth + 1)))
        weights = np.tan(np.pi * (draws - 0.5)) / self.bin_width
        return count_colours(graphs, label_bins(graphs, weights, offsets))

    def fit_scaling(self, graphs: Graphs, train: Indices) -> Arrays:
        if not graphs.node_attributes.shape[1]:
            return {}
        in_training = np.isin(np.arange(graphs.num_graphs), train).repeat(np.diff(graphs.node_ptr))
        seen = graphs.node_attributes[in_training].astype(np.float64)
        varies = (seen != seen[:1]).any(axis=0)
        seen = seen[:, varies]
        width = seen.std(axis=0) * self.attribute_width * int(varies.sum())
        return {"varies": varies, "mean": seen.mean(axis=0), "width": width}

    def scaled_histograms(self, graphs: Graphs, scaling: Arrays) -> Histograms:
        labels = super().scaled_histograms(graphs, scaling)
        if not scaling:
            return labels
        return side_by_side([labels, count_colours(graphs, self._attribute_bins(graphs, scaling))])

    def _attribute_bins(self, graphs: Graphs, scaling: Arrays) -> Iterator[Hashes]:
        if not (count := len(scaling["mean"])):
            yield np.zeros(graphs.num_nodes, np.uint64)
            return
        values = (graphs.node_attributes[:, scaling["varies"]] - scaling["mean"]) / scaling["width"]
        step = _transitions(graphs)
        for t in range(self.depth + 1):
            values = step @ values if t else values
            yield hash_rows(np.floor(values + uniform(mix(np.arange(count), t + 1))))


def label_bins(graphs: Graphs, weights: Floats, offsets: Floats) -> Iterator[Hashes]:
    """floor(P_t u_t + offsets[t]) for each t, given P_0 u_t as column t of `weights`.

    Projecting commutes with propagating, so the [nodes, labels] table P_t is never formed.
    """
    step = _transitions(graphs)
    for offset in offsets:
        yield np.floor(weights[:, 0] + offset).view(np.uint64)
        weights = step @ weights[:, 1:]


def _transitions(graphs: Graphs) -> csr_array:
    """D^-1 A. The row of an isolated node is zero."""
    degree = np.diff(graphs.edge_ptr)
    entries = (1 / degree.repeat(degree), graphs.neighbours, graphs.edge_ptr)
    return csr_array(entries, shape=(graphs.num_nodes, graphs.num_nodes))
