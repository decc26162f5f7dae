"""Every kernel here compares two graphs by their counts of some kind of feature.

Histograms are a sparse table with a row for each graph. Its columns are in the order of the
features' hashes, so the terms of a kernel value are added in one order in any data set.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.graphs import Graphs
from cosgnn.hashing import Hashes

# Raise the number whenever a count would change.
_CACHE_KIND = "histograms-1"


def tally(sizes: NDArray[np.int64], keys: Hashes, counts: NDArray[np.float64]) -> csr_array:
    """Add up the counts of equal keys. They come graph by graph, `sizes` of them for each."""
    distinct, feature = np.unique(keys, return_inverse=True)
    ptr = np.append(0, sizes.cumsum())
    table = csr_array((counts, feature, ptr), shape=(len(sizes), len(distinct)))
    table.sum_duplicates()
    return table


def count_colours(graphs: Graphs, colourings: Iterable[Hashes]) -> csr_array:
    """Count each graph's nodes by colour, in separate columns for each colouring."""
    sizes = np.diff(graphs.node_ptr)
    tables = [tally(sizes, colours, np.ones(len(colours))) for colours in colourings]
    return hstack(tables, format="csr")


def cached_histograms(graphs: Graphs, recipe: str, count: Callable[[], csr_array]) -> csr_array:
    """`count` through the disk cache. It may read everything but attributes."""

    def build() -> Arrays:
        table = count()
        return {"count": table.data, "feature": table.indices, "ptr": table.indptr}

    edges = (graphs.node_ptr, graphs.edge_ptr, graphs.neighbours)
    key = content_hash(recipe, *edges, graphs.node_labels, graphs.edge_labels)
    found = cached_arrays(_CACHE_KIND, key, build)
    shape = (graphs.num_graphs, int(found["feature"].max(initial=-1)) + 1)
    return csr_array((found["count"], found["feature"], found["ptr"]), shape=shape)
