"""Joining graphs with a table that has a row for each: labels, ids, groups and splits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import Cleaning, Dataset, Skipped
from cosgnn.data.graphs import Graphs
from cosgnn.data.labels import category_code, is_gap
from cosgnn.data.options import DataOptions
from cosgnn.data.readers.column import Column
from cosgnn.data.readers.table import Table, listing, plain_name
from cosgnn.data.readers.targets import LABEL_NAMES, label_columns, read_targets, unusable_labels
from cosgnn.data.splits import MIN_FOLDS, Split, rotate_parts
from cosgnn.errors import InputError

_ROLES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_MOST_FOLDS = 100


def record_names(options: DataOptions) -> list[str | None]:
    """The names by which the header of such a table is recognised."""
    named = [options.id_column, options.group_column, options.split_column]
    return [*(options.label_columns or LABEL_NAMES), *named]


def find_ids(table: Table, options: DataOptions, *usual: str) -> Column | None:
    if options.id_column and not options.unlabelled:
        return table.column(options.id_column)
    return table.find(options.id_column, *usual)


def join_records(
    name: str,
    graphs: Graphs,
    table: Table,
    options: DataOptions,
    *,
    cleaning: Cleaning | None = None,
    rejected: Mapping[int, str] | None = None,
    ids: NDArray[np.object_] | None = None,
    smiles: NDArray[np.object_] | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """The data set of the usable rows; the others are listed as skipped.

    Args:
        graphs: One for each row of the table, perhaps without nodes.
        rejected: Why rows gave no graph.
    """
    # If nothing could be read, that is the fault to report, and not the missing labels.
    columns = label_columns(table, options) if graphs.num_nodes else []
    reasons = unusable_labels(columns, options.regression)
    split = table.column(options.split_column) if options.split_column else None
    if split:
        unassigned = (row for row, text in enumerate(split.strings()) if is_gap(text))
        reasons |= dict.fromkeys(unassigned, f"no {split.name}")
    reasons |= dict.fromkeys(np.flatnonzero(np.diff(graphs.node_ptr) == 0).tolist(), "no nodes")
    reasons |= rejected or {}
    rows = np.delete(np.arange(table.length), list(reasons))

    targets = read_targets(columns, rows, options.regression)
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
            dataset = replace(dataset, groups=_groups(table.column(options.group_column))[rows])
    if split and len(rows):
        dataset = replace(dataset, splits=_splits(split.take(rows)), split_origin="user")
    return dataset


def read_features(
    nodes: Table, edges: Table, options: DataOptions, structural: Sequence[str] = ()
) -> tuple[dict[str, Any], list[str]]:
    """The named features as arguments for `pack_graphs`, and notes on columns left unused."""
    features: dict[str, Any] = {}
    notes = []
    for owner, table in (("node", nodes), ("edge", edges)):
        labels, attributes = (getattr(options, f"{owner}_{k}") for k in ("labels", "attributes"))
        for kind, names in (("labels", labels), ("attributes", attributes)):
            if names and table.length:
                columns: list[NDArray[Any]] = [
                    column.categories() if kind == "labels" else column.finite_numbers()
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


def _groups(column: Column) -> NDArray[np.int64]:
    """A graph without a group is one of its own. Letter case does not part a group."""
    texts, index = column.distinct()
    codes = np.array([category_code(text.casefold()) for text in texts], np.int64)
    groups = np.unique(codes, return_inverse=True)[1][index]
    alone = np.flatnonzero(np.array([not text for text in texts], bool)[index])
    groups[alone] = len(texts) + np.arange(len(alone))
    return groups


def _splits(column: Column) -> tuple[Split, ...]:
    texts, index = column.distinct()
    roles = [_ROLES.get(plain_name(text)) for text in texts]
    if not any(roles) and MIN_FOLDS <= len(texts) <= _MOST_FOLDS:
        codes = [category_code(text.casefold()) for text in texts]
        folds, part = np.unique(codes, return_inverse=True)
        if len(folds) >= MIN_FOLDS:
            return tuple(rotate_parts(part[index], len(folds)))
    if not all(roles):
        position = roles.index(None)
        raise column.error(
            int(np.argmax(index == position)),
            f"{texts[position][:40]!r} is not train, validation or test. Use those words, or "
            f"number {MIN_FOLDS} to {_MOST_FOLDS} folds.",
        )
    sets = {
        role: np.flatnonzero(np.array([own == role for own in roles])[index])
        for role in ("train", "validation", "test")
    }
    for role in ("train", "test"):
        if not len(sets[role]):
            raise InputError(f"No usable graph has {column.name} {role!r}. Mark some as {role}.")
    validation = {"validation": sets["validation"]} if len(sets["validation"]) else {}
    return (Split(train=sets["train"], validation=validation, test={"test": sets["test"]}),)
