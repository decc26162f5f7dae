"""Recognises the different spellings of one method or data set."""

import re
import unicodedata
from collections.abc import Callable

import pandas as pd

_SHORT_FORMS = {
    "d&d": "dd",
    "imdb-b": "imdb-binary",
    "imdb-m": "imdb-multi",
    "reddit-b": "reddit-binary",
    "rdt-b": "reddit-binary",
    "reddit-m5k": "reddit-multi-5k",
    "rdt-m5k": "reddit-multi-5k",
}


def method_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def dataset_key(name: str) -> str:
    key = re.sub(r"[_ –]", "-", method_key(name))
    return _SHORT_FORMS.get(key, key)


def unify(names: pd.Series, places: pd.DataFrame, key: Callable[[str], str]) -> pd.Series:
    """Give names with one key their commonest spelling.

    Spellings that fill the same place (rGIN and RGIN, both on MUTAG) are different names.
    """
    counts = names.value_counts()
    spellings: dict[str, list[str]] = {}
    for name in sorted(counts.index, key=lambda name: (-counts[name], name)):
        spellings.setdefault(key(name), []).append(name)
    chosen = {name: name for name in counts.index}
    for group in spellings.values():
        if len(group) > 1:
            filled = pd.concat([places[names == name].drop_duplicates() for name in group])
            if not filled.duplicated().any():
                chosen.update(dict.fromkeys(group, group[0]))
    return names.map(chosen).astype(object)
