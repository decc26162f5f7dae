"""Lists of NetworkX graphs."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, count
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import run_of
from cosgnn.data.options import DataOptions
from cosgnn.data.packing import pack_local_edges
from cosgnn.data.tabular.records import find_ids, join_records, read_features
from cosgnn.data.tabular.table import SourceTable, attribute_table


class AttributedGraph(NamedTuple):
    """A graph whose nodes and edges each have a dictionary of attributes."""

    id: str
    place: str
    """How messages name the graph."""
    attributes: Mapping[Any, Any] = {}
    node_ids: Collection[Any] = ()
    nodes: Sequence[Mapping[Any, Any]] = ()
    ends: Sequence[int] = ()
    """Two for each edge: the positions of its nodes, counted from 0."""
    edges: Sequence[Mapping[Any, Any]] = ()
    directed: Sequence[bool] = ()
    """One for each edge."""
    problem: str = ""
    """Why the graph could not be read, if it could not."""


def read_networkx(name: str, networks: Sequence[Any], options: DataOptions) -> Dataset:
    """Labels, groups and splits are attributes of the graphs, as in `graph.graph["label"]`."""
    graphs = []
    for row, network in enumerate(networks):
        position = dict(zip(network, count()))
        nodes = list(map(itemgetter(1), network.nodes(data=True)))
        ends: list[int] = []
        edges = []
        for u, v, attributes in network.edges(data=True):
            ends += position[u], position[v]
            edges.append(attributes)
        place, directed = f"{name}, graph {row}", [network.is_directed()] * len(edges)
        graphs.append(
            AttributedGraph("", place, network.graph, position, nodes, ends, edges, directed)
        )
    records = graph_table("The list of graphs", graphs)
    ids = find_ids(records, options, "id", "name")
    return join_graphs(name, graphs, records, options, ids.strings() if ids else None)


def graph_table(place: str, graphs: Sequence[AttributedGraph]) -> SourceTable:
    """The graphs' own attributes, as a table with a row for each graph."""
    return attribute_table(place, [g.attributes for g in graphs], lambda row: graphs[row].place)


def join_graphs(
    name: str,
    graphs: Sequence[AttributedGraph],
    records: SourceTable,
    options: DataOptions,
    ids: NDArray[np.object_] | None,
    notes: Sequence[str] = (),
) -> Dataset:
    """Pack the graphs, and join them with a table that has a row for each."""
    sizes, edge_counts = [len(g.nodes) for g in graphs], [len(g.edges) for g in graphs]

    def node_place(row: int) -> str:
        graph = graphs[at := run_of(sizes, row)]
        return f"{graph.place}, node {list(graph.node_ids)[row - sum(sizes[:at])]!r}"

    def edge_place(row: int) -> str:
        graph = graphs[at := run_of(edge_counts, row)]
        start, node_ids = 2 * (row - sum(edge_counts[:at])), list(graph.node_ids)
        u, v = (node_ids[end] for end in graph.ends[start : start + 2])
        return f"{graph.place}, edge {u!r} to {v!r}"

    nodes = list(chain.from_iterable(g.nodes for g in graphs))
    edges = list(chain.from_iterable(g.edges for g in graphs))
    features, unused = read_features(
        attribute_table(f"The nodes of {name}", nodes, node_place),
        attribute_table(f"The edges of {name}", edges, edge_place),
        options,
    )
    listed = chain.from_iterable(g.ends for g in graphs)
    ends = np.fromiter(listed, np.int64, 2 * len(edges)).reshape(-1, 2)
    directed = np.fromiter(chain.from_iterable(g.directed for g in graphs), bool, len(edges))
    if options.version > 1:
        # An undirected edge that is listed again from its other end is a repeat.
        turned = np.flatnonzero(~directed & (ends[:, 0] > ends[:, 1]))
        ends[turned] = ends[turned, ::-1]
    packed, cleaning = pack_local_edges(sizes, edge_counts, ends, directed, **features)
    rejected = {row: graph.problem for row, graph in enumerate(graphs) if graph.problem}
    notes = [*notes, *unused]
    return join_records(
        name, packed, records, options, cleaning=cleaning, rejected=rejected, ids=ids, notes=notes
    )
