"""A data set: packed graphs, what to predict of each, and where they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosgnn.cache import content_hash
from cosgnn.data.graphs import Graphs
from cosgnn.data.molecule_codes import ATOM_COLUMNS, BOND_COLUMNS, find_coding
from cosgnn.data.options import DataOptions
from cosgnn.data.splits import Split
from cosgnn.errors import InputError

FEATURE_CHOICES = ("labels", "attributes", "both")

TargetKind = Literal["classes", "tasks", "values", "none"]


class Skipped(NamedTuple):
    """A record of the source that gave no graph."""

    row: int
    """Its position among the source's records, from 0."""
    id: str
    place: str
    """Where the record stands, such as a file and a line."""
    reason: str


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
    """Graphs in the source's order, with raw features and their labels.

    `cosgnn.data.loading.load_dataset` makes one. Each argument is described under its field below.

    Example:
        >>> from cosgnn.data.loading import load_dataset
        >>> dataset = load_dataset("demo-motifs").select([2, 0])
        >>> [dataset.classes[label] for label in dataset.labels], dataset.source_rows.tolist()
        (['house', 'clique'], [2, 0])
    """

    name: str
    graphs: Graphs
    labels: NDArray[Any]
    """For "classes", int64 [graphs], indices into `classes`. Otherwise float32 [graphs, columns]
    with NaN for a gap: 0 or 1 for "tasks", any number for "values", no columns for "none"."""
    classes: tuple[str, ...]
    """For "classes", the user's own values, sorted (as numbers if all are), except that of two
    the positive one is second. Otherwise the names of the label columns."""
    target_kind: TargetKind = "classes"
    cleaning: Cleaning = field(default_factory=Cleaning)
    node_rows: NDArray[np.int64] | None = None
    """[nodes]; where each node of the file is stored, if the file did not group them by graph."""
    splits: tuple[Split, ...] = ()
    """The data set's own folds, if it has any."""
    split_origin: Literal["", "official", "regenerated", "scaffold", "user"] = ""
    shift: str = ""
    """The distribution shift that is to be tested, such as "size-covariate"."""
    groups: NDArray[np.int64] | None = None
    """[graphs]; graphs with equal numbers must stay on one side of a split."""
    rows: NDArray[np.int64] | None = None
    """[graphs]; see `source_rows`. None if they are 0, 1, 2, ..."""
    ids: NDArray[np.object_] | None = None
    """[graphs]; what the source calls each graph, as text."""
    smiles: NDArray[np.object_] | None = None
    has_bond_types: bool = False
    """Whether the edge labels are known to be bonds, though they are not in OGB's coding."""
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    """What the user should know about how the source was read, a sentence each."""
    unused_columns: tuple[str, ...] = ()
    """The columns of the source's table of graphs that were not read."""
    withheld: Mapping[str, str] = field(default_factory=dict)
    """Why an attribute of the source's `Data` is not among `graphs.fields`, going on from "it"."""
    options: DataOptions | None = None
    """The options that the reader followed, with its guesses filled in. It is None if the reader
    takes no options."""

    @cached_property
    def fingerprint(self) -> str:
        """A hash of graphs, features and labels, whatever the name or the form of the files."""
        kind = () if self.target_kind == "classes" else (self.target_kind,)
        return content_hash(*self.graphs.arrays.values(), self.labels, *self.classes, *kind)

    @property
    def class_sizes(self) -> NDArray[np.int64]:
        """Count the graphs of each class or, for tasks and values, the labels in each column."""
        if self.target_kind == "classes":
            return np.bincount(self.labels, minlength=len(self.classes))
        return np.sum(~np.isnan(self.labels), axis=0)

    @property
    def has_molecule_codes(self) -> bool:
        """Whether there are as many columns of node and edge labels as molecules have."""
        columns = (self.graphs.node_labels.shape[1], self.graphs.edge_labels.shape[1])
        return columns == (ATOM_COLUMNS, BOND_COLUMNS)

    @property
    def is_molecular(self) -> bool:
        """Whether the graphs came from SMILES, or have one of the usual codings of atoms."""
        return self.smiles is not None or find_coding(self.graphs) is not None

    @property
    def source_rows(self) -> NDArray[np.int64]:
        """Each graph's position among the source's records, skipped ones included, from 0."""
        return np.arange(self.graphs.num_graphs) if self.rows is None else self.rows

    def select(self, indices: ArrayLike | slice) -> "Dataset":
        """Take these graphs, in this order.

        The splits and skipped rows of the whole are left out.
        """
        count = self.graphs.num_graphs
        if isinstance(indices, slice):
            chosen = np.arange(*indices.indices(count))
        else:
            chosen = np.asarray(indices)
            chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64)
            chosen = np.where(chosen < 0, chosen + count, chosen)
        columns = {name: getattr(self, name) for name in ("labels", "groups", "ids", "smiles")}
        return replace(
            self,
            graphs=self.graphs.select(chosen),
            rows=chosen if self.rows is None else self.rows[chosen],
            node_rows=None,
            splits=(),
            split_origin="",
            skipped=(),
            **{name: column[chosen] for name, column in columns.items() if column is not None},
        )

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
