"""PyTorch Geometric data sets and lists of `Data`."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import run_of
from cosgnn.data.options import DataOptions
from cosgnn.data.packing import pack_local_edges
from cosgnn.data.readers.tensors.further import with_fields
from cosgnn.data.readers.tensors.layout import (
    apply_layout,
    are_molecule_codes,
    find_layout,
    layout_by_type,
    layout_notes,
    parse_layout,
)
from cosgnn.data.tabular.records import find_ids, join_records
from cosgnn.data.tabular.table import SourceTable, attribute_table
from cosgnn.errors import InputError
from cosgnn.text import listing

_OWNERS = {"x": "node", "edge_attr": "edge"}


class Concatenated(NamedTuple):
    """An attribute of all graphs laid end to end, and each graph's number of rows."""

    values: NDArray[Any]
    counts: NDArray[np.int64]


def read_pyg(name: str, source: Sequence[Any], options: DataOptions) -> Dataset:
    """`x` and `edge_attr` are the features, unless the options name others."""
    items = _dictionaries(name, source)
    records = attribute_table("The list of graphs", items, f"{name}, graph {{}}".format)
    features = feature_sources(options, set(records.names))
    wanted = {"edge_index", *(key for keys in features.values() for key in keys)}
    joined = {key: _join(name, key, items) for key in wanted}
    sizes = np.array([item["num_nodes"] for item in items], np.int64)
    if not options.label_columns and "y" in records.names:
        options = options.labelled_by("y")
    notes: list[str] = []
    if options.version > 1:
        tensors = {key: joined[key].values for key, owner in _OWNERS.items() if owner in features}
        options, on_features = _with_layout(tensors, options)
        records, on_labels = _graph_labels(items, records, sizes, options)
        notes = [*on_features, *on_labels]
    dataset = from_concatenated(name, joined, sizes, records, features, options, notes)
    edges, edge_counts = joined["edge_index"]
    listed = sizes, edge_counts, edges.reshape(-1, 2)
    dataset = with_fields(dataset, source, records.names, listed, options)
    return replace(dataset, notes=(*dataset.notes, *_unused(dataset, joined)))


def _with_layout(
    tensors: Mapping[str, NDArray[Any]], options: DataOptions
) -> tuple[DataOptions, list[str]]:
    """Find a layout for each tensor that has none yet. Return the new options, and notes."""
    spans, notes = parse_layout(options.tensor_layout), []
    of_molecules = "x" in tensors and are_molecule_codes("x", tensors["x"])
    for key, values in tensors.items():
        if values.shape[1] and all(span.key != key for span in spans):
            found = find_layout(key, values, of_molecules)
            spans += found
            notes += layout_notes(_OWNERS[key], found, values)
    return replace(options, tensor_layout=tuple(map(str, spans))), notes


def _has_rows(items: Sequence[Mapping[str, Any]], key: str, counts: NDArray[np.int64]) -> bool:
    """Whether every graph has that many rows of the attribute."""
    return int(counts.max()) > 1 and all(
        not count or getattr(item.get(key), "shape", ())[:1] == (count,)
        for item, count in zip(items, counts.tolist(), strict=True)
    )


def _unused(dataset: Dataset, features: Container[str]) -> Iterator[str]:
    """Write notes on the attributes of nodes and edges that were not made features."""
    for usual, owner in _OWNERS.items():
        fields = dataset.graphs.fields.items()
        if keys := [key for key, field in fields if field.owner == owner and key not in features]:
            yield (
                f"The {owner} attributes {listing(keys)} are not used, unless your own model reads "
                f"them. To make them features, name them with {owner}_labels or "
                f"{owner}_attributes, which replace {usual}."
            )


def _graph_labels(
    items: Sequence[Mapping[str, Any]],
    records: SourceTable,
    sizes: NDArray[np.int64],
    options: DataOptions,
) -> tuple[SourceTable, list[str]]:
    """Refuse labels of nodes, and turn a one-hot label into its class."""
    if options.unlabelled or len(options.label_columns) != 1:
        return records, []
    (key,) = options.label_columns
    if _has_rows(items, key, sizes):
        raise InputError(
            f"{records.where(0)}: {key} has a row for each node, but only whole graphs are "
            f"predicted. Give each graph one label, or several in the shape [1, labels]."
        )
    if options.regression or np.prod(np.shape(items[0].get(key, 0))) < 2:
        return records, []
    values = np.column_stack([column.numbers()[0] for column in records.columns([key])])
    if not (np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all()):
        return records, []
    classes, position = pa.array(values.argmax(axis=1)), records.names.index(key)
    table = replace(records, cells=lambda i: classes if i == position else records.cells(i))
    return table, [f"{key} is one-hot, so a graph's class is the position of its 1."]


def feature_sources(options: DataOptions, present: set[str]) -> dict[str, tuple[str, ...]]:
    """Say which attributes fill which feature, such as "node_labels".

    Under the keys "node" and "edge", the tensor's layout decides which columns are labels and which
    are attributes.
    """
    sources: dict[str, tuple[str, ...]] = {}
    for usual, owner in _OWNERS.items():
        named = {p: getattr(options, p) for p in (f"{owner}_labels", f"{owner}_attributes")}
        if any(named.values()):
            sources |= {part: keys for part, keys in named.items() if keys}
        elif usual in present:
            sources[owner] = (usual,)
    if absent := sorted({key for keys in sources.values() for key in keys} - present):
        raise InputError(f"The graphs have no {absent[0]!r}, only {listing(sorted(present))}.")
    return sources


