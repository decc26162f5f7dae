"""Ids that tables spell differently, the types of GraphML, and the direction of edges."""

import networkx as nx
import pytest
import torch
from torch_geometric.data import Data

from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.errors import InputError
from tests.data.graph_views import edge_sets, label_names, networkx_sets
from tests.data.tu_samples import write_folder


@pytest.fixture(params=["tables", "graphml"])
def paths(request, tmp_path):
    """Loads paths of 2, 3, ... nodes with those ids, and labels c0, c1, ... with these."""

    def load(graph_ids, label_ids, **options):
        labels = "".join(f"{id},c{i}\n" for i, id in enumerate(label_ids))
        (tmp_path / "labels.csv").write_text(f"graph_id,label\n{labels}")
        graphs = {id: nx.path_graph(size) for size, id in enumerate(graph_ids, 2)}
        if request.param == "tables":
            edges = "".join(f"{id},{u},{v}\n" for id in graphs for u, v in graphs[id].edges)
            (tmp_path / "edges.csv").write_text(f"graph_id,source,target\n{edges}")
        else:
            for id, graph in graphs.items():
                nx.write_graphml(graph, tmp_path / f"{id}.graphml")
        dataset = load_dataset(tmp_path, options=DataOptions(**options))
        sizes = [size for size, _ in edge_sets(dataset)]
        return dict(zip(label_names(dataset), sizes, strict=True)), dataset

    return load


def test_ids_match_whatever_their_zeros_and_case(paths):
    ids = ["0", "10", "g7", "Ab"], ["aB", "00", "G007", "010"]
    sizes, dataset = paths(*ids)
    assert (sizes, dataset.skipped) == ({"c0": 5, "c1": 2, "c2": 4, "c3": 3}, ())
    assert "leading zeros" in dataset.notes[0]


def test_first_version_matches_ids_exactly(paths):
    assert paths(["0", "1", "2"], ["00", "01", "2"], version=1)[0] == {"c2": 4}


def test_ids_that_one_table_tells_apart_stay_apart(paths):
    sizes, dataset = paths(["1", "01", "2"], ["01", "001", "02"])
    assert sizes == {"c0": 3, "c2": 4}
    assert [row.id for row in dataset.skipped] == ["001", "1"]


def test_ids_that_do_not_match_are_refused(paths):
    with pytest.raises(InputError, match=r"do not match: 2 in .*'g1'.* 2 others, such as '1'"):
        paths(["1", "2", "3"], ["g1", "g2", "3"])


def test_ids_that_are_off_by_one_are_refused(paths):
    with pytest.raises(InputError, match=r"counts the graphs from 1, but .* from 0"):
        paths(range(4), range(1, 5))


def test_node_ids_match_whatever_their_zeros_and_case(tmp_path):
    (tmp_path / "nodes.csv").write_text("graph,node\n1,01\n1,02\n1,A\n")
    (tmp_path / "edges.csv").write_text("graph,u,v\n01,a,1\n")
    dataset = load_dataset(tmp_path, options=DataOptions(unlabelled=True))
    assert edge_sets(dataset) == [(3, {(0, 2)})]


def test_ids_with_an_exponent_are_whole_numbers(tmp_path):
    (tmp_path / "edges.csv").write_text("graph,u,v\n1,1e+05,100001\n1.00e+00,100000,2.000e+00\n")
    dataset = load_dataset(tmp_path, options=DataOptions(unlabelled=True))
    assert edge_sets(dataset) == [(3, {(0, 1), (1, 2)})]


def test_edges_alone_give_the_graphs_of_the_tu_files(tmp_path):
    edges = [(10, 9), (11, 9), (3, 1), (8, 2), (2, 3), (4, 5), (7, 6), (6, 5)]
    tu = write_folder(
        tmp_path / "tu",
        A="".join(f"{u}, {v}\n" for u, v in edges),
        graph_indicator="1\n" * 8 + "2\n" * 3,
        graph_labels="0\n1\n",
        **dict.fromkeys(("node_labels", "node_attributes", "edge_labels", "edge_attributes")),
    )
    rows = "".join(f"{1 + (u > 8)},{u},{v}\n" for u, v in edges)
    (tmp_path / "edges.csv").write_text(f"graph,u,v\n{rows}")
    (tmp_path / "labels.csv").write_text("graph,label\n1,0\n2,1\n")
    assert load_dataset(tmp_path / "edges.csv").fingerprint == load_dataset(tu).fingerprint
    earlier = load_dataset(tmp_path / "edges.csv", options=DataOptions(version=1))
    assert edge_sets(earlier)[1] == networkx_sets([nx.Graph(edges[:2])])[0]


