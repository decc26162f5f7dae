"""One row of numbers for each graph, pooled from its nodes."""

import numpy as np
from numpy.typing import NDArray

from cosgnn.cache import content_hash
from cosgnn.classical.learner import Arrays, Features, Floats, Indices
from cosgnn.data.graphs import Graphs
from cosgnn.structure.table import Structure
from cosgnn.workspace import Workspace

MAX_LABELS = 128
"""The values of a label column that are counted: those commonest among training nodes."""


class PooledFeatures(Features):
    """`pooled_numbers` and `label_counts`, but for the columns that were constant in training.

    Args:
        arrays: The mask `kept` of the columns, and `labels.N`, the vocabulary of each label column.
    """

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._vocabularies = [arrays[f"labels.{n}"] for n in range(len(arrays) - 1)]
        self._key = content_hash("pooled", *self._vocabularies)

    @classmethod
    def fitted(cls, workspace: Workspace, train: Indices) -> "PooledFeatures":
        found = {f"labels.{n}": v for n, v in enumerate(vocabularies(workspace.graphs, train))}
        table = cls(found | {"kept": np.empty(0)})._table(workspace)
        return cls(found | {"kept": np.ptp(table[train], axis=0) > 0})

    @property
    def arrays(self) -> Arrays:
        return self._arrays

    def rows(self, workspace: Workspace, graphs: Indices) -> Floats:
        return self._table(workspace)[graphs].compress(self._arrays["kept"], axis=1)

    def _table(self, workspace: Workspace) -> Floats:
        graphs, structure = workspace.graphs, workspace.structure
        assert structure is not None

        def build() -> Floats:
            numbers = workspace.shared("pooled", lambda: pooled_numbers(graphs, structure))
            return np.hstack([numbers, label_counts(graphs, self._vocabularies)])

        return workspace.shared(self._key, build)


def pooled_numbers(graphs: Graphs, structure: Structure) -> Floats:
    """The size, the graph statistics, and five summaries of each node statistic and attribute."""
    sizes = np.diff(graphs.node_ptr)
    filled = sizes > 0
    starts, counts = graphs.node_ptr[:-1][filled], sizes[filled]
    columns = [*structure.node.T, *graphs.node_attributes.T]
    table = np.zeros((graphs.num_graphs, len(columns), 5))
    for index, column in enumerate(columns):
        values = column.astype(np.float64)
        total = np.add.reduceat(values, starts)
        mean = total / counts
        spread = np.sqrt(np.add.reduceat((values - mean.repeat(counts)) ** 2, starts) / counts)
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        table[filled, index] = np.column_stack([total, mean, spread, low, high])
    return np.column_stack([sizes, structure.graph, table.reshape(len(table), -1)])


def vocabularies(graphs: Graphs, train: Indices) -> list[NDArray[np.int64]]:
    in_training = np.isin(np.arange(graphs.num_graphs), train).repeat(np.diff(graphs.node_ptr))
    return [_commonest(column[in_training]) for column in _label_columns(graphs)]


def label_counts(graphs: Graphs, vocabularies: list[NDArray[np.int64]]) -> Floats:
    """How many of each graph's nodes have each label of the vocabularies, and what share."""
    sizes = np.diff(graphs.node_ptr)
    owner, tables = np.arange(graphs.num_graphs).repeat(sizes), []
    for column, vocabulary in zip(_label_columns(graphs), vocabularies, strict=True):
        known = np.isin(column, vocabulary)
        cell = owner[known] * len(vocabulary) + vocabulary.searchsorted(column[known])
        counts = np.bincount(cell, minlength=len(sizes) * len(vocabulary))
        tables.append(counts.reshape(len(sizes), len(vocabulary)))
    table = np.hstack(tables)
    return np.hstack([table, table / np.maximum(sizes, 1)[:, None]])


def _label_columns(graphs: Graphs) -> NDArray[np.int64]:
    """Degrees stand in for missing labels."""
    return graphs.node_labels.T if graphs.node_labels.shape[1] else np.diff(graphs.edge_ptr)[None]


def _commonest(column: NDArray[np.int64]) -> NDArray[np.int64]:
    values, counts = np.unique(column, return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[:MAX_LABELS]])
