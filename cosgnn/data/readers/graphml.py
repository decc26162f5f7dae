"""Folders of GraphML files."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import File, read_many
from cosgnn.data.options import DataOptions
from cosgnn.data.readers.edge_tables import read_label_table, with_unlisted
from cosgnn.data.readers.networkx import AttributedGraph, graph_table, join_graphs
from cosgnn.data.tabular.ids import match_ids, refuse_mismatch
from cosgnn.data.tabular.label_words import is_gap
from cosgnn.data.tabular.records import find_ids
from cosgnn.data.tabular.table import SourceTable
from cosgnn.text import natural_key

Attributes = dict[str, Any]

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_TYPES: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: _BOOLEANS[text.strip().lower()],
    **dict.fromkeys(("int", "integer", "long"), int),
    **dict.fromkeys(("float", "double"), float),
}


@dataclass
class _Types:
    """Converts values to their `attr.type`. One that does not fit stays text, with a note."""

    converters: dict[str, Callable[[str], Any]]
    notes: dict[str, str] = field(default_factory=dict)
    seen: dict[tuple[str, str], dict[str | None, Any]] = field(default_factory=dict)

    def value(self, text: str | None, name: str, kind: str, file: File) -> Any:
        try:
            return text and self.converters.get(kind, str)(text)
        except (KeyError, ValueError):
            if text and not is_gap(text.strip()):
                note = f"{file.place}: {name} is declared as {kind}, but holds {text[:40]!r}."
                self.notes.setdefault(name, note)
            return text


def read_graphml(
    name: str, files: list[File], label_file: File | None, options: DataOptions
) -> Dataset:
    """Graphs come in the order of the labels table or else of the files, 2 before 10.

    Without a table, labels are attributes of the graphs or else the names of the files' folders.
    """
    files = sorted(files, key=lambda file: natural_key(file.member))
    types = _Types(_TYPES if options.version > 1 else {})
    has_folders = len({file.member.rpartition("/")[0] for file in files}) > 1
    graphs = []
    for file, content in zip(files, read_many(files), strict=True):
        for graph in _read_file(file, content, types):
            if has_folders:
                folder = graph.attributes.get("folder", file.path.parent.name)
                graph = graph._replace(attributes={**graph.attributes, "folder": folder})
            graphs.append(graph)
    if label_file:
        graphs, records, notes = _in_table_order(graphs, label_file, files[0], options)
        column = None
    else:
        records, notes = graph_table(str(files[0].container), graphs), []
        column = find_ids(records, options)
        if records.names == ["folder"]:
            options = options.labelled_by("folder")
    ids = column.strings() if column else np.array([graph.id for graph in graphs], object)
    return join_graphs(name, graphs, records, options, ids, [*notes, *types.notes.values()])


def _in_table_order(
    graphs: list[AttributedGraph], label_file: File, first: File, options: DataOptions
) -> tuple[list[AttributedGraph], SourceTable, list[str]]:
    """Order the graphs as the table of labels does, with those that it lacks at the end.

    The table and the notes on matching its ids are returned too.
    """
    records, listed = read_label_table(label_file, options, "file", "filename", "name")
    by_id: dict[str, AttributedGraph] = {}
    for graph in graphs:
        if (other := by_id.setdefault(graph.id, graph)) is not graph:
            raise listed.error(0, f"{other.place} and {graph.place} share an id. Rename one.")
    stems = [re.sub(r"(?i)^.*[/\\]|\.graphml(\.gz)?$", "", id) for id in listed.ids().to_pylist()]
    spellings = [pa.array(own, pa.string()) for own in (stems, list(by_id))]
    ids, (rows, positions), notes = match_ids(spellings, "graph", options)
    has_graph = np.isin(np.arange(len(ids)), positions)
    places = (records.place, str(first.container))
    refuse_mismatch(ids, len(set(stems)), has_graph, places, options)
    unclaimed = dict(zip(positions.tolist(), graphs, strict=True))
    graphs = [
        unclaimed.pop(position, AttributedGraph(stem, "", problem="no GraphML file"))
        for position, stem in zip(rows.tolist(), stems, strict=True)
    ]
    graphs += unclaimed.values()
    return graphs, with_unlisted(records, [graph.id for graph in graphs]), notes


def _read_file(file: File, content: bytes, types: _Types) -> Iterator[AttributedGraph]:
    """Parse one file. Reading it through NetworkX would take twice as long."""
    stem = file.path.stem
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        yield AttributedGraph(stem, file.place, problem=f"not valid XML ({error})")
        return
    space = root.tag[: root.tag.find("}") + 1]
    # Each key has a name, a type, and the values of the texts met so far, since most repeat.
    keys: dict[str | None, tuple[str, str, dict[str | None, Any]]] = {}
    defaults: dict[str, Attributes] = {"graph": {}, "node": {}, "edge": {}}
    for key in root.findall(f"{space}key"):
        name = key.get("attr.name") or key.get("id", "")
        kind = key.get("attr.type", "").lower()
        keys[key.get("id")] = name, kind, types.seen.setdefault((name, kind), {})
        if (default := key.findtext(f"{space}default")) is not None:
            for owner, values in defaults.items():
                if key.get("for", "all") in (owner, "all"):
                    values[name] = types.value(default, name, kind, file)

    data_tag = f"{space}data"

    def attributes(owner: str, element: ElementTree.Element) -> Attributes:
        values = defaults[owner].copy()
        for data in element.findall(data_tag):
            if key := keys.get(data.get("key")):
                name, kind, seen = key
                if (text := data.text) not in seen:
                    seen[text] = types.value(text, name, kind, file)
                values[name] = seen[text]
        return values

    elements = root.findall(f"{space}graph")
    if not elements:
        yield AttributedGraph(stem, file.place, problem="no graph in the file")
    for position, element in enumerate(elements, 1):
        id, place = stem, file.place
        if len(elements) > 1:
            id, place = element.get("id") or f"{stem}-{position}", f"{place}, graph {position}"
        nodes, edges = element.findall(f"{space}node"), element.findall(f"{space}edge")
        number = {node.get("id", ""): i for i, node in enumerate(nodes)}
        ends = [number.get(edge.get(end, ""), -1) for edge in edges for end in ("source", "target")]
        if len(number) < len(nodes):
            yield AttributedGraph(id, place, problem="two nodes have one id")
        elif len(list(element.iter(element.tag))) > 1 or element.findall(f"{space}hyperedge"):
            yield AttributedGraph(id, place, problem="nested graphs and hyperedges are not read")
        elif -1 in ends:
            yield AttributedGraph(
                id, place, problem=f"edge {ends.index(-1) // 2 + 1} has an unknown node"
            )
        else:
            directed = element.get("edgedefault") == "directed"
            yield AttributedGraph(
                id,
                place,
                attributes("graph", element),
                number,
                [attributes("node", node) for node in nodes],
                ends,
                [attributes("edge", edge) for edge in edges],
                [_BOOLEANS.get(edge.get("directed", ""), directed) for edge in edges],
            )