def _graphml(body, keys="", default="undirected"):
    return (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}'
        f'<graph edgedefault="{default}">{body}</graph></graphml>'
    )


def test_graphml_types_equal_networkx(tmp_path):
    keys = (
        '<key id="y" for="graph" attr.name="label" attr.type="boolean"/>'
        '<key id="r" for="node" attr.name="ring" attr.type="boolean"><default>0</default></key>'
        '<key id="n" for="node" attr.name="charge" attr.type="long"/>'
        '<key id="w" for="edge" attr.name="order" attr.type="double"/>'
    )
    graphs = []
    for i, truth in enumerate(["true", "1", "False", "0"]):
        body = (
            f'<data key="y">{truth}</data>'
            f'<node id="a"><data key="r">{truth}</data><data key="n">+0{i}</data></node>'
            '<node id="b"><data key="n"> 2 </data></node>'
            f'<edge source="a" target="b"><data key="w">{i}.50</data></edge>'
        )
        (tmp_path / f"{i}.graphml").write_text(_graphml(body, keys))
        graphs.append(graph := nx.read_graphml(tmp_path / f"{i}.graphml"))
        graph.nodes["b"].update(graph.graph["node_default"])
    options = DataOptions(
        node_labels=("ring", "charge"), node_attributes="ring", edge_labels="order"
    )
    dataset = load_dataset(tmp_path, options=options)
    assert dataset.fingerprint == load_dataset(graphs, options=options).fingerprint
    assert label_names(dataset) == ["True", "True", "False", "False"]
    assert len(load_dataset(tmp_path, options=DataOptions(version=1)).classes) == 4
    (tmp_path / "4.graphml").write_text(_graphml('<data key="y">maybe</data><node id="a"/>', keys))
    assert "label is declared as boolean, but holds 'maybe'" in load_dataset(tmp_path).notes[0]


def test_graphml_faults_are_named(tmp_path):
    keys = '<key id="w" for="edge" attr.name="weight"/>'
    nodes = '<node id="a"/><node id="b"/><node id="c"/>'
    edge = '<edge source="{}" target="{}"><data key="w">{}</data></edge>'.format
    bodies = [
        nodes + edge("a", "b", 1),
        nodes + '<node id="a"/>',
        nodes + "<hyperedge/>",
        nodes + edge("a", "z", 1),
        nodes + edge("a", "b", 1) + edge("c", "b", "heavy"),
    ]
    for i, body in enumerate(bodies):
        (tmp_path / f"{i}.graphml").write_text(_graphml(body, keys))
    dataset = load_dataset(tmp_path, options=DataOptions(unlabelled=True))
    assert [(row.id, row.reason) for row in dataset.skipped] == [
        ("1", "two nodes have one id"),
        ("2", "nested graphs and hyperedges are not read"),
        ("3", "edge 1 has an unknown node"),
    ]
    with pytest.raises(InputError, match=r"4\.graphml, edge 'c' to 'b', weight: 'heavy'"):
        load_dataset(tmp_path, options=DataOptions(unlabelled=True, edge_attributes="weight"))


def test_only_directed_edges_count_as_one_way(tmp_path):
    def one_way(source):
        return load_dataset(source, options=DataOptions(unlabelled=True)).cleaning.one_way_edges

    path, both = [(0, 1), (1, 2)], [(0, 1), (1, 0), (1, 2)]
    assert [one_way([kind(path)]) for kind in (nx.Graph, nx.MultiGraph, nx.DiGraph)] == [0, 0, 2]
    assert one_way([nx.Graph(path), nx.DiGraph(both)]) == 1
    assert one_way([Data(edge_index=torch.tensor(path).T, num_nodes=3)]) == 2
    nodes = "".join(f'<node id="{node}"/>' for node in range(3))
    edges = "".join(f'<edge source="{u}" target="{v}"/>' for u, v in both)
    for default, own, count in (
        ("directed", "", 1),
        ("undirected", "", 0),
        ("undirected", "true", 1),
    ):
        body = nodes + edges.replace('target="2"', f'target="2" directed="{own}"')
        (tmp_path / "g.graphml").write_text(_graphml(body, default=default))
        assert one_way(tmp_path / "g.graphml") == count
