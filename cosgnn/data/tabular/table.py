"""Named columns, whether they come from a file or from objects' attributes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cosgnn.data.tabular.column import SourceColumn
from cosgnn.errors import InputError
from cosgnn.text import listing, plain_name


@dataclass(frozen=True)
class SourceTable:
    """A table whose columns are converted only when they are looked up."""

    place: str
    names: Sequence[str]
    length: int
    cells: Callable[[int], pa.Array]
    """Gives the cells of the column at a position."""
    where: Callable[[int], str]
    """Gives the place of a row, such as a file and a line, for messages."""
    noun: str = "column"
    used: set[str] = field(default_factory=set)
    """The names of the columns that have been looked up."""

    def find(self, *names: str | None) -> SourceColumn | None:
        """Find the first of these columns that the table has, ignoring letter case and spacing."""
        for name in filter(None, names):
            found = [i for i, own in enumerate(self.names) if own == name] or [
                i for i, own in enumerate(self.names) if plain_name(own) == plain_name(name)
            ]
            if len(found) > 1:
                raise InputError(f"{self.place} has {len(found)} {self.noun}s {name!r}. Keep one.")
            if found:
                self.used.add(self.names[found[0]])
                return SourceColumn(self.names[found[0]], self.cells(found[0]), self.where)
        return None

    def column(self, name: str, *others: str, remedy: str = "") -> SourceColumn:
        """As `find`, but a missing column is an error, whose message ends with `remedy`."""
        if column := self.find(name, *others):
            return column
        close = get_close_matches(name, self.names, n=1)
        remedy = remedy or (f"Did you mean {close[0]!r}?" if close else "Name one of those.")
        has = f"It has: {listing(self.names)}. {remedy}" if self.names else "It has none; add it."
        raise InputError(f"{self.place} has no {self.noun} {name!r}. {has}")

    def columns(self, names: Iterable[str]) -> list[SourceColumn]:
        return [part for name in names for part in self.column(name).parts()]

    def select(self, rows: slice | NDArray[np.bool_]) -> "SourceTable":
        """A table of some of the rows, which messages still name by their place in the source."""
        kept = np.arange(self.length)[rows]
        return replace(
            self,
            length=len(kept),
            cells=lambda position: self.cells(position).take(kept),
            where=lambda row: self.where(int(kept[row])),
        )


def attribute_table(
    place: str, rows: Sequence[Mapping[Any, Any]], where: Callable[[int], str]
) -> SourceTable:
    """Make a table of dictionaries, with a column for each key that any of them has."""
    keys = list(dict.fromkeys(chain.from_iterable(rows)))

    def cells(position: int) -> pa.Array:
        key = keys[position]
        return _to_cells([row.get(key) for row in rows])

    return SourceTable(place, [str(key) for key in keys], len(rows), cells, where, "attribute")


def frame_table(frame: Any) -> SourceTable:
    """Make a table of a pandas DataFrame. Messages count its rows from 0."""

    def cells(position: int) -> pa.Array:
        column = frame.iloc[:, position]
        return _to_cells(column.astype(object).where(column.notna(), None).tolist())

    names = [str(name) for name in frame.columns]
    return SourceTable("The DataFrame", names, len(frame), cells, "DataFrame, row {}".format)


def _to_cells(values: list[Any]) -> pa.Array:
    """Convert values to numbers, text, or vectors of either. Arrays and tensors are flattened."""
    if not set(map(type, values)) <= {int, float, str, bool, type(None)}:
        values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
        if any(isinstance(value, list | tuple) for value in values):
            values = [None if value is None else _flat(value) for value in values]
            if all(value is None or len(value) == 1 for value in values):
                values = [value and value[0] for value in values]
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # Values of mixed types all become text.
        return pa.array([_as_text(value) for value in values])


def _flat(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value]
    is_nested = value and isinstance(value[0], list | tuple)
    return [item for part in value for item in _flat(part)] if is_nested else list(value)


def _as_text(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return None if value is None else str(value)
