"""Labels of graphs, nodes and edges, which may be numbers or names."""

import hashlib
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.text import TextFile, as_number
from cosgnn.errors import InputError

_MISSING = {"nan", "na", "n/a", "#n/a", "null", "?"}


def read_classes(file: TextFile) -> tuple[NDArray[np.int64], tuple[str, ...]]:
    """Each line's class as an index, and the classes in order.

    Numbers are one class however they are spelt (1, +1, 1.0), and keep their first spelling.
    """
    lines = [(line, text.rstrip(",;").strip('" \t')) for line, text in file.lines()]
    first_line = {text: line for line, text in reversed(lines)}
    spellings = sorted(first_line, key=first_line.__getitem__)
    names = [text for text in spellings if as_number(text) is None]
    _check_spellings(file, spellings, names, first_line)

    classes: dict[Decimal | str, str] = {}
    key_of = {text: text if as_number(text) is None else Decimal(text) for text in spellings}
    for text, key in key_of.items():
        classes.setdefault(key, text)
    ordered = sorted(classes, key=classes.__getitem__) if names else sorted(classes)
    index = {key: position for position, key in enumerate(ordered)}
    labels = np.array([index[key_of[text]] for _, text in lines], np.int64)
    return labels, tuple(classes[key] for key in ordered)


def read_categories(file: TextFile) -> NDArray[np.int64]:
    """Node or edge labels, [rows, columns].

    Whole numbers stay as they are. In a column of names (C, N, O), each becomes a number made
    from the name alone, so that it means the same in every file.
    """
    try:
        return file.numbers(np.int64)
    except InputError:
        columns = list(zip(*(cells for _, cells in file.rows(skip_headings=False)), strict=True))
        codes = [_codes(set(column)) for column in columns]
        if not all(codes):
            raise
    coded = [[code[cell] for cell in column] for code, column in zip(codes, columns, strict=True)]
    return np.array(coded, np.int64).T


def _codes(cells: set[str]) -> dict[str, int]:
    """The number for each cell of a column; nothing unless all are names or all are digits."""
    if all(cell.removeprefix("-").isdecimal() and len(cell) < 19 for cell in cells):
        return {cell: int(cell) for cell in cells}
    if all(cell and as_number(cell) is None for cell in cells):
        return {cell: int(hashlib.sha256(cell.encode()).hexdigest()[:13], 16) for cell in cells}
    return {}


def _check_spellings(
    file: TextFile, spellings: list[str], names: list[str], first_line: dict[str, int]
) -> None:
    for text in spellings:
        # Among names, NA may well be one.
        if text.lower() in _MISSING and (len(names) < len(spellings) or text == "?"):
            raise file.error(
                first_line[text], f"the class is missing ({text!r}). Give every graph a class."
            )
    by_lower_case: dict[str, str] = {}
    for text in names:
        cells = text.replace(",", " ").replace(";", " ").split()
        if all(as_number(cell) is not None for cell in cells):
            raise file.error(
                first_line[text], f"{text[:40]!r} is several values. Give each graph one class."
            )
        if (other := by_lower_case.setdefault(text.lower(), text)) != text:
            raise file.error(
                first_line[text],
                f"{text!r} differs from {other!r} (line {first_line[other]}) only in letter case. "
                "Spell them alike if they are one class, and rename one if they are two.",
            )
