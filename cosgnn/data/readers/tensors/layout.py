"""Which columns of PyG's `x` and `edge_attr` are one-hot blocks, labels and attributes."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.errors import InputError

UNKNOWN_LABEL = -1
"""The label of a row in which a one-hot block has no 1."""

_LEAST_LABELLED = 0.9
"""A block is one-hot if this share of its rows has a 1. The others may have rare labels that the
encoding left out."""
_SPAN = re.compile(r"(\w+)\[(\d+):(\d+)\] (attributes|labels|one-hot|unseen)")
# How many codes each column has in PyG's `from_smiles` or in the Open Graph Benchmark.
_MOLECULE_CODES = {"x": (119, 9, 12, 12, 10, 6, 8, 2, 2), "edge_attr": (22, 6, 2)}


class Span(NamedTuple):
    """Neighbouring columns of a tensor that are read alike."""

    key: str
    start: int
    stop: int
    kind: str
    """attributes, labels or one-hot. Columns at either end of a one-hot block that were always 0
    may belong to something else, so they are also "unseen", and are not read."""

    def __str__(self) -> str:
        return f"{self.key}[{self.start}:{self.stop}] {self.kind}"


def parse_layout(layout: Sequence[str]) -> list[Span]:
    spans = []
    for text in layout:
        if not (match := _SPAN.fullmatch(text)) or int(match[2]) >= int(match[3]):
            raise InputError(f"tensor_layout has {text!r}. Write each part as in 'x[0:7] one-hot'.")
        spans.append(Span(match[1], int(match[2]), int(match[3]), match[4]))
    return spans


def layout_by_type(key: str, values: NDArray[Any]) -> list[Span]:
    """Integers are labels and floats are attributes."""
    return [Span(key, 0, values.shape[1], "attributes" if values.dtype.kind == "f" else "labels")]


def find_layout(key: str, values: NDArray[Any], of_molecules: bool) -> list[Span]:
    """One-hot blocks are labels, and the other columns go by their type.

    Args:
        of_molecules: The nodes have the usual codes of atoms.
    """
    (whole,) = layout_by_type(key, values)
    if of_molecules and are_molecule_codes(key, values):
        return [whole._replace(kind="labels")]
    # Among integer codes, a 0 or a 1 is just another code.
    if not values.size or (whole.kind == "labels" and values.max() > 1):
        return [whole]
    is_one = np.asfortranarray(values == 1)
    is_binary = (is_one | (values == 0)).all(axis=0)
    # A tensor that is one block may have rows without a label, or the same label in all.
    if whole.stop > 1 and is_binary.all() and np.count_nonzero(is_one, axis=1).max() == 1:
        return _one_hot(key, 0, is_one.any(axis=0))

    spans: list[Span] = []
    # TUDataset puts attributes first, so the search starts from the last column.
    stop = done = whole.stop
    while stop > 0:
        start, labelled = stop, np.zeros(len(values), bool)
        while start and is_binary[start - 1] and not (labelled & is_one[:, start - 1]).any():
            start -= 1
            labelled |= is_one[:, start]
        is_used = is_one[:, start:stop].any(axis=0)
        if is_used.sum() < 2 or labelled.mean() < _LEAST_LABELLED:
            stop -= 1
            continue
        others = [whole._replace(start=stop, stop=done)] if stop < done else []
        spans = [*_one_hot(key, start, is_used), *others, *spans]
        stop = done = start
    return [whole._replace(stop=done), *spans] if done else spans


def _one_hot(key: str, start: int, is_used: Any) -> list[Span]:
    stop, (first, last) = start + len(is_used), (start + np.flatnonzero(is_used)[[0, -1]]).tolist()
    ends = Span(key, start, first, "unseen"), Span(key, last + 1, stop, "unseen")
    return [Span(key, start, stop, "one-hot"), *(end for end in ends if end.start < end.stop)]


def are_molecule_codes(key: str, values: NDArray[Any]) -> bool:
    """Whether these floats were the integer codes of atoms or bonds before a call of `.float()`."""
    limits = _MOLECULE_CODES[key]
    if values.dtype.kind != "f" or values.shape[1] != len(limits) or not len(values):
        return False
    is_code = (values >= 0) & (values < limits) & (values == values.round())
    # An atom's first code stands for its element, which one-hot columns could not hold.
    return bool(is_code.all() and (key != "x" or values[:, 0].max() > 1))


def apply_layout(
    spans: Sequence[Span], values: NDArray[Any], where: Callable[[int], str]
) -> dict[str, NDArray[Any]]:
    """Divide a tensor into "labels" and "attributes", leaving out a kind that has no column.

    `where` names the graph of a row in messages.
    """
    key, width = spans[0].key, max(span.stop for span in spans)
    if not len(values):
        values = values.reshape(0, width)
    if values.shape[1] != width:
        raise InputError(
            f"{where(0)}: {key} has {values.shape[1]} columns, but is read as "
            f"{', '.join(map(str, spans))}. Encode it as the training graphs were."
        )
    found: dict[str, list[NDArray[Any]]] = {}
    for span in spans:
        columns = values[:, span.start : span.stop]
        if span.kind == "one-hot":
            is_seen = np.ones(width, bool)
            for other in (other for other in spans if other.kind == "unseen"):
                is_seen[other.start : other.stop] = False
            columns = _positions(span, columns * is_seen[span.start : span.stop], where)
        elif span.kind == "labels" and columns.dtype.kind == "f":
            _refuse((columns % 1 != 0).any(axis=1), span, "holds a fraction", where)
        if span.kind != "unseen":
            found.setdefault(span.kind.replace("one-hot", "labels"), []).append(columns)
    return {
        kind: parts[0] if len(parts) == 1 else np.hstack(parts) for kind, parts in found.items()
    }


def _positions(span: Span, block: NDArray[Any], where: Callable[[int], str]) -> NDArray[np.int64]:
    is_one = block == 1
    ones = np.count_nonzero(is_one, axis=1)
    _refuse((~is_one & (block != 0)).any(axis=1), span, "holds more than 0 and 1", where)
    _refuse(ones > 1, span, "has several ones", where)
    return np.where(ones, is_one.argmax(axis=1), UNKNOWN_LABEL)[:, None]


def _refuse(is_wrong: Any, span: Span, cause: str, where: Callable[[int], str]) -> None:
    if is_wrong.any():
        raise InputError(
            f"{where(int(is_wrong.argmax()))}: a row of {span.key}[{span.start}:{span.stop}] "
            f"{cause}, but those columns are read as {span.kind}. Encode them as the training "
            "graphs were."
        )


def layout_notes(owner: str, spans: Sequence[Span], values: NDArray[Any]) -> list[str]:
    """Tell the user how a tensor was read, wherever that is not obvious from its type."""
    key = spans[0].key
    if list(spans) != layout_by_type(key, values):
        parts = {
            "one-hot": f"is one-hot, and is read as one {owner} label",
            "labels": f"is read as {owner} labels",
            "attributes": f"is read as {owner} attributes",
        }
        read = [f"{key}[{s.start}:{s.stop}] {parts[s.kind]}" for s in spans if s.kind in parts]
        return [f"{'; '.join(read)}. To keep all as numbers, name {key} with {owner}_attributes."]
    if values.dtype.kind == "f" and values.size and (values == values.round()).all():
        return [
            f"{key} holds whole numbers as floats, which are read as {owner} attributes. If they "
            f"are categories, name {key} with {owner}_labels."
        ]
    return []
