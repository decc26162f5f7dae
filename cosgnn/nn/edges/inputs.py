"""The base class of networks that read edge features and random-walk encodings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

from pydantic import Field

from cosgnn.data.prepared import Prepared
from cosgnn.nn.batch import GraphBatch, from_pyg
from cosgnn.nn.network import GraphNetwork
from cosgnn.structure.cache import cached_walks

WALKS = "random_walk_pe"
"""The node table of the encodings, under the name that PyG's `AddRandomWalkPE` gives them."""
WalkSteps = Annotated[int, Field(ge=0, le=256)]


@dataclass(frozen=True)
class EdgeInputs:
    """Asks for edge rows, either `always` or if edges have features, and adds the encodings."""

    always: bool
    walk_steps: int

    def __call__(self, data: Prepared) -> Prepared:
        graphs, tables = data.graphs, dict(data.node_tables)
        if self.walk_steps:
            tables[WALKS] = cached_walks(graphs, self.walk_steps)
        has_features = graphs.edge_labels.shape[1] + graphs.edge_attributes.shape[1] > 0
        return replace(data, node_tables=tables, edge_rows=self.always or has_features)


class EdgeNetwork(GraphNetwork):
    """Its batches have `edge_rows` and `edge_attr`, whose width it takes as `edge_in_channels`.

    If it has the option `walk_steps`, they also have the table `WALKS`. Both that option and
    `node_dropout` must default to 0.
    """

    merges_twins = True
    capturable = True
    needs_edge_rows: ClassVar[bool] = True
    """Whether it needs them even for edges without features."""

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> EdgeInputs:
        return EdgeInputs(cls.needs_edge_rows, options.get("walk_steps", 0))

    @classmethod
    def tells_twins_apart(cls, options: Mapping[str, Any]) -> bool:
        return bool(options.get("node_dropout"))

    def convert(self, data: Any) -> GraphBatch:
        if isinstance(data, GraphBatch):
            return data
        batch = from_pyg(data, next(self.parameters()).dtype, edge_rows=True)
        return batch._replace(tables={WALKS: data[WALKS].to(batch.x)}) if WALKS in data else batch
