"""G-Mixup (Han, Jiang, Liu and Hu, 2022)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cosgnn.augment.combine import AddOn, from_options
from cosgnn.augment.preparation.graphons import (
    Indices,
    estimate_graphon,
    rank_nodes,
    sample_graph,
    too_large,
)
from cosgnn.data.graphs import Graphs
from cosgnn.data.packing import pack_graphs
from cosgnn.data.prepared import Prepared, Synthetic
from cosgnn.errors import InputError
from cosgnn.options import checked
from cosgnn.structure.table import Structure

MIXTURES = 10
MAX_CORE = 50
"""Sampled graphs whose degrees allow a denser core than this do not have their cliques counted."""


@dataclass(frozen=True)
class MixGraphons:
    """Samples graphs from mixtures of two classes' graphons. `GMixup` explains the fields.

    A sampled node takes the features of a training node of the same degree rank, from one of the
    two classes in the mixture's proportion. So the real graphs keep their features, and labels
    stay labels. Statistics and degree features are computed from the sampled graph itself.
    """

    mixup_ratio: float = 0.15
    mixup_strength: float = 0.2

    def __call__(
        self,
        data: Prepared,
        train: Indices,
        labels: Indices,
        num_classes: int,
        rng: np.random.Generator,
    ) -> Synthetic:
        graphs, classes = data.graphs, np.unique(labels)
        sizes = np.diff(graphs.node_ptr)[train]
        if reason := too_large(sizes):
            raise InputError(reason)
        rankings = {c: rank_nodes(graphs, train[labels == c]) for c in classes}
        resolution = int(np.median(sizes))
        graphons = {c: estimate_graphon(graphs, rankings[c], resolution) for c in classes}

        targets = np.zeros((math.ceil(self.mixup_ratio * len(train)), num_classes), np.float32)
        edges, sample_sizes, donors, nodes = [], [], [], 0
        for rows in np.array_split(targets, min(MIXTURES, len(targets))):
            a, b = rng.choice(classes, 2, replace=len(classes) < 2)
            share = rng.uniform(self.mixup_strength / 2, self.mixup_strength)
            rows[:, a] += share
            rows[:, b] += 1 - share
            graphon = share * graphons[a] + (1 - share) * graphons[b]
            samples = [sample_graph(graphon, rng) for _ in rows]
            for ranks, pairs in samples:
                edges.append(pairs + nodes)
                sample_sizes.append(len(ranks))
                nodes += len(ranks)
            ranks = np.concatenate([ranks for ranks, _ in samples])
            choices = rankings[a].draw(ranks, rng), rankings[b].draw(ranks, rng)
            donors.append(np.where(rng.random(len(ranks)) < share, *choices))

        donor = np.concatenate(donors)
        sampled, _ = pack_graphs(
            sample_sizes,
            np.concatenate(edges),
            node_labels=graphs.node_labels[donor],
            node_attributes=graphs.node_attributes[donor],
        )
        structure = data.structure and _statistics(sampled, data.structure, donor)
        return Synthetic(Prepared(sampled, structure), targets)


def _statistics(sampled: Graphs, like: Structure, donor: Indices) -> Structure:
    """The sampled graphs' statistics, in the data set's columns.

    A dense random graph has vastly more maximal cliques than the real ones it resembles. If any
    sample may be one, the clique columns come from the donor nodes, as the features do.
    """
    from cosgnn.structure.compute import compute_structure

    starts = sampled.node_ptr[:-1]
    hubs = np.add.reduceat(np.diff(sampled.edge_ptr) > MAX_CORE, starts, dtype=np.int64)
    cliques = any(name.startswith("clique") for name in like.node_names + like.graph_names)
    own = compute_structure(sampled, cliques and hubs.max() <= MAX_CORE, threads=1)
    node = dict(zip(like.node_names, like.node[donor].T, strict=True))
    node |= dict(zip(own.node_names, own.node.T, strict=True))
    graph = dict(zip(own.graph_names, own.graph.T, strict=True))
    if "clique_size" in node:
        graph["clique_size"] = np.maximum.reduceat(node["clique_size"], starts)
    return replace(
        like,
        node=np.column_stack([own.node[:, :0], *(node[name] for name in like.node_names)]),
        graph=np.column_stack([own.graph[:, :0], *(graph[name] for name in like.graph_names)]),
    )


class GMixup(AddOn):
    """Also trains on graphs sampled between two classes, whose labels are mixed alike.

    Args:
        mixup_ratio: Sampled graphs for each training graph.
        mixup_strength: The lesser class's share lies between half of this and this.
    """

    @checked
    def __init__(
        self,
        *sizes: int,
        mixup_ratio: Annotated[float, Field(ge=0.001, le=10)] = MixGraphons.mixup_ratio,
        mixup_strength: Annotated[float, Field(ge=0, le=1)] = MixGraphons.mixup_strength,
        **options: Any,
    ) -> None:
        super().__init__(*sizes, **options)

    @classmethod
    def synthesis(cls, options: Mapping[str, Any]) -> MixGraphons:
        return from_options(MixGraphons, options)
