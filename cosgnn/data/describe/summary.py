"""What a data set holds, what was cleaned, and how many of its graphs are duplicates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import Cleaning, Dataset, Skipped, TargetKind
from cosgnn.data.describe.account import columns_taken, labels_taken
from cosgnn.data.duplicates.isomorphism import find_copies

_SKIPPED_SHOWN = 50
_HEADINGS = {"classes": "Classes", "tasks": "Binary tasks", "values": "Values", "none": "Labels"}


@dataclass(frozen=True, kw_only=True)
class Spread:
    """A count over the graphs."""

    mean: float
    least: int
    most: int

    def __str__(self) -> str:
        return f"{self.mean:,.2f} on average, {self.least:,} to {self.most:,}"


@dataclass(frozen=True, kw_only=True)
class Duplicates:
    """Groups of graphs that are isomorphic, with equal node and edge features."""

    graphs: int
    """Graphs that have at least one duplicate."""
    groups: int
    conflicting_graphs: int
    """Graphs with a duplicate of another class, which no model can tell from them."""
    conflicting_groups: int
    undecided: int
    """Highly symmetric graphs that could not be compared within the work allowed."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    name: str
    graphs: int
    target_kind: TargetKind
    class_sizes: dict[str, int]
    """Graphs of each class; or, for tasks and values, graphs with a label in each column."""
    labels: str
    columns: str
    nodes: Spread
    edges: Spread
    node_label_values: tuple[int, ...]
    """The number of different values in each column."""
    node_attributes: int
    edge_label_values: tuple[int, ...]
    edge_attributes: int
    isolated_nodes: int
    edgeless_graphs: int
    cleaning: Cleaning
    duplicates: Duplicates
    fingerprint: str
    split: str
    groups: int
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]

    def rows(self) -> list[tuple[str, str]]:
        """Headings and values, as plain text."""
        duplicates = self.duplicates
        rows = [
            ("Data set", self.name),
            ("Graphs", f"{self.graphs:,}"),
            (_HEADINGS[self.target_kind], self.labels),
            ("Nodes per graph", str(self.nodes)),
            ("Edges per graph", str(self.edges)),
            ("Node labels", _label_values(self.node_label_values)),
            ("Node attributes", str(self.node_attributes or "none")),
            ("Edge labels", _label_values(self.edge_label_values)),
            ("Edge attributes", str(self.edge_attributes or "none")),
            ("Isolated nodes", f"{self.isolated_nodes:,}"),
            ("Graphs without edges", f"{self.edgeless_graphs:,}"),
            ("Duplicate edges dropped", f"{self.cleaning.duplicate_edges:,}"),
            ("Self-loops dropped", f"{self.cleaning.self_loops:,}"),
            ("One-way edges mirrored", f"{self.cleaning.one_way_edges:,}"),
            (
                "Duplicate graphs",
                _grouped(duplicates.graphs, duplicates.groups) + " (isomorphic, equal features)",
            ),
            (
                "Duplicates of differing class",
                _grouped(duplicates.conflicting_graphs, duplicates.conflicting_groups),
            ),
        ]
        if duplicates.undecided:
            note = f"{duplicates.undecided:,} graphs, too costly to compare; more may be duplicates"
            rows.append(("Undecided", note))
        rows += [("Columns", self.columns)] * bool(self.columns)
        rows += [("Own split", self.split)] * bool(self.split)
        rows += [("Groups", f"{self.groups:,}")] * bool(self.groups)
        rows += [("Note", note) for note in self.notes]
        rows += [("Skipped", f"{row.place}: {row.reason}") for row in self.skipped[:_SKIPPED_SHOWN]]
        if len(self.skipped) > _SKIPPED_SHOWN:
            rows.append(("Skipped", f"and {len(self.skipped) - _SKIPPED_SHOWN:,} more"))
        return [*rows, ("Fingerprint", self.fingerprint)]


def summarise(dataset: Dataset) -> Summary:
    graphs = dataset.graphs
    edges = np.diff(graphs.edge_ptr[graphs.node_ptr]) // 2
    return Summary(
        name=dataset.name,
        graphs=graphs.num_graphs,
        target_kind=dataset.target_kind,
        class_sizes=dict(zip(dataset.classes, dataset.class_sizes.tolist(), strict=True)),
        labels=labels_taken(dataset),
        columns=columns_taken(dataset),
        nodes=_spread(np.diff(graphs.node_ptr)),
        edges=_spread(edges),
        node_label_values=tuple(len(np.unique(column)) for column in graphs.node_labels.T),
        node_attributes=graphs.node_attributes.shape[1],
        edge_label_values=tuple(len(np.unique(column)) for column in graphs.edge_labels.T),
        edge_attributes=graphs.edge_attributes.shape[1],
        isolated_nodes=int(np.sum(np.diff(graphs.edge_ptr) == 0)),
        edgeless_graphs=int(np.sum(edges == 0)),
        cleaning=dataset.cleaning,
        duplicates=_count_duplicates(dataset),
        fingerprint=dataset.fingerprint,
        split=_describe_split(dataset),
        groups=0 if dataset.groups is None else len(np.unique(dataset.groups)),
        skipped=dataset.skipped,
        notes=dataset.notes,
    )


def _describe_split(dataset: Dataset) -> str:
    if len(dataset.splits) != 1:
        return f"{dataset.split_origin} ({len(dataset.splits)} folds)" if dataset.splits else ""
    sizes = (f"{name}: {len(graphs):,}" for name, graphs in dataset.splits[0].sets.items())
    return f"{dataset.split_origin} ({'; '.join(sizes)})"


def _count_duplicates(dataset: Dataset) -> Duplicates:
    original, undecided = find_copies(dataset.graphs)
    sizes = np.bincount(original)
    labels = dataset.labels.reshape(len(original), dataset.labels.size // len(original))
    differs = (np.abs(labels - labels[original]) > 0).any(axis=1)  # A gap differs from nothing.
    conflicting = np.unique(original[differs])
    return Duplicates(
        graphs=int(sizes[sizes > 1].sum()),
        groups=int(np.sum(sizes > 1)),
        conflicting_graphs=int(sizes[conflicting].sum()),
        conflicting_groups=len(conflicting),
        undecided=undecided,
    )


def _spread(counts: NDArray[np.int64]) -> Spread:
    return Spread(mean=float(counts.mean()), least=int(counts.min()), most=int(counts.max()))


def _label_values(counts: tuple[int, ...]) -> str:
    return f"{' + '.join(map(str, counts))} distinct" if counts else "none"


def _grouped(graphs: int, groups: int) -> str:
    return f"{graphs:,} in {groups:,} group{'s' * (groups > 1)}" if graphs else "0"
