"""Lists of NetworkX graphs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import pointers
from cosgnn.data.options import DataOptions
from cosgnn.data.packing import pack_local_edges
from cosgnn.data.tabular.records import find_ids, join_records, read_features
from cosgnn.data.tabular.table import Table, attribute_table


@dataclass
class AttributedGraphs:
    """Graphs whose nodes and edges each have a dictionary, gathered one after another."""

    sizes: list[int] = field(default_factory=list)
    edge_counts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    """Two for each edge, counted from 0 in its graph."""
    directed: list[bool] = field(default_factory=list)
    """One for each edge."""
    node_ids: list[Any] = field(default_factory=list)
    nodes: list[Mapping[Any, Any]] = field(default_factory=list)
    edges: list[Mapping[Any, Any]] = field(default_factory=list)

    def join(
        self,
        name: str,
        records: Table,
        options: DataOptions,
        where: Callable[[int], str],
        notes: Sequence[str] = (),
        **details: Any,
    ) -> Dataset:
        """Join with a table of a row a graph; `where` names a graph in messages."""
        node_ptr, edge_ptr = pointers(self.sizes), pointers(self.edge_counts)

        def node_place(row: int) -> str:
            graph = int(node_ptr.searchsorted(row, "right")) - 1
            return f"{where(graph)}, node {self.node_ids[row]!r}"

        def edge_place(row: int) -> str:
            graph = int(edge_ptr.searchsorted(row, "right")) - 1
            u, v = (self.node_ids[node_ptr[graph] + end] for end in self.ends[2 * row :][:2])
            return f"{where(graph)}, edge {u!r} to {v!r}"

        features, unused = read_features(
            attribute_table(f"The nodes of {name}", self.nodes, node_place),
            attribute_table(f"The edges of {name}", self.edges, edge_place),
            options,
        )
        edges = np.fromiter(self.ends, np.int64, len(self.ends)).reshape(-1, 2)
        directed = np.fromiter(self.directed, bool, len(edges))
        if options.version > 1:
            # An undirected edge that is listed again from its other end is a repeat.
            turned = ~directed & (edges[:, 0] > edges[:, 1])
            edges[turned] = edges[turned, ::-1]
        graphs, cleaning = pack_local_edges(
            self.sizes, self.edge_counts, edges, directed, **features
        )
        return join_records(
            name, graphs, records, options, cleaning=cleaning, notes=[*notes, *unused], **details
        )


def read_networkx(name: str, graphs: Sequence[Any], options: DataOptions) -> Dataset:
    """Labels, groups and splits are attributes of the graphs, as in `graph.graph["label"]`."""
    found = AttributedGraphs()
    for graph in graphs:
        number = {node: position for position, node in enumerate(graph)}
        found.node_ids += number
        found.nodes += map(itemgetter(1), graph.nodes(data=True))
        before = len(found.edges)
        for u, v, attributes in graph.edges(data=True):
            found.ends += number[u], number[v]
            found.edges.append(attributes)
        found.sizes.append(len(number))
        found.edge_counts.append(len(found.edges) - before)
        found.directed += [graph.is_directed()] * found.edge_counts[-1]
    where = f"{name}, graph {{}}".format
    records = attribute_table("The list of graphs", [graph.graph for graph in graphs], where)
    ids = find_ids(records, options, "id", "name")
    return found.join(name, records, options, where, ids=ids.strings() if ids else None)
