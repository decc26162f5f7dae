"""Graph substructure networks with vertex counts, GSN-v (Bouritsas et al., 2022)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cosgnn.augment.combine import AddOn, from_options
from cosgnn.augment.preparation.substructures import count_cliques, count_cycles
from cosgnn.data.prepared import Prepared, node_inputs
from cosgnn.options import Flag, checked

PatternSize = Annotated[int, Field(ge=3, le=20)]


@dataclass(frozen=True)
class AddCounts:
    """Adds a label column for each pattern. `GSN` explains the fields."""

    max_cycle: int = 6
    max_clique: int = 4
    induced: bool = True

    def __call__(self, data: Prepared) -> Prepared:
        attributes, labels = node_inputs(data.graphs)
        columns = [labels, count_cliques(data.graphs, self.max_clique)]
        if self.max_cycle > 3:  # Triangles are among the cliques.
            columns.append(count_cycles(data.graphs, self.max_cycle, induced=self.induced)[:, 1:])
        graphs = replace(data.graphs, node_attributes=attributes, node_labels=np.hstack(columns))
        return replace(data, graphs=graphs)


class GSN(AddOn):
    """Labels each node with how many cycles and cliques of each size it lies in.

    Like any label, a count is one-hot coded over the values that the training graphs have.

    Args:
        max_cycle: The longest cycle; 3 for triangles only.
        max_clique: The largest clique; 3 for triangles only.
        induced: Count only cycles without a chord. Dense graphs have too many of the others.
    """

    @checked
    def __init__(
        self,
        *sizes: int,
        max_cycle: PatternSize = AddCounts.max_cycle,
        max_clique: PatternSize = AddCounts.max_clique,
        induced: Flag = AddCounts.induced,
        **options: Any,
    ) -> None:
        super().__init__(*sizes, **options)

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> AddCounts:
        return from_options(AddCounts, options)
