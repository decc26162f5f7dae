"""One row of numbers for each graph, pooled from its nodes."""

import numpy as np
from numpy.typing import NDArray

from cosgnn.classical.learner import Floats, Indices
from cosgnn.data.graphs import Graphs
from cosgnn.structure.table import Structure

MAX_LABELS = 128
"""The values of a label column that are counted: those commonest among training nodes."""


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


def label_counts(graphs: Graphs, train: Indices) -> Floats:
    """How many nodes have each label, and what share. Degrees stand in for missing labels."""
    sizes = np.diff(graphs.node_ptr)
    owner = np.arange(graphs.num_graphs).repeat(sizes)
    in_training = np.isin(owner, train)
    columns = graphs.node_labels.T if graphs.node_labels.shape[1] else [np.diff(graphs.edge_ptr)]
    tables = []
    for column in columns:
        vocabulary = _commonest(column[in_training])
        known = np.isin(column, vocabulary)
        cell = owner[known] * len(vocabulary) + vocabulary.searchsorted(column[known])
        counts = np.bincount(cell, minlength=len(sizes) * len(vocabulary))
        tables.append(counts.reshape(len(sizes), len(vocabulary)))
    table = np.hstack(tables)
    return np.hstack([table, table / np.maximum(sizes, 1)[:, None]])


def _commonest(column: NDArray[np.int64]) -> NDArray[np.int64]:
    values, counts = np.unique(column, return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[:MAX_LABELS]])
