"""From label columns to classes, binary tasks or values."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import TargetKind
from cosgnn.data.labels import index_classes, is_gap
from cosgnn.data.options import DataOptions
from cosgnn.data.readers.column import Column
from cosgnn.data.readers.table import Table, listing, plain_name
from cosgnn.data.text import as_number
from cosgnn.errors import InputError

LABEL_NAMES = ("label", "y", "class", "target")

_WORDS = {"true": 1, "yes": 1, "active": 1, "false": 0, "no": 0, "inactive": 0}
_MOST_FRACTIONAL_CLASSES = 10


class Targets(NamedTuple):
    kind: TargetKind
    labels: NDArray[Any]
    classes: tuple[str, ...]


def no_targets(graphs: int) -> Targets:
    return Targets("none", np.empty((graphs, 0), np.float32), ())


def label_columns(table: Table, options: DataOptions) -> list[Column]:
    if options.unlabelled:
        return []
    names = options.label_columns or [n for n in table.names if plain_name(n) in LABEL_NAMES]
    if not options.label_columns and len(names) != 1:
        has = f"It has: {listing(table.names)}." if table.names else "It has none."
        raise InputError(
            f"{table.place}: cannot tell which {table.noun} to predict. {has} Name it with "
            "label_columns (--label-columns), or call it 'label'."
        )
    if not (columns := table.columns(names)):
        raise InputError(f"{table.place}: {listing(names)} holds no values. Give each a label.")
    return columns


def unusable_labels(columns: list[Column], regression: bool) -> dict[int, str]:
    """The rows to skip, with the reason. Among several binary tasks, gaps are expected."""
    if regression and columns:
        parsed = [column.numbers() for column in columns]
        absent = np.flatnonzero(np.all([np.isnan(values) for values, _ in parsed], axis=0))
        reasons = dict.fromkeys(absent.tolist(), "no label")
        for column, (_, wrong) in zip(columns, parsed, strict=True):
            reasons |= {
                row: f"{column.name} {text[:40]!r} is not a finite number"
                for row, text in wrong.items()
            }
        return reasons
    if len(columns) != 1:
        return {}
    texts, index = columns[0].distinct()
    gaps = np.array([is_gap(text) for text in texts], bool)
    return dict.fromkeys(np.flatnonzero(gaps[index]).tolist(), "no label")


def read_targets(columns: list[Column], rows: NDArray[np.int64], regression: bool) -> Targets:
    """The labels of those rows."""
    if not columns:
        return no_targets(len(rows))
    if len(columns) == 1 and not regression:
        return _classes(columns[0].take(rows))
    labels = np.empty((len(rows), len(columns)), np.float32)
    for position, column in enumerate(columns):
        labels[:, position] = column.numbers()[0][rows] if regression else _task(column.take(rows))
    return Targets("values" if regression else "tasks", labels, tuple(c.name for c in columns))


def _classes(column: Column) -> Targets:
    texts, index = column.distinct()
    _, first, counts = np.unique(index, return_index=True, return_counts=True)
    if len(texts) > _MOST_FRACTIONAL_CLASSES or 2 * len(texts) > len(index):
        numbers = [as_number(text.replace(",", ".")) for text in texts]
        fractions = [i for i, number in enumerate(numbers) if number and number % 1 > 0]
        if fractions:
            raise column.error(
                first[fractions[0]],
                f"{texts[fractions[0]]} and {len(texts) - 1:,} other values look like "
                "measurements, not classes. Ask for regression, or name another label.",
            )
    # A column of whole numbers with gaps is often saved as 1.0.
    texts = [re.sub(r"^(-?\d+)\.0+$", r"\1", text) for text in texts]
    labels, classes = index_classes(
        texts, counts.tolist(), lambda i: column.where(int(first[i])).rpartition(", ")[::2]
    )
    return Targets("classes", labels[index], classes)


def _task(column: Column) -> NDArray[np.float32]:
    texts, index = column.distinct()
    values = [np.nan if is_gap(t) else _WORDS.get(t.lower(), as_number(t)) for t in texts]
    # With both 0 and -1, the latter may well mean "not measured".
    allowed = (1, 0) if 0 in values else (1, -1)
    for position, value in enumerate(values):
        if value not in allowed and not is_gap(texts[position]):
            raise column.error(
                int(np.argmax(index == position)),
                f"{texts[position][:40]!r} is not 0, 1 or empty. Several label columns are read as "
                "binary tasks; otherwise name just one, or ask for regression.",
            )
    return np.maximum(np.array(values, np.float32), 0)[index]
