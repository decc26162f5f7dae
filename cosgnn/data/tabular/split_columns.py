"""Columns that decide the split: each graph's group, set or fold."""

import re

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.splits import MIN_FOLDS, Split
from cosgnn.data.splits.folds import number_by_appearance, rotate_parts
from cosgnn.data.tabular.column import SourceColumn
from cosgnn.data.tabular.labels import category_code
from cosgnn.errors import InputError
from cosgnn.text import listing, plain_name

SPLIT_NAMES = ("split", "splits", "set", "subset", "partition", "fold", "cvfold", "traintest")
"""What columns that hold a split tend to be called."""

_ROLES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SHORT_ROLES = {
    **dict.fromkeys(("tr", "trn"), "train"),
    **dict.fromkeys(("va", "vl", "vld", "validate", "development"), "validation"),
    **dict.fromkeys(("te", "ts", "tst"), "test"),
}
_MOST_FOLDS = 100


def read_groups(column: SourceColumn, version: int) -> NDArray[np.int64]:
    """Number each graph's group, ignoring letter case. A graph without one is its own group."""
    texts, index = column.distinct()
    groups = _numbered(texts)[index]
    alone = np.flatnonzero(np.array([not text for text in texts], bool)[index])
    groups[alone] = len(texts) + np.arange(len(alone))
    return groups if version < 2 else number_by_appearance(groups)


def read_splits(column: SourceColumn, version: int) -> tuple[Split, ...]:
    """Read one fold from the names of sets, or a cross-validation from the numbers of folds."""
    texts, index = column.distinct()
    roles = [_role(plain_name(text), version) for text in texts]
    if not any(roles) and MIN_FOLDS <= len(texts) <= _MOST_FOLDS:
        part = _numbered(texts)[index]
        if part.max() + 1 >= MIN_FOLDS:
            part = part if version < 2 else _folds(column, texts, index, part)
            return tuple(rotate_parts(part, int(part.max()) + 1))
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


def _numbered(texts: list[str]) -> NDArray[np.int64]:
    """Number the texts from 0. Those that differ only in letter case get the same number."""
    return np.unique([category_code(text.casefold()) for text in texts], return_inverse=True)[1]


def _role(name: str, version: int) -> str | None:
    if version < 2:
        return _ROLES.get(name)
    return (_ROLES | _SHORT_ROLES).get(re.sub(r"(data|sub)?(set|data|split)$|\.$", "", name))


def _folds(
    column: SourceColumn, texts: list[str], index: NDArray[np.int32], part: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Number each graph's fold.

    Values that may be the names of sets are refused. Every fold is trained on in its turn, so a
    test set that was taken for a fold would leak.
    """
    numbers = [re.fullmatch(r"(\D*?)(-?\d+)(\.0+)?", text) for text in texts]
    is_numbered = all(numbers) and len({plain_name(match[1]) for match in numbers if match}) == 1
    is_named_set = any(re.search(r"train|test|valid|hold|held", text.lower()) for text in texts)
    if is_numbered:
        values = np.array([int(match[2]) for match in numbers if match])[index]
        # As in scikit-learn, fold -1 is always trained on.
        part = np.unique(values, return_inverse=True)[1] - (values.min() == -1)
    sizes = np.bincount(part[part >= 0])
    are_three_words = len(sizes) == 3 and not is_numbered and max(map(len, texts)) > 1
    is_uneven = 2 * sizes.max() >= sizes.sum()
    if is_uneven or are_three_words or (is_named_set and not is_numbered):
        raise column.error(
            0,
            f"{listing(texts)} could be sets to train, validate and test on, or folds that take "
            "turns. Call sets train, validation and test; number folds, of like size; or, to "
            "keep equal values together, name the column with group_column (--group-column).",
        )
    return part if is_numbered else number_by_appearance(part)
