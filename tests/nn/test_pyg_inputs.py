"""Further fields and transforms reach a plain module as `Batch.from_data_list` would give them."""

import random
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
import torch_geometric.transforms as T
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCNConv, global_add_pool
from torch_geometric.utils import from_networkx, sort_edge_index

from bench.measures.pairs import renumbered
from cosgnn.data.damage import remove_edges
from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.data.prepared import Prepared
from cosgnn.errors import InputError
from cosgnn.nn.pyg import transforming
from cosgnn.nn.pyg.adapter import as_network
from cosgnn.nn.pyg.transforming import apply_transform
from cosgnn.training.device.store import DeviceStore
from cosgnn.training.model.building import build_model, find_network
from cosgnn.training.scorers import ClassScorer

CHOSEN = np.array([7, 0, 3, 3, 11])


class Paired(Data):
    def __inc__(self, key, value, *args):
        return torch.tensor([[2], [5]]) if key == "pairs" else super().__inc__(key, value)

    def __cat_dim__(self, key, value, *args):
        return {"pairs": 1, "image": None}.get(key, super().__cat_dim__(key, value))


def make_graphs(count=12):
    """Graph 0 is a path of two nodes, and graph 3 has a node without edges."""
    torch.manual_seed(0)
    graphs = []
    for i in range(count):
        shape = (
            nx.connected_watts_strogatz_graph(5 + i % 4, 4, 0.5, seed=i) if i else nx.path_graph(2)
        )
        shape.add_nodes_from([99] * (i == 3))
        edges = sort_edge_index(from_networkx(shape).edge_index)
        n, e = len(shape), edges.shape[1]
        graphs.append(
            Paired(
                x=torch.eye(3)[torch.arange(i, i + n) % 3],
                edge_index=edges,
                edge_attr=torch.eye(2)[edges.sum(0) % 2],
                y=torch.tensor([i % 2]),
                pos=torch.rand(n, 3, dtype=torch.float64),
                z=torch.randint(9, (n,), dtype=torch.int32),
                frames=torch.rand(n, 2, 3),
                mask=torch.rand(n) > 0.5,
                edge_weight=torch.rand(e),
                length=torch.rand(e, 1),
                u=torch.rand(1, 4),
                heat=random.Random(i).random(),
                face=torch.randint(n, (3, 1 + i % 3)),
                pairs=torch.randint(2, (2, 1 + i % 2)),
                image=torch.rand(2, 2),
            )
        )
    return graphs


class Net(nn.Module):
    def __init__(self, in_channels, out_channels, edge_dim, deg):
        super().__init__()
        self.sizes = in_channels, edge_dim, deg
        self.conv = GCNConv(-1, out_channels)

    def forward(self, data):
        self.seen = data
        return global_add_pool(self.conv(data.x, data.edge_index, data.edge_weight), data.batch)


def run(graphs, base=Net, **members):
    """Return the module, after a pass over the chosen graphs, and its outputs."""
    globals()["Own"] = type("Own", (base,), members)
    prepared = find_network(f"{__name__}:Own").preparation({})(Prepared(graphs))
    store = DeviceStore(prepared, torch.device("cpu"), merge=False)
    training = store.exact_batch(np.arange(graphs.num_graphs))
    model = build_model(f"{__name__}:Own", {}, training, ClassScorer(2), standardise=True)
    return model.network.module, model(store.exact_batch(CHOSEN))


def assert_as_in_pyg(module, outputs, graphs):
    wanted, seen = (
        Batch.from_data_list([graphs[i] for i in CHOSEN], exclude_keys=["y"]),
        module.seen,
    )
    assert_close(seen.to_dict(), wanted.to_dict(), rtol=0, atol=0)
    assert_close(outputs, module(wanted))
    in_channels, edge_dim, deg = module.sizes
    assert (in_channels, edge_dim) == (wanted.x.shape[1], wanted.edge_attr.shape[1])
    whole = Batch.from_data_list(graphs)
    assert deg.tolist() == whole.edge_index[1].bincount(minlength=len(whole.x)).bincount().tolist()
    if "pairs" not in seen:  # Taking a batch apart follows the rules of `Data` itself.
        assert_close(seen[2].to_dict(), wanted[2].to_dict())


def shuffled(data):
    order = torch.randperm(data.num_edges)
    moved = {name: data[name][order] for name in ("edge_attr", "edge_weight", "length")}
    return data.clone().update(moved | {"edge_index": data.edge_index[:, order]})


def test_fields_are_batched_as_in_pyg():
    graphs = make_graphs()
    assert_as_in_pyg(*run(load_dataset([shuffled(data) for data in graphs]).graphs), graphs)


def doubled(data):
    data.x *= 2
    data.kind = data.x.argmax(dim=1)
    return data


