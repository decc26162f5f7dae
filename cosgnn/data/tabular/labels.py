"""Labels of graphs, nodes and edges, which may be numbers or names."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from itertools import dropwhile

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.io.text import TextFile, as_number, as_whole
from cosgnn.data.options import DATA_VERSION
from cosgnn.data.tabular.label_words import (
    Key,
    answer,
    are_answers,
    is_gap,
    label_key,
    merged_names,
)
from cosgnn.errors import InputError

_LONGEST_SYMBOL = 2
"""Names this short are symbols, such as Co and CO, in which letter case matters."""


def class_lines(file: TextFile) -> list[tuple[int, str]]:
    """The number and text of each line that gives a class; numbers may have a heading."""
    lines = [(line, text.rstrip(",; \t")) for line, text in file.lines()]
    below = list(dropwhile(lambda line: as_number(line[1].strip('"')) is None, lines))
    spellings = {text.strip('"') for _, text in below}
    is_numeric = below and all(as_number(text) is not None for text in spellings)
    headings = [text for _, text in lines[: len(lines) - len(below)]]
    # A name that repeats is a class, in a file that is sorted by class.
    return below if is_numeric and len(set(headings)) == len(headings) else lines


def read_classes(
    file: TextFile, version: int = DATA_VERSION
) -> tuple[NDArray[np.int64], tuple[str, ...]]:
    """Each graph's class as an index, and the classes in order."""
    lines = class_lines(file)
    counts = Counter(text for _, text in lines)
    first_line = {text: line for line, text in reversed(lines)}
    texts = list(counts)
    labels, classes = index_classes(
        [_class_name(file, first_line[text], text) for text in texts],
        list(counts.values()),
        lambda position: (file.place, f"line {first_line[texts[position]]}"),
        version,
    )
    label_of = dict(zip(texts, labels.tolist(), strict=True))
    return np.array([label_of[text] for _, text in lines], np.int64), classes


def index_classes(
    spellings: list[str], counts: list[int], where: Callable[[int], tuple[str, ...]], version: int
) -> tuple[NDArray[np.int64], tuple[str, ...]]:
    """The class of each spelling as an index, and the classes in order.

    A class keeps its first spelling. 1, +1 and 1.0 are one; so are 1, TRUE and yes, of two classes.

    Args:
        counts: How many graphs have each spelling.
        where: The file and the line on which the spelling at a position first stands.
    """
    spellings = [unicodedata.normalize("NFC", text) for text in spellings]
    keys = list(map(label_key, spellings))
    keys = merged_names(keys) if version > 1 else keys
    are_binary = version > 1 and are_answers(keys)
    if are_binary:
        first_word = {answer(key): key for key in reversed(keys)}
        keys = [first_word[answer(key)] for key in keys]
    first: dict[Key, int] = {}
    sizes: Counter[Key] = Counter()
    for position, (name, key) in enumerate(zip(spellings, keys, strict=True)):
        sizes[key] += counts[position]
        earlier = first.setdefault(key, position)
        is_symbol = isinstance(key, str) and len(key) <= _LONGEST_SYMBOL and key != "no"
        if is_symbol and not are_binary and name != spellings[earlier]:
            raise InputError(
                f"{', '.join(where(position))}: {name!r} differs from {spellings[earlier]!r} "
                f"({where(earlier)[-1]}) only in letter case. Spell them alike if they are one "
                "class; rename one if they are two."
            )

    names = [key for key in first if isinstance(key, str)]
    # Among numbers, NA or a single word is a gap or a typo. Among names, NA may be a real class.
    for key in names if len(names) < len(first) else {"?", "nan"}.intersection(names):
        if is_gap(key) or (len(names) == 1 and sizes[key] == 1 and not are_binary):
            raise InputError(
                f"{', '.join(where(first[key]))}: {spellings[first[key]][:40]!r} is not a class. "
                "Give every graph its class."
            )

    ordered = sorted(first, key=lambda key: spellings[first[key]]) if names else sorted(first)
    index = {key: position for position, key in enumerate(ordered)}
    labels = np.array([index[key] for key in keys], np.int64)
    return labels, tuple(spellings[first[key]] for key in ordered)


def category_code(text: str, version: int = DATA_VERSION) -> int:
    """Turn a category into a number. A whole number stays as it is, and a name is hashed."""
    if (whole := as_whole(text)) is not None:
        return whole
    if text.lower() in ("false", "true"):
        return int(text.lower() == "true")
    name = unicodedata.normalize("NFC", text)
    return _name_code(name.casefold() if version > 1 and len(name) > _LONGEST_SYMBOL else name)


def read_categories(file: TextFile, version: int = DATA_VERSION) -> NDArray[np.int64]:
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
        codes = [_codes(set(column), version) for column in columns]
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
    return text


def _name_code(name: str) -> int:
    return int(hashlib.sha256(name.encode()).hexdigest()[:13], 16)


def _codes(cells: set[str], version: int) -> dict[str, int]:
    """Give each distinct cell a number. Return nothing if the column mixes names and numbers."""
    if all(re.fullmatch(r"-?\d{1,18}", cell) for cell in cells):
        return {cell: int(cell) for cell in cells}
    if all(cell and as_number(cell) is None for cell in cells):
        return {cell: _name_code(cell) if version < 2 else category_code(cell) for cell in cells}
    return {}
