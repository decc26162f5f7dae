"""Every kernel here compares two graphs by their counts of some kind of feature.

Histograms are a sparse table with a row for each graph. Its columns are in the order of the
features' hashes, so the terms of a kernel value are added in one order in any data set.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.graphs import Graphs
from cosgnn.hashing import Hashes, mix

# Raise the number whenever a count would change. Exported models hold keys, so those never may.
_CACHE_KIND = "histograms-2"


class Histograms(NamedTuple):
    counts: csr_array
    """[graphs, features]."""
    keys: Hashes
    """The hash of each column's feature, which is the same in any data set."""

    @property
    def nbytes(self) -> int:
        return 2 * self.counts.data.nbytes + self.keys.nbytes


def tally(sizes: NDArray[np.int64], keys: Hashes, counts: NDArray[np.float64]) -> Histograms:
    """Add up the counts of equal keys. They come graph by graph, `sizes` of them for each."""
    distinct, feature = np.unique(keys, return_inverse=True)
    ptr = np.append(0, sizes.cumsum())
    table = csr_array((counts, feature, ptr), shape=(len(sizes), len(distinct)))
    table.sum_duplicates()
    return Histograms(table, distinct)


def side_by_side(parts: list[Histograms]) -> Histograms:
    """Join tables of the same graphs. Equal keys of different tables stay different features."""
    keys = [mix(part.keys, place) for place, part in enumerate(parts)]
    return Histograms(hstack([part.counts for part in parts], format="csr"), np.concatenate(keys))


def count_colours(graphs: Graphs, colourings: Iterable[Hashes]) -> Histograms:
    """Count each graph's nodes by colour, in separate columns for each colouring."""
    sizes = np.diff(graphs.node_ptr)
    return side_by_side([tally(sizes, colours, np.ones(len(colours))) for colours in colourings])


def cached_histograms(graphs: Graphs, recipe: str, count: Callable[[], Histograms]) -> Histograms:
    """Call `count` through the disk cache. It may read everything but attributes."""

    def build() -> Arrays:
        table, keys = count()
        return {"count": table.data, "feature": table.indices, "ptr": table.indptr, "keys": keys}

    edges = (graphs.node_ptr, graphs.edge_ptr, graphs.neighbours)
    key = content_hash(recipe, *edges, graphs.node_labels, graphs.edge_labels)
    found = cached_arrays(_CACHE_KIND, key, build)
    shape = (graphs.num_graphs, len(found["keys"]))
    table = csr_array((found["count"], found["feature"], found["ptr"]), shape=shape)
    return Histograms(table, found["keys"])