@pytest.mark.parametrize(
    "transform",
    [
        T.AddRandomWalkPE(3),
        T.AddRandomWalkPE(3, attr_name=None),
        T.Compose([T.OneHotDegree(8), T.Constant(), T.VirtualNode()]),
        T.OneHotDegree(8, cat=False),
        T.AddSelfLoops(),
        T.ToUndirected(),
        T.LargestConnectedComponents(),
        T.Compose([lambda data: data.update({"pos": data.pos.float()}), T.Distance()]),
        doubled,
    ],
    ids=lambda transform: getattr(transform, "__name__", type(transform).__name__),
)
def test_a_transform_gives_what_it_does_in_pyg(transform):
    # PyG's own transforms would take the others for attributes of nodes in some graphs.
    graphs = [
        Data(**{k: v for k, v in d if k not in ("pairs", "image", "face")}) for d in make_graphs()
    ]
    for data in graphs:
        data.heat, data.length = torch.tensor([data.heat]), None
    module, outputs = run(load_dataset(graphs).graphs, transform=transform)
    assert_as_in_pyg(module, outputs, [transform(data.clone()) for data in graphs])


def test_a_transform_keeps_the_rules_of_batching_and_sees_no_label():
    graphs, names = make_graphs(), set()
    module, outputs = run(
        load_dataset(graphs).graphs, transform=lambda data: names.update(data.keys()) or data
    )
    assert_as_in_pyg(module, outputs, graphs)
    assert names == {*graphs[0].keys()} - {"y"}


def test_features_that_a_transform_extends_are_still_standardised():
    graphs = load_dataset(make_graphs(), options=DataOptions(node_attributes="pos")).graphs
    plain, longer = (run(graphs, transform=t)[0].seen.x for t in (None, T.Constant(7.0)))
    assert plain.min() < 0
    assert_close(longer, nn.functional.pad(plain, (0, 1), value=7.0))


def test_a_field_made_of_x_has_the_columns_of_x():
    graphs = load_dataset(make_graphs(), options=DataOptions(node_attributes="pos")).graphs
    seen = run(graphs, transform=lambda data: data.update({"twice": 2 * data.x}))[0].seen
    assert_close(seen.twice, 2 * seen.x)


def test_fields_are_named_arguments_too():
    class Named(Net):
        def forward(self, x, edge_index, batch, pos, pe=None, edge_weight=None, other=3):
            self.seen = pos, pe, edge_weight, other
            return global_add_pool(self.conv(x, edge_index, edge_weight), batch)

    graphs, transform = make_graphs(), T.AddRandomWalkPE(2, "pe")
    module, outputs = run(load_dataset(graphs).graphs, Named, transform=transform)
    data = Batch.from_data_list([transform(graphs[i]) for i in CHOSEN])
    assert_close(module.seen, (data.pos, data.pe, data.edge_weight, 3))
    inputs = data.x, data.edge_index, data.batch, data.pos
    assert_close(outputs, module(*inputs, edge_weight=data.edge_weight))
    with pytest.raises(InputError, match="takes 'pos', which neither the graphs nor a transform"):
        run(load_dataset("demo-cycles").graphs, Named)
    with pytest.raises(InputError, match="adds random_walk_pe, and forward takes none"):
        run(load_dataset("demo-cycles").graphs, Named, transform=T.AddRandomWalkPE(2))


def test_fields_follow_their_edges_and_nodes():
    def ring(size):
        edges = torch.stack([torch.arange(size), torch.arange(1, size + 1) % size]).flip(1)
        marks = {"edge_mark": edges.sum(0), "mark": torch.arange(size), "face": edges[:1, :2]}
        return Data(x=torch.ones(size, 1), edge_index=edges, y=size % 2, **marks)

    dataset = load_dataset([ring(size) for size in range(4, 12)]).select([5, 1, 2])
    damaged = remove_edges(dataset, 0.4, seed=0).graphs
    assert len(damaged.neighbours) < len(dataset.graphs.neighbours)
    for graphs in (dataset.graphs, damaged, renumbered(damaged, seed=0)):
        near, mark = (
            np.repeat(range(graphs.num_nodes), np.diff(graphs.edge_ptr)),
            graphs.fields["mark"],
        )
        ends = mark.values[near] + mark.values[graphs.neighbours]
        assert graphs.fields["edge_mark"].values.tolist() == ends.tolist()
        assert mark.of_graph(1)[graphs.fields["face"].of_graph(1)].tolist() == [[4, 3]]


def test_a_field_is_told_from_all_graphs_or_from_the_export():
    # The first graph has as many edges as nodes.
    edges = torch.tensor([[2, 1, 0], [1, 0, 2]])
    weights = {"w": torch.tensor([12, 1, 2]), "spin": torch.full((3,), 1j)}
    graphs = [Data(x=torch.ones(size, 1), edge_index=edges, y=size, **weights) for size in (3, 4)]
    graphs[1].spin = torch.full((4,), 1j)
    alone = DataOptions(field_owners=(("w", "edge"),), unlabelled=True)
    for dataset in (load_dataset(graphs), load_dataset(graphs[:1], options=alone)):
        assert dataset.graphs.fields["w"].of_graph(0).tolist() == [1, 2, 1, 12, 2, 12]


