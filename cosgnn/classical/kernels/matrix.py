"""A graph's features under a kernel: its scaled kernel value with each training graph."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from cosgnn.classical.kernels.histograms import Histograms
from cosgnn.classical.learner import Arrays, Features, Floats, Indices
from cosgnn.jit import kernel
from cosgnn.workspace import Workspace

if TYPE_CHECKING:
    from cosgnn.classical.kernels.base import GraphKernel

_SCALING = "scaling."


class SavedKernel(Features):
    """Compares any graphs with the histograms of the training graphs.

    Args:
        arrays: Those histograms by feature (`ptr`, `graph`, `count`) with the features' sorted
            `keys`, the kernel value `own` of each training graph with itself, and the `scaling.*`.
    """

    def __init__(self, learner: "GraphKernel", arrays: Arrays) -> None:
        self._learner, self._arrays = learner, arrays
        self._scaling = {k.removeprefix(_SCALING): a for k, a in arrays.items() if _SCALING in k}
        self._recipe, self._keys = learner.recipe(self._scaling), arrays["keys"]
        # One further, empty column stands for all features that no training graph has.
        entries = (arrays["count"], arrays["graph"], np.append(arrays["ptr"], len(arrays["graph"])))
        self._training = csc_array(entries, shape=(len(arrays["own"]), len(self._keys) + 1))
        self._training.check_format()  # The compiled code checks no index.
        self._training.indices = self._training.indices.astype(np.int64)
        self._training.indptr = self._training.indptr.astype(np.int64)
        self._scale = _scale(learner, arrays["own"], arrays["own"])

    @property
    def arrays(self) -> Arrays:
        return self._arrays

    def rows(self, workspace: Workspace, graphs: Indices) -> Floats:
        counts, keys = _histograms(self._learner, workspace, self._scaling, self._recipe)
        counts = counts[graphs]
        wanted, unseen = keys[counts.indices], len(self._keys)
        column = self._keys.searchsorted(wanted)
        found = column < unseen
        found[found] = self._keys[column[found]] == wanted[found]
        entries = (counts.data, np.where(found, column, unseen), counts.indptr)
        aligned = csr_array(entries, shape=(len(graphs), unseen + 1))
        values = kernel_values(aligned, self._training, self._learner.intersects)
        scale = _scale(self._learner, _own_values(self._learner, counts), self._arrays["own"])
        return _scaled(values, *map(np.arange, values.shape), scale, self._scale)


class TrainingKernel(Features):
    """Serves one fit. Where many fits share a data set, they look their values up in one matrix."""

    def __init__(self, learner: "GraphKernel", workspace: Workspace, train: Indices) -> None:
        self._learner, self._workspace, self._train = learner, workspace, train
        self._scaling = learner.fit_scaling(workspace.graphs, train)
        self._recipe = learner.recipe(self._scaling)
        self._histograms = _histograms(learner, workspace, self._scaling, self._recipe)
        counts = self._histograms.counts
        self._own = _own_values(learner, counts)
        self._matrix = None
        if workspace.many_fits:
            self._matrix = workspace.shared(
                ("matrix", self._recipe),
                lambda: kernel_values(counts, counts.tocsc(), learner.intersects),
            )

    @property
    def arrays(self) -> Arrays:
        return self._saved.arrays

    def rows(self, workspace: Workspace, graphs: Indices) -> Floats:
        if workspace is not self._workspace or self._matrix is None:
            return self._saved.rows(workspace, graphs)
        scale = _scale(self._learner, self._own, self._own[self._train])
        return _scaled(self._matrix, graphs, self._train, scale[graphs], scale[self._train])

    @cached_property
    def _saved(self) -> SavedKernel:
        counts, keys = self._histograms.counts[self._train].tocsc(), self._histograms.keys
        used = np.flatnonzero(np.diff(counts.indptr))
        used = used[keys[used].argsort()]
        counts = counts[:, used]
        arrays = {"ptr": counts.indptr, "graph": counts.indices, "count": counts.data}
        arrays |= {"keys": keys[used], "own": self._own[self._train]}
        return SavedKernel(
            self._learner, arrays | {_SCALING + k: a for k, a in self._scaling.items()}
        )


def kernel_values(rows: csr_array, columns: csc_array, intersect: bool) -> NDArray[np.float32]:
    """The unnormalised kernel between two tables of counts, rounded to single precision.

    With `intersect` it adds up the smaller of two graphs' counts, and not their products.
    """
    out = np.empty((rows.shape[0], columns.shape[0]), np.float32)
    _products(*_unsigned(rows), *_unsigned(columns), intersect, out)
    return out


def _histograms(
    learner: "GraphKernel", workspace: Workspace, scaling: Arrays, recipe: str
) -> Histograms:
    return workspace.shared(recipe, lambda: learner.scaled_histograms(workspace.graphs, scaling))


def _own_values(learner: "GraphKernel", counts: csr_array) -> Floats:
    """K(G, G) for each graph."""
    return (counts if learner.intersects else counts.power(2)).sum(axis=1)


def _scale(learner: "GraphKernel", own: Floats, own_in_training: Floats) -> Floats:
    if not learner.normalize:
        own = np.full_like(own, own_in_training.mean())
    # A graph without any of the features is similar to nothing, whatever its scale.
    return 1 / np.sqrt(np.where(own > 0, own, 1))


def _unsigned(table: Any) -> tuple[NDArray[np.uint64], NDArray[np.uint64], Floats]:
    """One compiled version serves any index type, and skips the test for negative indices."""
    wide = (array.astype(np.int64, copy=False) for array in (table.indptr, table.indices))
    ptr, indices = (array.view(np.uint64) for array in wide)
    return ptr, indices, table.data


@kernel
def _products(
    row_ptr: Any,
    features: Any,
    counts: Floats,
    feature_ptr: Any,
    holders: Any,
    held: Floats,
    intersect: bool,
    out: NDArray[np.float32],
) -> None:
    """For each feature of a row's graph, visit only the graphs that hold it too."""
    sums = np.zeros(out.shape[1])
    for row in range(out.shape[0]):
        for entry in range(row_ptr[row], row_ptr[row + 1]):
            count, bounds = counts[entry], feature_ptr[features[entry] :]
            for other in range(bounds[0], bounds[1]):
                sums[holders[other]] += (
                    min(count, held[other]) if intersect else count * held[other]
                )
        for column in range(len(sums)):
            out[row, column] = sums[column]
            sums[column] = 0


@kernel
def _scaled(
    values: NDArray[np.float32], rows: Indices, columns: Indices, left: Floats, right: Floats
) -> Floats:
    out = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        source = values[rows[i]]
        for j in range(len(columns)):
            out[i, j] = source[columns[j]] * (left[i] * right[j])
    return out
