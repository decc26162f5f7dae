"""The dummy node (Liu, Cheng, Song and Jiang, 2022)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from cosgnn.augment.combine import AddOn, from_options
from cosgnn.data.graphs import Graphs
from cosgnn.data.prepared import Prepared, node_inputs
from cosgnn.nn.batch import VIRTUAL, GraphBatch
from cosgnn.options import checked


@dataclass(frozen=True)
class AddDummy:
    """Appends to each graph a node that is linked to all its others, by edges of this weight.

    Statistics and degree features stay those of the graph without it. Its own statistics are 0.
    """

    dummy_weight: float = 1.0

    def __call__(self, data: Prepared) -> Prepared:
        graphs, structure = data.graphs, data.structure
        ends, sizes = graphs.node_ptr[1:], np.diff(graphs.node_ptr)
        graph = np.repeat(np.arange(graphs.num_graphs), sizes)
        moved = np.arange(graphs.num_nodes) + graph

        def with_dummy(values: np.ndarray, own: Any = 0) -> np.ndarray:
            return np.insert(values, ends, own, axis=0)

        # Each node's list gains the dummy at its end, and the dummy's list follows its graph's.
        places = np.concatenate([graphs.edge_ptr[1:], graphs.edge_ptr[ends][graph]])
        added = np.concatenate([ends[graph] + graph, moved])
        order = np.argsort(np.tile(graph, 2), kind="stable")
        neighbours = np.insert(moved[graphs.neighbours], places[order], added[order])
        degree = with_dummy(np.diff(graphs.edge_ptr) + 1, sizes)
        attributes, labels = node_inputs(graphs)
        virtual = with_dummy(np.zeros(graphs.num_nodes, np.float32), 1)
        return Prepared(
            Graphs(
                node_ptr=graphs.node_ptr + np.arange(graphs.num_graphs + 1),
                edge_ptr=np.append(0, degree.cumsum()),
                neighbours=neighbours.astype(np.int32),
                # The dummy copies a real label, so the vocabulary stays. `Dummy.embed` zeroes it.
                node_labels=with_dummy(labels, labels[ends - 1]),
                node_attributes=with_dummy(attributes),
                edge_labels=np.empty((len(neighbours), 0), np.int64),
                edge_attributes=np.empty((len(neighbours), 0), np.float32),
            ),
            structure and replace(structure, node=with_dummy(structure.node)),
            node_tables={VIRTUAL: virtual[:, None]},
            node_strength=np.where(virtual, self.dummy_weight, 1).astype(np.float32),
        )


class Dummy(AddOn):
    """Adds a node that neighbours all others, has a label of its own and joins the readout.

    Args:
        dummy_weight: The weight of the dummy node's edges.
    """

    @checked
    def __init__(
        self,
        in_channels: int,
        *sizes: int,
        dummy_weight: Annotated[float, Field(ge=0.001, le=1000)] = AddDummy.dummy_weight,
        **options: Any,
    ) -> None:
        super().__init__(in_channels + 1, *sizes, **options)

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> AddDummy:
        return from_options(AddDummy, options)

    def embed(self, batch: GraphBatch) -> Tensor:
        virtual = batch.tables[VIRTUAL]
        return super().embed(batch._replace(x=torch.cat([batch.x * (1 - virtual), virtual], dim=1)))
