"""Labels of graphs, nodes and edges, which may be numbers or names."""

import hashlib
import math
import re
import unicodedata
from decimal import Decimal
from itertools import dropwhile

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.text import TextFile, as_number
from cosgnn.errors import InputError

_MISSING = {"nan", "na", "n/a", "#n/a", "null", "?"}


def class_lines(file: TextFile) -> list[tuple[int, str]]:
    """The number and text of each line that gives a class; numbers may have a heading."""
    lines = [(line, text.rstrip(",; \t")) for line, text in file.lines()]
    below = list(dropwhile(lambda line: as_number(line[1].strip('"')) is None, lines))
    spellings = {text.strip('"') for _, text in below}
    is_numeric = below and all(as_number(text) is not None for text in spellings)
    headings = [text for _, text in lines[: len(lines) - len(below)]]
    # A name that repeats is a class, in a file that is sorted by class.
    return below if is_numeric and len(set(headings)) == len(headings) else lines


def read_classes(file: TextFile) -> tuple[NDArray[np.int64], tuple[str, ...]]:
    """Each graph's class as an index, and the classes in order.

    A number is one class however it is spelt (1, +1, 1.0), and keeps its first spelling.
    """
    lines = class_lines(file)
    key_of: dict[str, Decimal | str] = {}
    classes: dict[Decimal | str, tuple[str, int]] = {}
    for line, text in lines:
        if text not in key_of:
            name = _class_name(file, line, text)
            number = as_number(name)
            is_number = number is not None and math.isfinite(number)
            key_of[text] = key = Decimal(name) if is_number else name.lower()
            first_name, first_line = classes.setdefault(key, (name, line))
            if not is_number and name != first_name:
                raise file.error(
                    line,
                    f"{name!r} differs from {first_name!r} (line {first_line}) only in letter "
                    "case. Spell them alike if they are one class; rename one if they are two.",
                )

    names = [key for key in classes if isinstance(key, str)]
    keys = [key_of[text] for _, text in lines]
    # Among numbers, NA or a lone word is a gap or a slip. Among names, NA may well be one.
    for key in names if len(names) < len(classes) else {"?", "nan"}.intersection(names):
        if key in _MISSING or (len(names) == 1 and keys.count(key) == 1):
            name, line = classes[key]
            raise file.error(line, f"{name[:40]!r} is not a class. Give every graph its class.")

    ordered = sorted(classes, key=classes.__getitem__) if names else sorted(classes)
    index = {key: position for position, key in enumerate(ordered)}
    labels = np.array([index[key] for key in keys], np.int64)
    return labels, tuple(classes[key][0] for key in ordered)


def read_categories(file: TextFile) -> NDArray[np.int64]:
    """Node or edge labels, [rows, columns].

    Whole numbers stay as they are. In a column of names (C, N, O), each becomes a number made
    from the name alone, so that it means the same in every file.
    """
    layout = file.layout(skip_headings=False)
    try:
        return file.numbers(np.int64)
    except InputError:
        _, first_row = next(file.rows(layout))
        if all(as_number(cell) is not None for cell in first_row):
            raise
        columns = list(zip(*(cells for _, cells in file.rows(layout)), strict=True))
        codes = [_codes(set(column)) for column in columns]
        if not all(codes):
            raise
    coded = [[code[cell] for cell in column] for code, column in zip(codes, columns, strict=True)]
    return np.array(coded, np.int64).T


def _class_name(file: TextFile, line: int, text: str) -> str:
    if quoted := re.fullmatch(r'"(.*)"', text):
        text = quoted[1].replace('""', '"').strip()
    elif re.search(r"[,;\t]|^[-+.\d]+( +[-+.\d]+)+$", text):
        raise file.error(
            line,
            f"{text[:40]!r} is several values. Give each graph one class, and put a name that has "
            "a comma in double quotes.",
        )
    return unicodedata.normalize("NFC", text)


def _codes(cells: set[str]) -> dict[str, int]:
    """The number for each cell of a column; nothing unless all are names or all are digits."""
    if all(re.fullmatch(r"-?\d{1,18}", cell) for cell in cells):
        return {cell: int(cell) for cell in cells}
    if all(cell and as_number(cell) is None for cell in cells):
        return {cell: int(hashlib.sha256(cell.encode()).hexdigest()[:13], 16) for cell in cells}
    return {}
