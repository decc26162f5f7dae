"""A data set as one method sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.fields import Fields
from cosgnn.data.graphs import Graphs

if TYPE_CHECKING:
    from cosgnn.structure.table import Structure

MAX_DEGREE_LABEL = 63


def node_inputs(graphs: Graphs) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """The nodes' attributes and labels.

    Graphs with neither get their degrees. The attribute is then log(1 + degree), and the label is
    the degree up to `MAX_DEGREE_LABEL`.
    """
    if graphs.node_attributes.shape[1] or graphs.node_labels.shape[1]:
        return graphs.node_attributes, graphs.node_labels
    degree = np.diff(graphs.edge_ptr)[:, None]
    return np.log1p(degree, dtype=np.float32), np.minimum(degree, MAX_DEGREE_LABEL)


@dataclass(frozen=True, eq=False)
class Prepared:
    """The data set's graphs, in order, perhaps rebuilt and with further tables for the model."""

    graphs: Graphs
    structure: "Structure | None" = None
    node_tables: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each [nodes, columns], float32 or int64."""
    edge_tables: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each [edges, columns], float32 or int64. With these, twins are not merged."""
    edge_rows: bool = False
    """Whether batches get `edge_rows`, with the graphs' edge features. Twins are still merged."""
    node_strength: np.ndarray | None = None
    """[nodes], float32. An edge's weight is the product of its two ends' strengths."""
    fields: Fields = field(default_factory=dict)
    """Attributes for a PyG `Batch`. With these, twins are not merged."""
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """JSON values that tell the model how the fields were made."""


class Transformed(NamedTuple):
    """What a user's transform has made of some graphs."""

    fields: Fields
    """What it returned, but for the edges and the numbers of nodes if it left those alone. Of `x`
    and `edge_attr`, only the columns that it appended are kept, unless it rewrote them."""
    provenance: dict[str, Any]
    """JSON values. "vocabularies" has the values of each label column that it saw in one-hot code,
    "rewritten" the features that it rewrote, and "read" the given fields that it looked at."""


class Preparation(Protocol):
    """Preprocessing that treats each graph alone, so that all folds can share its result.

    Equal preparations share it too, so this is usually a frozen dataclass.
    """

    def __call__(self, data: Prepared) -> Prepared: ...

    def __hash__(self) -> int: ...


class Synthetic(NamedTuple):
    """Further training graphs, with the same columns as the data set's."""

    data: Prepared
    targets: np.ndarray
    """[graphs, classes], float32; each row sums to 1."""


class Synthesis(Protocol):
    """Makes graphs for one fit. `labels` are those of `train`, and it reads no other graph."""

    def __call__(
        self,
        data: Prepared,
        train: np.ndarray,
        labels: np.ndarray,
        num_classes: int,
        rng: np.random.Generator,
    ) -> Synthetic: ...