def from_concatenated(
    name: str,
    joined: Mapping[str, Concatenated],
    sizes: NDArray[np.int64],
    records: SourceTable,
    sources: Mapping[str, tuple[str, ...]],
    options: DataOptions,
    notes: Sequence[str] = (),
) -> Dataset:
    """Check the graphs and pack them.

    `edge_index` has the shape [edges, 2], with nodes counted from 0 in each graph.
    """
    edges, edge_counts = joined["edge_index"]
    if edges.size and (edges.shape[1:] != (2,) or edges.dtype.kind not in "iu"):
        raise InputError(f"{name}: edge_index must hold whole numbers, in the shape [2, edges].")
    edges = edges.reshape(-1, 2)
    outside = ((edges < 0) | (edges >= np.repeat(sizes, edge_counts)[:, None])).any(axis=1)
    if outside.any():
        graph = int(run_of(edge_counts, outside.argmax()))
        raise InputError(
            f"{records.where(graph)}: edge_index names a node outside 0 to {sizes[graph] - 1}. "
            "Correct edge_index or num_nodes."
        )
    features: dict[str, Any] = {}
    for part, keys in sources.items():
        expected = sizes if part.startswith("node") else edge_counts
        blocks = [_feature(key, joined[key], expected, part, records) for key in keys]
        if "_" in part:
            features[part] = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
            continue
        spans = [span for span in parse_layout(options.tensor_layout) if span.key == keys[0]]
        spans = spans or layout_by_type(keys[0], blocks[0])
        found = apply_layout(spans, blocks[0], partial(_graph_place, records, expected))
        features |= {f"{part}_{kind}": columns for kind, columns in found.items()}
    graphs, cleaning = pack_local_edges(sizes, edge_counts, edges, directed=True, **features)
    ids, smiles = find_ids(records, options), records.find("smiles")
    return join_records(
        name,
        graphs,
        records,
        options,
        cleaning=cleaning,
        notes=notes,
        ids=ids.strings() if ids else None,
        smiles=smiles.strings() if smiles else None,
    )


def _dictionaries(name: str, source: Any) -> list[dict[str, Any]]:
    from torch_geometric.data import Data

    items = []
    for position, data in enumerate(source):
        if not isinstance(data, Data) or ("adj_t" in data and "edge_index" not in data):
            raise InputError(
                f"{name}, graph {position} is a {type(data).__name__}. Give homogeneous Data "
                "objects with an edge_index: without ToSparseTensor, and after to_homogeneous()."
            )
        item = data.to_dict()
        if "num_nodes" not in item:
            item["num_nodes"] = len(item["x"]) if "x" in item else data.num_nodes or 0
        items.append(item)
    return items


def _join(name: str, key: str, items: Sequence[Mapping[str, Any]]) -> Concatenated:
    import torch

    counts = np.zeros(len(items), np.int64)
    tensors: list[Any] = []
    axis = int(key == "edge_index")
    try:
        for position, item in enumerate(items):
            if (value := item.get(key)) is not None:
                tensors.append(value := torch.as_tensor(value))
                counts[position] = value.shape[axis] if value.numel() or value.ndim > axis else 0
        filled = [tensor for tensor in tensors if tensor.numel()] or tensors[:1]
        values = torch.cat(filled, axis) if filled else torch.empty(2, 0, dtype=torch.long)
        values = values.detach().cpu().to_dense()
        array = (values.float() if values.is_floating_point() else values).numpy()
        if not axis:  # The rows are stated, since TUDataset may leave an x without columns.
            array = array.reshape(counts.sum(), int(np.prod(array.shape[1:])))
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        raise InputError(
            f"{name}: {key} must be a tensor of the same width in every graph ({error})."
        ) from None
    return Concatenated(array.T if axis else array, counts)


def _feature(
    key: str, joined: Concatenated, expected: NDArray[np.int64], part: str, records: SourceTable
) -> NDArray[Any]:
    values, counts = joined
    if (counts != expected).any():
        graph = int(np.argmax(counts != expected))
        raise InputError(
            f"{records.where(graph)}: {key} has {counts[graph]} rows for {expected[graph]} "
            f"{part[:4]}s. Give it a row for each."
        )
    values = values.reshape(len(values), int(np.prod(values.shape[1:])))
    if values.dtype.kind == "f":
        is_label = part.endswith("labels")
        fine = np.isfinite(values) & (values == values.round() if is_label else True)
        if not fine.all():
            place = _graph_place(records, counts, fine.all(axis=1).argmin())
            needed = "whole numbers, as labels do" if is_label else "finite numbers"
            raise InputError(f"{place}: {key} must hold {needed}. Correct it.")
    return values


def _graph_place(records: SourceTable, counts: NDArray[np.int64], row: Any) -> str:
    """Name the graph that a row of a concatenated attribute belongs to."""
    return records.where(int(run_of(counts, row)))
