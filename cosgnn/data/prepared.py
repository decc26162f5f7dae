"""A data set as one method sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from cosgnn.data.graphs import Graphs
from cosgnn.structure.table import Structure


@dataclass(frozen=True, eq=False)
class Prepared:
    """The data set's graphs, in order, perhaps rebuilt and with further tables for the model."""

    graphs: Graphs
    structure: Structure | None = None
    node_tables: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each [nodes, columns], float32 or int64."""
    edge_tables: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each [edges, columns], float32 or int64. With these, twins are not merged."""


class Preparation(Protocol):
    """Preprocessing that treats each graph alone, so that all folds can share its result.

    Equal preparations share it too, so this is usually a frozen dataclass.
    """

    def __call__(self, data: Prepared) -> Prepared: ...

    def __hash__(self) -> int: ...
