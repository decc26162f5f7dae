"""From label columns to classes, binary tasks or values."""

import re
from collections.abc import Collection
from decimal import Decimal
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import TargetKind
from cosgnn.data.io.text import as_number
from cosgnn.data.options import DataOptions
from cosgnn.data.tabular.column import SourceColumn
from cosgnn.data.tabular.label_words import answer, find_gaps, is_gap, label_key, positive_by_words
from cosgnn.data.tabular.labels import index_classes
from cosgnn.data.tabular.measurements import bounds, check_one_unit
from cosgnn.data.tabular.table import SourceTable
from cosgnn.errors import InputError
from cosgnn.text import listing, plain_name

LABEL_NAMES = ("label", "y", "class", "target")

_MOST_FRACTIONAL_CLASSES = 10


class Targets(NamedTuple):
    kind: TargetKind
    labels: NDArray[Any]
    classes: tuple[str, ...]


def no_targets(graphs: int) -> Targets:
    return Targets("none", np.empty((graphs, 0), np.float32), ())


def label_names(table: SourceTable, options: DataOptions) -> tuple[str, ...]:
    return options.label_columns or tuple(n for n in table.names if plain_name(n) in LABEL_NAMES)


def label_columns(table: SourceTable, options: DataOptions) -> list[SourceColumn]:
    if options.unlabelled:
        return []
    names = label_names(table, options)
    if not options.label_columns and len(names) != 1:
        has = f"It has: {listing(table.names)}." if table.names else "It has none."
        raise InputError(
            f"{table.place}: cannot tell which {table.noun} to predict. {has} Name it with "
            "label_columns (--label-columns), or call it 'label'."
        )
    if not (columns := table.columns(names)):
        raise InputError(f"{table.place}: {listing(names)} holds no values. Give each a label.")
    return columns


def read_targets(
    table: SourceTable, columns: list[SourceColumn], skipped: Collection[int], options: DataOptions
) -> tuple[Targets, dict[int, str]]:
    """Read the labels of the usable rows, and say why the others have none.

    Rows in `skipped` are already known to be unusable, and are left out.
    """

    def usable(reasons: dict[int, str]) -> NDArray[np.int64]:
        return np.delete(np.arange(table.length), [*skipped, *reasons])

    names = tuple(column.name for column in columns)
    if not columns:
        return no_targets(len(usable({}))), {}
    if options.regression:
        values, reasons = _values(table, columns, options.version)
        rows = usable(reasons)
        for column, own in zip(columns, values.T, strict=True) if options.version > 1 else ():
            check_one_unit(table, column, rows[~np.isnan(own[rows])])
        return Targets("values", values[rows], names), reasons
    if len(columns) > 1:  # Among several binary tasks, gaps are expected.
        rows = usable({})
        tasks = [_task(column.take(rows), options.version) for column in columns]
        return Targets("tasks", np.column_stack(tasks), names), {}
    texts, index = columns[0].distinct()
    gaps = np.flatnonzero(np.array(find_gaps(texts, options.version), bool)[index]).tolist()
    reasons = {row: _no_label(texts[index[row]]) for row in gaps}
    return _classes(columns[0].take(usable(reasons)), options.version), reasons


def _no_label(text: str) -> str:
    return "no label" if is_gap(text) else f"no label ({text!r})"


def _values(
    table: SourceTable, columns: list[SourceColumn], version: int
) -> tuple[NDArray[np.float32], dict[int, str]]:
    """Read the values as [rows, columns] with NaN for a gap, and say why rows must be skipped."""
    parsed = [column.numbers() for column in columns]
    values = np.column_stack([numbers for numbers, _ in parsed])
    reasons = dict.fromkeys(np.flatnonzero(np.isnan(values).all(axis=1)).tolist(), "no label")
    for column, (numbers, wrong) in zip(columns, parsed, strict=True):
        # Two numbers are added, so that the words are read as they would be among numbers.
        texts = ["0", "1", *set(wrong.values())]
        gaps = set(compress(texts, find_gaps(texts, version)))
        for row, text in wrong.items():
            if text not in gaps:
                reasons[row] = f"{column.name} {text[:40]!r} is not a finite number"
        unread = [row for row, text in wrong.items() if text not in gaps and text[0] not in "<>≤≥"]
        if version > 1 and len(unread) > np.sum(~np.isnan(numbers)):
            raise column.error(
                unread[0],
                f"{wrong[unread[0]][:40]!r} and most of the other values are not numbers. Write "
                "them plainly, as in -4.69, or name another column.",
            )
        for row, sign in bounds(table, column).items() if version > 1 else ():
            if not np.isnan(numbers[row]):
                reasons[row] = f"{column.name} is only a bound ({sign} {numbers[row]:g})"
    return values, reasons


def _classes(column: SourceColumn, version: int) -> Targets:
    texts, index = column.distinct()
    _, first, counts = np.unique(index, return_index=True, return_counts=True)
    if len(texts) > _MOST_FRACTIONAL_CLASSES or 2 * len(texts) > len(index):
        numbers = [as_number(text.replace(",", ".")) for text in texts]
        fractions = [i for i, number in enumerate(numbers) if number and number % 1 > 0]
        if fractions:
            raise column.error(
                first[fractions[0]],
                f"{texts[fractions[0]]} and {len(texts) - 1:,} other values look like "
                "measurements, not classes. Ask for regression (--task regression), or name "
                "another label.",
            )
    # A column of whole numbers with gaps is often saved as 1.0.
    whole = r"^(-?\d+)(\.0+|,00?)$" if version > 1 else r"^(-?\d+)\.0+$"
    texts = [re.sub(whole, r"\1", text) for text in texts]
    labels, classes = index_classes(
        texts, counts.tolist(), lambda i: column.where(int(first[i])).rpartition(", ")[::2], version
    )
    return Targets("classes", labels[index], classes)


def _task(column: SourceColumn, version: int) -> NDArray[np.float32]:
    """Read one binary task as 0, 1, or NaN for a gap."""
    texts, index = column.distinct()
    # A rare task may have one answer only, which must not make "ND" look like the other.
    gaps = find_gaps([*texts, "0", "1"], version)
    keys = list(map(label_key, texts))
    words = [text for text, gap in zip(texts, gaps, strict=False) if not gap]
    if len(words) == 2 and (yes := positive_by_words(*words)) is not None:
        is_named = all(isinstance(label_key(word), str) for word in words)
        keys = [Decimal(text == words[yes]) for text in texts] if is_named else keys
    for position, key in enumerate(keys):
        # With both 0 and -1, the latter may well mean "not measured".
        if not gaps[position] and (answer(key) is None or (key == -1 and 0 in keys)):
            raise column.error(
                int(np.argmax(index == position)),
                f"{texts[position][:40]!r} is not 0, 1 or empty. Several label columns are read as "
                "binary tasks; otherwise name just one, or ask for regression.",
            )
    values = [np.nan if gap else answer(key) for key, gap in zip(keys, gaps, strict=False)]
    return np.array(values, np.float32)[index]
