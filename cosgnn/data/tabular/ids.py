"""Matching the ids of several tables, which may spell them differently."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cosgnn.data.options import DataOptions
from cosgnn.errors import InputError

_MOST_UNMATCHED = 0.1


class Matched(NamedTuple):
    ids: pa.Array
    """The distinct ids in order of appearance, each as it was first spelt."""
    positions: list[NDArray[np.int64]]
    """For each table, the position of each of its ids in `ids`."""
    notes: list[str]


def match_ids(tables: Sequence[pa.Array], what: str, options: DataOptions) -> Matched:
    """Ids that differ in leading zeros or letter case are one, unless some table has both.

    Args:
        tables: The ids of each table, which may repeat.
    """
    spellings = pa.concat_arrays(tables)
    encoded = (_in_digits(spellings) if options.version > 1 else spellings).dictionary_encode()
    ids, position = encoded.dictionary, encoded.indices.to_numpy().astype(np.int64)
    positions = np.split(position, np.cumsum([len(table) for table in tables[:-1]], dtype=int))
    if options.version == 1 or len(ids) == positions[0].max(initial=-1) + 1:
        return Matched(ids, positions, [])

    folded = pc.replace_substring_regex(pc.utf8_lower(ids), r"(^|[^\d.])0+(\d)", r"\1\2")
    key = folded.dictionary_encode().indices.to_numpy()
    is_ambiguous = np.zeros(len(ids), bool)
    for own in positions:
        is_ambiguous |= np.bincount(key[np.unique(own)], minlength=len(ids)) > 1
    first = np.unique(key, return_index=True)[1]
    same = np.where(is_ambiguous[key], np.arange(len(ids)), first[key])
    notes = [
        f"The {what} ids are matched whatever their leading zeros and letter case: "
        f"{ids[other].as_py()!r} is {ids[same[other]].as_py()!r}."
        for other in np.flatnonzero(same != np.arange(len(ids)))[:1]
    ]
    kept, merged = np.unique(same, return_inverse=True)
    return Matched(ids.take(kept), [merged[own] for own in positions], notes)


def _in_digits(ids: pa.Array) -> pa.Array:
    """Write out ids with an exponent. R writes 100000 as 1e+05, and NumPy writes all numbers so."""
    has_exponent = pc.match_substring_regex(ids, r"^\d(\.\d+)?[eE]\+[01]?\d$")
    numbers = map(Decimal, ids.filter(has_exponent).to_pylist())
    digits = [f"{number.normalize():f}" for number in numbers]
    return pc.replace_with_mask(ids, has_exponent, pa.array(digits, ids.type)) if digits else ids


def whole_numbers(ids: pa.Array) -> NDArray[np.int64] | None:
    """The ids as integers, or None unless all of them are whole numbers."""
    if not pc.all(pc.match_substring_regex(ids, r"^-?\d{1,18}$")).as_py():
        return None
    return ids.cast(pa.int64()).to_numpy()


def refuse_mismatch(
    ids: pa.Array,
    listed: int,
    has_graph: NDArray[np.bool_],
    places: tuple[str, str],
    options: DataOptions,
) -> None:
    """Refuse ids that are out of step, which leaves both labels and graphs without a match.

    Args:
        listed: How many of the ids, from the first, are in the table of labels.
        places: Where the labels are, and the graphs.
    """
    lost, unlisted = np.flatnonzero(~has_graph[:listed]), len(ids) - listed
    if options.version == 1 or options.unlabelled or not len(lost) or not unlisted:
        return
    if listed > 2 and (numbers := whole_numbers(ids)) is not None:
        labelled, graphs = np.sort(numbers[:listed]), np.sort(numbers[has_graph])
        shifts = set(labelled - graphs) if len(graphs) == listed else set()
        if len(shifts) == 1 and 0 not in shifts:
            raise InputError(
                f"{places[0]} counts the graphs from {labelled[0]}, but {places[1]} from "
                f"{graphs[0]}, so labels would go to the wrong graphs. Number them alike."
            )
    if min(len(lost), unlisted) > max(1, _MOST_UNMATCHED * min(listed, int(has_graph.sum()))):
        raise InputError(
            f"The graph ids do not match: {len(lost):,} in {places[0]}, such as "
            f"{ids[lost[0]].as_py()!r}, are not in {places[1]}, where {unlisted:,} others, such "
            f"as {ids[listed].as_py()!r}, have no label. Spell them alike or, if they are "
            "different graphs, remove the labels that have no graph."
        )