@pytest.mark.parametrize("regression", [False, True])
def test_labels_and_their_copies_are_withheld(regression):
    graphs = make_graphs()
    for i, data in enumerate(graphs):
        data.y = y = torch.rand(1) if regression else torch.tensor([i % 3])
        data.target, data.scaled, data.smiles = y.item(), 1 - y / 7, "C"
        data.each = torch.cat([torch.rand(data.num_nodes, 1), y.expand(data.num_nodes, 1)], dim=1)
        data.coded = y.log() if regression else torch.eye(3)[y[0]]
        data.hint, data.idx = y + torch.randn(1), i
    dataset = load_dataset(graphs, options=DataOptions(regression=regression))
    assert dataset.withheld.keys() == {"y", "target", "scaled", "each", "coded", "smiles"}
    assert {"hint", "idx", "u"} <= dataset.graphs.fields.keys() - dataset.withheld.keys()
    assert "No model is given coded, as it copies the label." in dataset.notes
    other = load_dataset(graphs, options=DataOptions(label_columns="heat", regression=True))
    assert not other.graphs.fields.keys() & {"y", "heat"}


def noise(data):
    draws = [torch.rand(1).item(), np.random.rand(), random.random()]  # noqa: NPY002
    return data.update({"noise": torch.tensor([[*draws, np.random.default_rng().random()]])})


def test_a_random_transform_depends_on_its_own_graph_alone(monkeypatch):
    # From 100 nodes on, PyG finds eigenvectors from a random start, and a ring's are not unique.
    rings = [from_networkx(nx.cycle_graph(n)).update({"y": n % 2}) for n in range(80, 104)]
    graphs, encoding = (
        load_dataset(rings).graphs,
        T.AddLaplacianEigenvectorPE(2, is_undirected=True),
    )
    transform, state = T.Compose([encoding, lambda data: noise(data)]), torch.get_rng_state()
    whole = apply_transform(transform, graphs, False).fields
    assert torch.equal(state, torch.get_rng_state())
    assert len(np.unique(whole["noise"].values, axis=0)) == len(rings)
    some = apply_transform(transform, graphs.select([23, 2]), False).fields

    pools, in_processes = [], transforming.map_in_processes
    monkeypatch.setattr(transforming, "MOST_GRAPHS", 4)
    monkeypatch.setattr(transforming, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(transforming, "PROCESS_BYTES", 1)
    monkeypatch.setattr(transforming, "usable_cores", lambda: 2)
    monkeypatch.setattr(
        transforming, "map_in_processes", lambda *job: pools.append(job[2]) or in_processes(*job)
    )
    done = []
    parallel = apply_transform(transform, graphs, False, progress=lambda n, _: done.append(n))
    assert (pools, done) == ([2], [0, 4, 8, 12, 16, 20, 24])
    for name, field in whole.items():
        assert field.fingerprint == parallel.fields[name].fingerprint
        assert field.select(np.array([23, 2])).fingerprint == some[name].fingerprint


@pytest.mark.parametrize(
    ("members", "told"),
    [
        ({"transform": lambda data: None}, "must return a Data, not NoneType"),
        ({"transform": T.AddLaplacianEigenvectorPE(3)}, r"failed on graph 0 \(2 nodes, 1 edges\)"),
        ({"transform": lambda data: data.update({"name": "a"})}, "name cannot .* is a str"),
        ({"transform": lambda d: d.update({"d": torch.eye(d.num_nodes)})}, "d cannot .* batched"),
        ({"transform": lambda d: d.update({"edge_index": d.edge_index + 1})}, "outside 0 to 1"),
        ({"transform": T.VirtualNode(), "uses_structure": True}, "adds or removes nodes"),
        ({"transform": T.AddRandomWalkPE(3, None), "raw_labels": True}, "rounded away"),
    ],
)
def test_what_cannot_work_is_refused(members, told):
    graphs = replace(load_dataset(make_graphs()).graphs, fields={})
    with pytest.raises(InputError, match=told):
        run(graphs, **members)


def test_a_class_may_be_given_another_transform():
    kind = type("Own", (Net,), {})
    for transform in (T.Constant(), T.VirtualNode()):
        kind.transform = transform
        assert as_network(kind).needs.transform is transform


def test_a_model_that_calls_its_own_transform_is_left_to_it():
    class Calls(Net):
        transform = T.Constant()

        def forward(self, data):
            return super().forward(self.transform(data))

    assert run(load_dataset(make_graphs()).graphs, Calls)[0].seen.x.shape[1] == 4
