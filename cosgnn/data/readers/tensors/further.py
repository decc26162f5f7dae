"""The attributes of a user's `Data` beyond `x` and `edge_attr`, which an own model may read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.fields import Field, Owner, pack_field
from cosgnn.data.options import DataOptions
from cosgnn.data.packing import pack_local_edges
from cosgnn.text import plain_name

_OF_THE_BATCH = ("x", "edge_index", "edge_attr", "num_nodes", "batch", "ptr")
_LEAST_LABELLED = 10
"""Among fewer graphs, a column may follow the labels by chance."""


def with_fields(
    dataset: Dataset,
    graphs: Sequence[Any],
    names: Iterable[str],
    listed: tuple[NDArray[np.int64], NDArray[np.int64], NDArray[Any]],
    options: DataOptions,
) -> Dataset:
    """Add these attributes of the source's graphs, but for those that a model must not get.

    Args:
        listed: The source's numbers of nodes and of edges, and its edges, [edges, 2].
    """
    sizes, edge_counts, edges = listed
    owners = None if options.field_owners is None else dict(options.field_owners)
    secret = {plain_name(name) for name in ("y", *(dataset.options or options).label_columns)}
    fields, withheld, cleaned = {}, {}, None
    for name in (name for name in names if name not in _OF_THE_BATCH):
        if owners is not None and name not in owners:
            continue
        try:
            if plain_name(name) in secret:
                raise ValueError("is a label")
            field = pack_field(name, graphs)
            owner = _owner(name, field, sizes, edge_counts, owners[name] if owners else None)
            if owner == "edge":
                if cleaned is None:
                    rows = np.arange(len(edges))[:, None]
                    cleaned, _ = pack_local_edges(sizes, edge_counts, edges, True, edge_labels=rows)
                values = field.values[cleaned.edge_labels[:, 0]]
                field = field._replace(values=values, ptr=cleaned.edge_ptr[cleaned.node_ptr])
            field = field._replace(owner=owner).select(dataset.source_rows)
            if _copies_labels(field, dataset):
                raise ValueError("copies the label")
            fields[name] = field
        except ValueError as error:
            withheld[name] = str(error)
    notes = [
        f"No model is given {name}, as it {reason}."
        for name, reason in withheld.items()
        if plain_name(name) not in secret and not isinstance(graphs[0].get(name), str)
    ]
    return replace(
        dataset,
        graphs=replace(dataset.graphs, fields=fields),
        withheld=withheld,
        notes=(*dataset.notes, *notes),
    )


def _owner(
    name: str,
    field: Field,
    sizes: NDArray[np.int64],
    edge_counts: NDArray[np.int64],
    known: Owner | None,
) -> Owner:
    def matches(counts: NDArray[Any], wanted: NDArray[np.int64]) -> bool:
        return field.dim is not None and np.array_equal(counts.ravel(), wanted)

    if field.steps.any() and matches(field.steps, edge_counts) and not matches(field.steps, sizes):
        raise ValueError("points at edges, which are reordered; compute it in a transform")
    counts = np.diff(field.ptr)
    fits = {"node": matches(counts, sizes), "edge": matches(counts, edge_counts)}
    if known and not fits.get(known, True):
        raise ValueError(f"does not have a row for each {known}")
    # In a ring there are as many edges as nodes, and then PyG too goes by the name.
    if fits["edge"] and ("edge" in name or not fits["node"]):
        return known or "edge"
    return known or ("node" if fits["node"] else "graph")


def _copies_labels(field: Field, dataset: Dataset) -> bool:
    """Whether some column is a label in another code or on another scale."""
    counts = np.diff(field.ptr)
    if not field.values.size or not dataset.labels.size:
        return False
    rows, labels = field.values.real.reshape(len(field.values), -1), dataset.labels[counts > 0]
    if field.owner == "graph" and counts.min() == counts.max():
        columns = rows.reshape(len(counts), -1)
    else:  # A label may be repeated for each node or edge.
        columns, high = (f.reduceat(rows, field.ptr[:-1][counts > 0]) for f in (np.fmin, np.fmax))
        columns = columns[:, ~(columns < high).any(axis=0)]
        if dataset.target_kind != "values":
            # On regular graphs an honest positional encoding is the same throughout a class.
            columns = columns[:, ~(columns % 1 > 0).any(axis=0)]
    for label in labels.reshape(len(labels), -1).T:
        order = np.argsort(label)[: np.sum(~np.isnan(label))]
        changes, is_tied = (
            np.diff(columns[order].astype(float), axis=0),
            np.diff(label[order]) == 0,
        )
        follows = changes.any(axis=0) & ~changes[is_tied].any(axis=0)
        if dataset.target_kind == "values" or not is_tied.any():
            follows &= (changes >= 0).all(axis=0) | (changes <= 0).all(axis=0)
        if follows.any() and len(order) >= min(_LEAST_LABELLED, len(counts)):
            return True
    return False
