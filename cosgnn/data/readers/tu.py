"""The TU Dortmund text format (Morris et al. 2020)."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.cache import content_hash
from cosgnn.data.dataset import Dataset, Skipped
from cosgnn.data.graphs import FEATURES
from cosgnn.data.io.storage import cached_dataset
from cosgnn.data.io.text import TextFile
from cosgnn.data.options import DataOptions
from cosgnn.data.packing import pack_graphs
from cosgnn.data.readers.tu_files import TUFiles
from cosgnn.data.tabular.labels import class_lines, read_categories, read_classes
from cosgnn.data.tabular.targets import Targets, no_targets
from cosgnn.errors import InputError

_EDGES_AT_ONCE = 1 << 18


def read_tu_files(files: TUFiles, options: DataOptions) -> Dataset:
    """As `read_tu`, through the cache."""
    reading = options.without_columns()
    key = content_hash(files.content_hash(), repr(reading))
    return cached_dataset(files.name, key, lambda: read_tu(files, reading))


def read_tu(files: TUFiles, options: DataOptions | None = None) -> Dataset:
    """Parse, check and pack a data set. Regression predicts its graph attributes."""
    options = options or DataOptions()
    distinct, graph_of = _read_indicator(files.read("graph_indicator"))
    targets, rows, skipped = _read_targets(files, distinct, options)
    edges = _read_edges(files.read("A"), graph_of)

    features = {}
    for part in FEATURES:
        if part in files.members:
            per_node = part.startswith("node")
            reference = Path(files.members["graph_indicator" if per_node else "A"]).name
            count = len(graph_of if per_node else edges)
            features[part] = _read_features(
                files.read(part), part, count, reference, options.version
            )

    node_rows = None
    if np.any(graph_of[1:] < graph_of[:-1]):
        order = np.argsort(graph_of, kind="stable")
        node_rows = np.argsort(order)
        edges = node_rows.astype(edges.dtype)[edges]
        features |= {part: features[part][order] for part in features if part.startswith("node")}

    graphs, cleaning = pack_graphs(np.bincount(graph_of), edges, **features)
    return Dataset(
        name=files.name,
        graphs=graphs,
        labels=targets.labels,
        classes=targets.classes,
        target_kind=targets.kind,
        rows=rows,
        skipped=skipped,
        cleaning=cleaning,
        node_rows=node_rows,
    )


def _read_indicator(file: TextFile) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The graph ids in ascending order, and for each node the place of its graph among them."""
    ids = _read_integers(file, 1, "one graph id").ravel()
    if not len(ids):
        raise InputError(f"{file.place} is empty. It needs a line for each node.")
    run_starts = np.flatnonzero(np.concatenate([[True], ids[1:] != ids[:-1]]))
    distinct, graph_of_run = np.unique(ids[run_starts].astype(np.int64), return_inverse=True)
    return distinct, np.repeat(graph_of_run.astype(np.int32), np.diff(run_starts, append=len(ids)))


def _read_targets(
    files: TUFiles, ids: NDArray[np.int64], options: DataOptions
) -> tuple[Targets, NDArray[np.int64] | None, tuple[Skipped, ...]]:
    """Read the labels, which belong to the graph ids in ascending order.

    The label of an id without nodes is skipped. The rows that were kept and those that were skipped
    are returned too.
    """
    if options.unlabelled:
        return no_targets(len(ids)), None, ()
    file = files.read("graph_attributes" if options.regression else "graph_labels")
    if options.regression:
        values = _finite(file, file.numbers(np.float32))
        targets = Targets("values", values, tuple(f"value {i}" for i in range(values.shape[1])))
    else:
        targets = Targets("classes", *read_classes(file, options.version))
    count = len(targets.labels)
    if len(ids) == count:
        return targets, None, ()
    if ids[0] < 1 or ids[-1] != count:
        raise InputError(
            f"{file.place} has {count:,} labels, but {Path(files.members['graph_indicator']).name} "
            f"has {len(ids):,} graphs. Give one label for each graph that has nodes, with no "
            "heading, and check that neither file is cut short."
        )
    rows = ids - 1
    lines = list(file.rows(file.layout())) if options.regression else class_lines(file)
    skipped = tuple(
        Skipped(row, str(row + 1), f"{Path(file.place).name}, line {lines[row][0]}", "no nodes")
        for row in np.delete(np.arange(count), rows).tolist()
    )
    if options.regression:
        return targets._replace(labels=targets.labels[rows]), rows, skipped
    used, labels = np.unique(targets.labels[rows], return_inverse=True)
    return Targets("classes", labels, tuple(targets.classes[i] for i in used)), rows, skipped


def _read_edges(file: TextFile, graph_of: NDArray[np.int32]) -> NDArray[Any]:
    """Read and check the edges, as [listed edges, 2] with nodes counted from 0."""
    edges = _read_integers(file, 2, "two node ids")
    edges -= 1
    if len(edges) and not 0 <= edges.min() <= edges.max() < len(graph_of):
        row, column = np.argwhere((edges < 0) | (edges >= len(graph_of)))[0]
        raise file.error_in_row(
            row,
            f"there is no node {edges[row, column] + 1}. Node ids run from 1 to {len(graph_of)}, "
            "the number of lines of the graph indicator; check that it is not cut short.",
        )
    parts = np.array_split(edges, len(edges) // _EDGES_AT_ONCE + 1)
    crosses = np.concatenate([graph_of[part[:, 0]] != graph_of[part[:, 1]] for part in parts])
    if crosses.any():
        row = int(crosses.argmax())
        raise file.error_in_row(
            row,
            f"nodes {edges[row, 0] + 1} and {edges[row, 1] + 1} are in different graphs. "
            "Node ids are line numbers of the graph indicator; check that the two files match.",
        )
    return edges


def _read_integers(file: TextFile, width: int, expected: str) -> NDArray[Any]:
    values = file.ids()
    if len(values) and values.shape[1] != width:
        raise file.error_in_row(0, f"expected {expected}, found {values.shape[1]}. Correct it.")
    return values.reshape(-1, width)


def _read_features(
    file: TextFile, part: str, rows: int, reference: str, version: int
) -> NDArray[Any]:
    values = read_categories(file, version) if part.endswith("labels") else file.numbers(np.float32)
    if len(values) != rows:
        raise InputError(
            f"{file.place} has {len(values):,} lines of values, but {reference} has {rows:,}. "
            "They must match line for line; check that neither is cut short."
        )
    return _finite(file, values)


def _finite(file: TextFile, values: NDArray[Any]) -> NDArray[Any]:
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        problem = "NaN" if np.isnan(values[row, column]) else "infinite or beyond 3.4e38"
        raise file.error_in_row(
            row, f"value {column + 1} is {problem}. Replace it with a finite number."
        )
    return values
