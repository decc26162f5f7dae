"""Joining graphs with a table that has a row for each: labels, ids, groups and splits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.chemistry.molecules import chiral_scaffold_ranks
from cosgnn.data.dataset import Cleaning, Dataset, Skipped
from cosgnn.data.graphs import Graphs
from cosgnn.data.options import DataOptions
from cosgnn.data.splits.published import from_source_rows
from cosgnn.data.splits.scaffolds import scaffold_split
from cosgnn.data.tabular.column import SourceColumn
from cosgnn.data.tabular.label_words import is_gap
from cosgnn.data.tabular.split_columns import SPLIT_NAMES, read_groups, read_splits
from cosgnn.data.tabular.table import SourceTable
from cosgnn.data.tabular.targets import LABEL_NAMES, label_columns, label_names, read_targets
from cosgnn.text import listing, plain_name


def record_names(options: DataOptions) -> list[str | None]:
    """The column names by which the header of a table of graphs is recognised."""
    named = [options.id_column, options.group_column, options.split_column]
    return [*(options.label_columns or LABEL_NAMES), *named]


def find_ids(table: SourceTable, options: DataOptions, *usual: str) -> SourceColumn | None:
    """Find the column of ids: the one that the user named, or else one with a usual name."""
    if options.id_column and not options.unlabelled:
        return table.column(options.id_column)
    return table.find(options.id_column, *usual)


def join_records(
    name: str,
    graphs: Graphs,
    table: SourceTable,
    options: DataOptions,
    *,
    cleaning: Cleaning | None = None,
    rejected: Mapping[int, str] | None = None,
    ids: NDArray[np.object_] | None = None,
    smiles: NDArray[np.object_] | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """Join graphs with their rows of a table. Rows that cannot be used are listed as skipped.

    Args:
        graphs: One for each row of the table, perhaps without nodes.
        rejected: Why rows gave no graph.
    """
    # If nothing could be read, that is the fault to report, and not the missing labels.
    columns = label_columns(table, options) if graphs.num_nodes else []
    reasons: dict[int, str] = {}
    by_scaffold = smiles is not None and options.splits_by_scaffold and not table.find("scaffold")
    split = table.column(options.split_column) if options.split_column and not by_scaffold else None
    if split:
        unassigned = (row for row, text in enumerate(split.strings()) if is_gap(text))
        reasons |= dict.fromkeys(unassigned, f"no {split.name}")
    reasons |= dict.fromkeys(np.flatnonzero(np.diff(graphs.node_ptr) == 0).tolist(), "no nodes")
    reasons |= rejected or {}
    targets, unlabelled = read_targets(table, columns, reasons, options)
    reasons = unlabelled | reasons
    rows = np.delete(np.arange(table.length), list(reasons))
    dataset = Dataset(
        name=name,
        graphs=graphs.select(rows) if reasons else graphs,
        labels=targets.labels,
        classes=targets.classes,
        target_kind=targets.kind,
        cleaning=cleaning or Cleaning(),
        rows=rows if reasons else None,
        ids=None if ids is None else ids[rows],
        smiles=None if smiles is None else smiles[rows],
        skipped=tuple(
            Skipped(row, "" if ids is None else ids[row], table.where(row), reasons[row])
            for row in sorted(reasons)
        ),
        notes=tuple(notes),
    )
    if options.group_column:
        is_computed = smiles is not None and options.groups_by_scaffold
        if not is_computed or table.find(options.group_column):
            groups = read_groups(table.column(options.group_column), options.version)
            dataset = replace(dataset, groups=groups[rows])
    if split and len(rows):
        splits = read_splits(split.take(rows), options.version)
        dataset = replace(dataset, splits=splits, split_origin="user")
    if by_scaffold and smiles is not None and len(rows):
        # Rows without a label take part, so that every label column gets the same split.
        whole = scaffold_split(chiral_scaffold_ranks(smiles.tolist()))
        splits = (from_source_rows(whole, rows, f"{table.place}, split by scaffold"),)
        dataset = replace(dataset, splits=splits, split_origin="scaffold")
    # The attributes of a graph in memory include its nodes and edges. So an unused attribute is
    # listed only if its name suggests a split.
    unused = tuple(
        name
        for name in table.names
        if name and name not in table.used
        if table.noun == "column" or plain_name(name) in SPLIT_NAMES
    )
    followed = replace(
        options,
        label_columns=label_names(table, options) if columns else (),
        id_column=_spelling(table, options.id_column),
        smiles_column=None,
    )
    return replace(dataset, unused_columns=unused, options=followed)


def _spelling(table: SourceTable, name: str | None) -> str | None:
    """The table's own name for a column that was used."""
    return next((own for own in table.used if name and plain_name(own) == plain_name(name)), None)


def read_features(
    nodes: SourceTable, edges: SourceTable, options: DataOptions, structural: Sequence[str] = ()
) -> tuple[dict[str, Any], list[str]]:
    """The named features as arguments for `pack_graphs`, and notes on columns left unused."""
    features: dict[str, Any] = {}
    notes = []
    for owner, table in (("node", nodes), ("edge", edges)):
        labels, attributes = (getattr(options, f"{owner}_{k}") for k in ("labels", "attributes"))
        for kind, names in (("labels", labels), ("attributes", attributes)):
            if names and table.length:
                columns: list[NDArray[Any]] = [
                    column.categories(options.version)
                    if kind == "labels"
                    else column.finite_numbers()
                    for column in table.columns(names)
                ]
                features[f"{owner}_{kind}"] = np.column_stack(columns)
            elif names:  # Graphs without any edge have no attributes to look up.
                features[f"{owner}_{kind}"] = np.empty((0, len(names)))
        unused = [name for name in table.names if name and name not in structural]
        if unused and not labels and not attributes:
            notes.append(
                f"The {owner} {table.noun}s {listing(unused)} are not used. To make them "
                f"features, name them with {owner}_labels or {owner}_attributes."
            )
    return features, notes
