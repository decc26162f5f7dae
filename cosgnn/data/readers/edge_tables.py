"""Tables of edges, nodes and labels, joined by ids of any kind."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import File, without_originals
from cosgnn.data.options import DataOptions
from cosgnn.data.packing import pack_graphs
from cosgnn.data.tabular.column import SourceColumn
from cosgnn.data.tabular.ids import Matched, match_ids, refuse_mismatch, whole_numbers
from cosgnn.data.tabular.records import join_records, read_features, record_names
from cosgnn.data.tabular.table import SourceTable
from cosgnn.data.tabular.table_files import TABLE_SUFFIXES, read_table
from cosgnn.errors import InputError

GRAPH_NAMES = ("graph_id", "graph", "gid")

_NODE_NAMES = ("node_id", "node", "id")
_SOURCE_NAMES = ("source", "src", "from", "source_id", "node1", "u")
_TARGET_NAMES = ("target", "dst", "to", "target_id", "node2", "v")
_ROLE = re.compile(
    r"(?:(?P<prefix>.*?)[-_. ])??(?:graph[-_])?"
    r"(?:(?P<edges>edges|edge[-_]?list)|(?P<nodes>nodes)|(?P<labels>graphs|labels))",
    re.IGNORECASE,
)
_RENAME = "Rename the column that holds it."


class TableName(NamedTuple):
    """The parts of a file name such as NAME_edges.csv. They are empty for any other file."""

    prefix: str = ""
    role: str = ""
    """One of edges, nodes and labels."""


def table_name(file: File) -> TableName:
    if file.suffix in TABLE_SUFFIXES and (match := _ROLE.fullmatch(file.path.stem)):
        role = next(role for role in ("edges", "nodes", "labels") if match[role])
        return TableName(match["prefix"] or "", role)
    return TableName()


def only_table(files: Iterable[File], role: str) -> File | None:
    """The table that holds the edges, nodes or labels, if there is one. Two are an error."""
    found = without_originals([file for file in files if table_name(file).role == role])
    if len(found) > 1:
        raise InputError(f"{found[0].place} and {found[1].place} both hold {role}. Keep only one.")
    return found[0] if found else None


def find_table(files: list[File], beside: File, prefix: str, role: str) -> File | None:
    """As `only_table`, among the files with that prefix in the folder of `beside`."""
    named = (file for file in files if table_name(file).prefix.lower() == prefix.lower())
    return only_table((file for file in named if file.path.parent == beside.path.parent), role)


def read_label_table(
    file: File, options: DataOptions, *id_names: str
) -> tuple[SourceTable, SourceColumn]:
    """Read the table that has a row for each graph, and find its column of ids."""
    names = [*filter(None, [options.id_column]), *GRAPH_NAMES, "id", *id_names]
    table = read_table(file, [*names, *record_names(options)])
    column = table.column(*names, remedy="Name the one with graph ids with id_column.")
    _refuse_repeats(_number([[column]], "graph", options).positions[0], column, "graph")
    return table, column


def with_unlisted(table: SourceTable, ids: list[str]) -> SourceTable:
    """Add empty rows for the graphs at the end of `ids` that the table does not mention."""

    def cells(position: int) -> pa.Array:
        return table.cells(position).take(pa.array(np.arange(len(ids)), mask=is_added))

    def where(row: int) -> str:
        return table.where(row) if row < table.length else f"{table.place}, graph {ids[row]}"

    is_added = np.arange(len(ids)) >= table.length
    return replace(table, length=len(ids), cells=cells, where=where)


def read_edge_tables(
    name: str, edge_file: File, files: list[File], options: DataOptions
) -> Dataset:
    """Graphs come in the order of the labels table, and then as they first appear.

    Nodes come in the order of their table. Without one, whole numbers as ids give the order.
    """
    prefix = table_name(edge_file).prefix
    node_file, label_file = (
        find_table(files, edge_file, prefix, role) for role in ("nodes", "labels")
    )
    graph_names = [*filter(None, [options.id_column]), *GRAPH_NAMES]
    edges = read_table(edge_file, [*graph_names, *_SOURCE_NAMES, *_TARGET_NAMES])
    ends = [edges.column(*names, remedy=_RENAME) for names in (_SOURCE_NAMES, _TARGET_NAMES)]
    if node_file:
        nodes = read_table(node_file, [*graph_names, *_NODE_NAMES])
        owners = [nodes.column(*graph_names, remedy=_RENAME), edges.find(*graph_names)]
        members = [nodes.column(*_NODE_NAMES, remedy=_RENAME), *ends]
    else:
        if options.node_labels or options.node_attributes:
            raise InputError(f"Node features need a table nodes.csv beside {edges.place}. Add it.")
        nodes = replace(edges, names=(), length=0)
        owners, members = [edges.column(*graph_names, remedy=_RENAME)], ends
    if label_file:
        records, listed = read_label_table(label_file, options)
        owners.insert(0, listed)
    elif options.unlabelled:
        records = replace(edges, names=(), length=0)
    else:
        raise InputError(f"{edges.place} has no labels.csv beside it. Add one, a row a graph.")

    named = [column for column in owners if column]
    graph_ids, graph_of, graph_notes = _number([[column] for column in named], "graph", options)
    node_ids, node_of, node_notes = _number(
        [members[:1], ends] if node_file else [ends], "node", options
    )
    graph_of = graph_of[bool(label_file) :]
    # A node is known by its graph and its id, so ids may start again in each graph.
    if node_file:
        node_graph = graph_of[0]
        keys = node_of[0] if len(graph_of) == 1 else node_graph * len(node_ids) + node_of[0]
        scope = 0 if len(graph_of) == 1 else graph_of[1] * len(node_ids)
        _refuse_repeats(keys, members[0], "node")
        found = [_look_up(scope + node_of[i], keys, members[i], nodes) for i in (1, 2)]
        pairs = np.column_stack(found)
        if (crosses := node_graph[found[0]] != node_graph[found[1]]).any():
            raise ends[1].error(int(crosses.argmax()), "is in another graph than the source.")
        order = np.argsort(node_graph, kind="stable")
    else:
        keys = np.column_stack(node_of) + graph_of[0][:, None] * len(node_ids)
        encoded = pa.array(keys.ravel()).dictionary_encode()
        node_graph, node = np.divmod(encoded.dictionary.to_numpy(), max(len(node_ids), 1))
        pairs = encoded.indices.to_numpy().reshape(-1, 2)
        numbers = whole_numbers(node_ids) if options.version > 1 else None
        order = np.lexsort([node_graph] if numbers is None else [numbers[node], node_graph])

    features, notes = read_features(nodes, edges, options, [c.name for c in (*named, *members)])
    notes = [*graph_notes, *node_notes, *notes]
    node_rows = np.argsort(order, kind="stable")
    features |= {part: features[part][order] for part in features if part.startswith("node")}
    sizes = np.bincount(node_graph, minlength=len(graph_ids))
    places = (records.place, nodes.place)
    refuse_mismatch(graph_ids, records.length, sizes > 0, places, options)
    graphs, cleaning = pack_graphs(sizes, node_rows[pairs], **features)
    ids = graph_ids.to_numpy(zero_copy_only=False)
    records = with_unlisted(records, ids.tolist())
    dataset = join_records(name, graphs, records, options, cleaning=cleaning, ids=ids, notes=notes)
    if node_file:
        kept = np.isin(node_graph, dataset.source_rows)
        dataset = replace(dataset, node_rows=(np.cumsum(kept[order]) - 1)[node_rows[kept]])
    return dataset


def _number(tables: list[list[SourceColumn]], what: str, options: DataOptions) -> Matched:
    """Match the ids of several tables, and give each column as positions among those ids."""
    encoded = [[column.ids() for column in columns] for columns in tables]
    spellings = [pa.concat_arrays([ids.dictionary for ids in columns]) for columns in encoded]
    matched = match_ids(spellings, what, options)
    positions = []
    for columns, found in zip(encoded, matched.positions, strict=True):
        for ids in columns:
            positions.append(found[ids.indices.to_numpy()])
            found = found[len(ids.dictionary) :]
    return matched._replace(positions=positions)


def _refuse_repeats(keys: NDArray[np.int64], column: SourceColumn, what: str) -> None:
    order = np.argsort(keys, kind="stable")
    if len(repeats := np.flatnonzero(keys[order[1:]] == keys[order[:-1]])):
        first, again = map(int, order[repeats[0] : repeats[0] + 2])
        raise column.error(
            again,
            f"{what} {column.text()[again].as_py()!r} is also on "
            f"{column.where(first).rpartition(', ')[2]}. List each {what} once.",
        )


def _look_up(
    wanted: NDArray[np.int64], keys: NDArray[np.int64], column: SourceColumn, nodes: SourceTable
) -> NDArray[np.int32]:
    """Find the row in the table of nodes for one end of every edge."""
    found = pc.index_in(pa.array(wanted), pa.array(keys)).fill_null(-1).to_numpy()
    if (found < 0).any():
        row = int(found.argmin())
        raise column.error(
            row,
            f"{nodes.place} has no node {column.text()[row].as_py()!r} for this edge's graph. "
            "Add the node, or correct its id.",
        )
    return found
