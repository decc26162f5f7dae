from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch

from cosgnn.data.dataset import Dataset
from cosgnn.data.edge_features import edges_into_nodes
from cosgnn.errors import InputError
from cosgnn.nn.models.ablation import AblatedCoSGCN
from cosgnn.structure.compute import compute_structure
from cosgnn.structure.subsets import NAMES
from cosgnn.training.engine import Engine
from cosgnn.training.scorers import ClassScorer
from tests.graphs import awkward_graphs, pack, pack_with_attributes, to_pyg
from tests.training.fits import GRAPHS, LABELS, engine, outcome, run, spec


@pytest.mark.parametrize(
    ("inputs", "reads"),
    [
        ("features", {"x"}),
        ("node-statistics", {"node_stats"}),
        ("graph-statistics", {"graph_stats"}),
        ("joined-before", {"x", "node_stats"}),
        ("joined-after", {"x", "node_stats"}),
        ("linked", {"x", "node_stats"}),
    ],
)
def test_each_form_reads_its_inputs_and_uses_all_its_weights(inputs, reads):
    data = to_pyg(pack_with_attributes(awkward_graphs()))
    names = ("x", "node_stats", "graph_stats")
    torch.manual_seed(0)
    model = AblatedCoSGCN(3, 16, inputs=inputs, scaling="raw")
    tensors = [data[name].requires_grad_() for name in names]
    model(data).square().sum().backward()
    assert {name for name, t in zip(names, tensors, strict=True) if t.grad is not None} == reads
    assert all(parameter.grad is not None for parameter in model.parameters())


def test_a_statistic_that_is_left_out_has_no_effect(gpu):
    structure = compute_structure(GRAPHS)
    spoiled = replace(structure, node=structure.node.copy(), graph=structure.graph.copy())
    spoiled.node[:, 0] = spoiled.graph[:, 4] = np.nan
    fit_spec = spec(without_statistics="node:degree + graph:global_efficiency", epochs=1)
    on = engine(gpu)
    other = outcome(run(spec(without_statistics="node:core_number+graph:triangles", epochs=1), on))
    without = outcome(run(fit_spec, on))
    assert without != other
    assert without == outcome(
        run(fit_spec, Engine(GRAPHS, LABELS, ClassScorer(2), spoiled, gpu, precision="float32"))
    )


@pytest.mark.parametrize("method", ["cos-gin", "cosgnn.augment.networks:GMixupCoSGCN"])
@pytest.mark.parametrize("names", [NAMES[2:3], NAMES])
def test_any_subset_trains(method, names):
    assert outcome(run(spec(method, without_statistics="+".join(names), epochs=1)))


def test_an_unknown_statistic_is_refused():
    with pytest.raises(InputError, match="node:clique_size"):
        spec(without_statistics="cliques")


def test_edge_features_reach_the_nodes():
    path = nx.disjoint_union(nx.path_graph(7), nx.empty_graph(1))
    bonds = np.array([[0], [2], [0], [1], [1], [0]])
    graphs = pack([path], edge_labels=bonds, edge_attributes=bonds + np.float32(0.5))
    dataset = Dataset(name="path", graphs=graphs, labels=np.zeros(1, int), classes=("a",))
    moved = edges_into_nodes(dataset).graphs
    _, first, kind = np.unique(moved.node_labels[:, 0], return_index=True, return_inverse=True)
    assert first[kind].tolist() == [0, 1, 1, 3, 4, 3, 0, 7]
    assert moved.node_attributes[:, 0].tolist() == [0.5, 3, 3, 2, 3, 2, 0.5, 0]
