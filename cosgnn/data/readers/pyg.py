"""PyTorch Geometric data sets and lists of `Data`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import pointers
from cosgnn.data.options import DataOptions
from cosgnn.data.packing import pack_local_edges
from cosgnn.data.readers.records import find_ids, join_records
from cosgnn.data.readers.table import Table, attribute_table, listing
from cosgnn.errors import InputError


class Joined(NamedTuple):
    """An attribute of all graphs, end to end."""

    values: NDArray[Any]
    counts: NDArray[np.int64]


def read_pyg(name: str, source: Any, options: DataOptions) -> Dataset:
    """`x` and `edge_attr` are labels if they are integers and attributes if they are floats."""
    items = _dictionaries(name, source)
    features = feature_sources(options, {key for item in items for key in item})
    wanted = {"edge_index", *(key for keys in features.values() for key in keys)}
    joined = {key: _join(name, key, items) for key in wanted}
    sizes = np.array([item["num_nodes"] for item in items], np.int64)
    where = f"{name}, graph {{}}".format
    records = attribute_table("The list of graphs", items, where)
    if not options.label_columns and "y" in records.names:
        options = options.labelled_by("y")
    return from_joined(name, joined, sizes, records, features, options)


def feature_sources(options: DataOptions, present: set[str]) -> dict[str, tuple[str, ...]]:
    """Which attributes fill which feature. "node" and "edge" leave the choice to their type."""
    sources: dict[str, tuple[str, ...]] = {}
    for owner, usual in (("node", "x"), ("edge", "edge_attr")):
        named = {p: getattr(options, p) for p in (f"{owner}_labels", f"{owner}_attributes")}
        if any(named.values()):
            sources |= {part: keys for part, keys in named.items() if keys}
        elif usual in present:
            sources[owner] = (usual,)
    if absent := sorted({key for keys in sources.values() for key in keys} - present):
        raise InputError(f"The graphs have no {absent[0]!r}, only {listing(sorted(present))}.")
    return sources


def from_joined(
    name: str,
    joined: Mapping[str, Joined],
    sizes: NDArray[np.int64],
    records: Table,
    sources: Mapping[str, tuple[str, ...]],
    options: DataOptions,
) -> Dataset:
    """Check and pack. `edge_index` is [edges, 2], with nodes counted from 0 in each graph."""
    edges, edge_counts = joined["edge_index"]
    if edges.size and (edges.shape[1:] != (2,) or edges.dtype.kind not in "iu"):
        raise InputError(f"{name}: edge_index must hold whole numbers, in the shape [2, edges].")
    edges = edges.reshape(-1, 2)
    outside = ((edges < 0) | (edges >= np.repeat(sizes, edge_counts)[:, None])).any(axis=1)
    if outside.any():
        graph = _owner(edge_counts, outside)
        raise InputError(
            f"{records.where(graph)}: edge_index names a node outside 0 to {sizes[graph] - 1}. "
            "Correct edge_index or num_nodes."
        )
    features: dict[str, Any] = {}
    for part, keys in sources.items():
        expected = sizes if part.startswith("node") else edge_counts
        if "_" not in part:
            part += "_attributes" if joined[keys[0]].values.dtype.kind == "f" else "_labels"
        blocks = [_feature(key, joined[key], expected, part, records) for key in keys]
        features[part] = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    graphs, cleaning = pack_local_edges(sizes, edge_counts, edges, **features)
    ids, smiles = find_ids(records, options), records.find("smiles")
    return join_records(
        name,
        graphs,
        records,
        options,
        cleaning=cleaning,
        ids=ids.strings() if ids else None,
        smiles=smiles.strings() if smiles else None,
    )


def array_table(place: str, labels: NDArray[Any], name: str) -> Table:
    """Labels [graphs, columns] as a table with one column of vectors."""
    cells = pa.FixedSizeListArray.from_arrays(labels.ravel(), labels.shape[1])
    return Table(place, (name,), len(labels), lambda _: cells, lambda i: f"{place}, graph {i}")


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


def _join(name: str, key: str, items: Sequence[Mapping[str, Any]]) -> Joined:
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
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        raise InputError(
            f"{name}: {key} must be a tensor of the same width in every graph ({error})."
        ) from None
    return Joined(array.T if axis else array, counts)


def _feature(
    key: str, joined: Joined, expected: NDArray[np.int64], part: str, records: Table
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
            place = records.where(_owner(counts, ~fine.all(axis=1)))
            needed = "whole numbers, as labels do" if is_label else "finite numbers"
            raise InputError(f"{place}: {key} must hold {needed}. Correct it.")
    return values


def _owner(counts: NDArray[np.int64], is_wrong: Any) -> int:
    return int(pointers(counts).searchsorted(is_wrong.argmax(), "right")) - 1
