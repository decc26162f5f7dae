"""A data set: packed graphs with a class each."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.cache import content_hash
from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError

FEATURE_CHOICES = ("labels", "attributes", "both")


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """What was changed to make the graphs simple and undirected."""

    self_loops: int = 0
    """Listed edges from a node to itself, which were dropped."""
    duplicate_edges: int = 0
    """Repeats of an edge in the same direction, which were dropped."""
    one_way_edges: int = 0
    """Edges listed in one direction only, which were mirrored."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """Graphs in file order, with raw features and their classes."""

    name: str
    graphs: Graphs
    labels: NDArray[np.int64]
    """[graphs]; indices into `classes`."""
    classes: tuple[str, ...]
    """The user's own values, sorted (as numbers if all are). Of two, the second is positive."""
    cleaning: Cleaning = field(default_factory=Cleaning)
    node_rows: NDArray[np.int64] | None = None
    """[nodes]; where each node of the file is stored, if the file did not group them by graph."""

    @cached_property
    def fingerprint(self) -> str:
        """A hash of graphs, features and classes, whatever the name or the form of the files."""
        arrays = (getattr(self.graphs, array.name) for array in fields(Graphs))
        return content_hash(*arrays, self.labels, *self.classes)

    def in_file_order(self, node_values: NDArray[Any]) -> NDArray[Any]:
        """Reorder an array with a row for each stored node to match the lines of the files."""
        return node_values if self.node_rows is None else node_values[self.node_rows]

    def with_features(self, features: str) -> "Dataset":
        """Keep only the labels, or only the attributes, of nodes and edges; or both."""
        if features not in FEATURE_CHOICES:
            choices = ", ".join(FEATURE_CHOICES)
            raise InputError(f"Unknown features {features!r}. Choose from: {choices}.")
        if features == "both":
            return self
        other = "attributes" if features == "labels" else "labels"
        dropped = {name: getattr(self.graphs, name) for name in (f"node_{other}", f"edge_{other}")}
        if dropped[f"node_{other}"].size and not getattr(self.graphs, f"node_{features}").size:
            raise InputError(
                f"{self.name} has node {other} but no node {features}. "
                f"Use --features {other} or --features both."
            )
        emptied = {name: array[:, :0].copy() for name, array in dropped.items()}
        return replace(self, graphs=replace(self.graphs, **emptied))
