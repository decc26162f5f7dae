"""The statistics as NetworkX defines them, and conversions to and from its graphs."""

import networkx as nx
import numpy as np

from cosgnn.data.packing import pack_graphs


def pack(networks):
    union = nx.disjoint_union_all([nx.Graph(), *networks])
    edges = np.array(union.edges, np.int64).reshape(-1, 2)
    return pack_graphs([len(network) for network in networks], edges)[0]


def unpack(graphs, index):
    first, end = graphs.node_ptr[index : index + 2]
    network = nx.empty_graph(int(end - first))
    pointers = graphs.edge_ptr[first : end + 1]
    near = np.repeat(np.arange(end - first), np.diff(pointers))
    far = graphs.neighbours[pointers[0] : pointers[-1]] - first
    network.add_edges_from(zip(near.tolist(), far.tolist(), strict=True))
    return network


def networkx_statistics(network):
    """Node rows [n, 7] and the graph's row [6]."""
    size, count = dict.fromkeys(network, 0), dict.fromkeys(network, 0)
    for clique in nx.find_cliques(network):
        for node in clique:
            size[node] = max(size[node], len(clique))
            count[node] += 1
    triangles, clustering = nx.triangles(network), nx.clustering(network)
    cores, squares = nx.core_number(network), nx.square_clustering(network)
    columns = (network.degree, triangles, size, count, cores, clustering, squares)
    graph = (
        sum(triangles.values()) / 3,
        max(size.values()),
        nx.has_bridges(network),
        sum(clustering.values()) / len(network),
        nx.global_efficiency(network),
        # nx.local_efficiency, but on copies: its subgraph views are several times slower.
        np.mean([nx.global_efficiency(network.subgraph(network[v]).copy()) for v in network]),
    )
    return np.array([[column[v] for column in columns] for v in network], float), np.array(graph)


def assert_matches_networkx(graphs, structure, indices):
    for index in indices:
        node, graph = networkx_statistics(unpack(graphs, index))
        rows = slice(*graphs.node_ptr[index : index + 2])
        np.testing.assert_allclose(structure.node[rows], node, rtol=0, atol=1e-9)
        np.testing.assert_allclose(structure.graph[index], graph, rtol=0, atol=1e-9)
