"""Kernel values from histograms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cosgnn.classical.learner import Floats, Indices
from cosgnn.jit import kernel


class KernelMatrix:
    """The unnormalised kernel between a data set's graphs, rounded to single precision.

    Args:
        histograms: [graphs, features].
        intersect: Add up the smaller of two graphs' counts, and not their products.
        whole: Compute all values now, and not each block when it is asked for.
    """

    def __init__(self, histograms: csr_array, *, intersect: bool, whole: bool) -> None:
        own = histograms if intersect else histograms.power(2)
        self.diagonal: Floats = own @ np.ones(own.shape[1])
        self._histograms, self._intersect = histograms, intersect
        self._values = self._compute(histograms, histograms.tocsc()) if whole else None
        self._postings: tuple[Indices | None, Any] = (None, None)
        self.nbytes = 2 * histograms.data.nbytes + 4 * whole * len(self.diagonal) ** 2

    def block(self, rows: Indices, columns: Indices, scale: Floats) -> Floats:
        """K[i, j] scale[i] scale[j], for i in `rows` and j in `columns`."""
        if self._values is not None:
            return _scaled(self._values, rows, columns, scale[rows], scale[columns])
        if self._postings[0] is not columns:
            self._postings = (columns, self._histograms[columns].tocsc())
        values = self._compute(self._histograms[rows], self._postings[1])
        every_row, every_column = np.arange(len(rows)), np.arange(len(columns))
        return _scaled(values, every_row, every_column, scale[rows], scale[columns])

    def _compute(self, rows: Any, columns: Any) -> NDArray[np.float32]:
        out = np.empty((rows.shape[0], columns.shape[0]), np.float32)
        _products(*_unsigned(rows), *_unsigned(columns), self._intersect, out)
        return out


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
