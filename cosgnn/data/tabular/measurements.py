"""The columns that qualify a measured value in assay tables: its relation and its unit."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.tabular.column import SourceColumn
from cosgnn.data.tabular.label_words import is_gap
from cosgnn.data.tabular.table import SourceTable
from cosgnn.text import listing, plain_name

_RELATIONS = ("relation", "qualifier", "operator", "modifier")
_UNITS = ("units", "unit", "uom")


def bounds(table: SourceTable, column: SourceColumn) -> dict[int, str]:
    """The rows whose value is only a bound, as ChEMBL's '>' says, each with its relation."""
    if not (relation := _qualifier(table, column, _RELATIONS, -1)):
        return {}
    texts, index = relation.distinct()
    signs = [text.strip("'\" ") for text in texts]
    is_bound = np.array([sign.startswith(("<", ">", "≤", "≥")) for sign in signs], bool)
    return {row: signs[index[row]] for row in np.flatnonzero(is_bound[index]).tolist()}


def check_one_unit(table: SourceTable, column: SourceColumn, rows: NDArray[np.int64]) -> None:
    """Refuse a column whose values in these rows are in several units."""
    if not (units := _qualifier(table, column, _UNITS, 1)):
        return
    texts, index = (units := units.take(rows)).distinct()
    first: dict[str, int] = {}
    for position, text in enumerate(texts):
        if not is_gap(text):
            plain = unicodedata.normalize("NFKC", text).casefold().replace("\u03bc", "u")
            first.setdefault(plain, position)
    if len(positions := list(first.values())) > 1:
        raise units.error(
            int(np.argmax(index == positions[1])),
            f"{column.name} is in several units ({listing([texts[i] for i in positions])}). "
            "Convert the values to one unit, or remove the other rows.",
        )


def _qualifier(
    table: SourceTable, column: SourceColumn, kinds: tuple[str, ...], side: int
) -> SourceColumn | None:
    """Find the column that gives the relation or the unit of a column of values.

    It is named after the values, as "Standard Units" is after "Standard Value". Otherwise it has a
    general name, and stands on the given `side` of the values (-1 before, 1 after) or at the end of
    the table.
    """
    stem = plain_name(re.sub(r"\s*[(\[].*[)\]]$", "", column.name)).removesuffix("value")
    names, general = list(table.names), [p + kind for p in ("", "standard") for kind in kinds]
    at = names.index(column.name) if column.name in names else len(names) + 1
    is_last = all(plain_name(name) in (*_RELATIONS, *_UNITS) for name in names[at + 1 :])
    beside = [name for i, name in enumerate(names) if i == at + side or (is_last and i > at)]
    return table.find(
        *(stem + kind for kind in kinds), *(n for n in beside if plain_name(n) in general)
    )
