"""Spellings of one name."""

import re
import unicodedata
from collections.abc import Callable, Collection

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
_COMMON_DATASETS = re.compile(
    r"(mutag|proteins|nci\d+|dd|enzymes|collab|imdb|reddit|ptc|bzr|cox2|dhfr|aids|zinc|ogbg)(-.*)?"
)

_AVERAGE = r"(avg|average|mean|overall|total)"
SUMMARIES = rf"{_AVERAGE}|({_AVERAGE} )?(rank(ing|s)?|std|sd)|p ?val(ue)?s?|p holm"
"""What a table computes from its other rows or columns."""
ASIDES = (
    rf"{SUMMARIES}|{_AVERAGE} (acc|accuracy|score)|difference|improvement|δ"
    r"|year|no|index|(avg )?(params|graphs|classes|nodes|edges)"
)
"""All that papers print beside the scores."""


def find_titles(names: Collection[str], pattern: str) -> list[str]:
    """The names that match `pattern` in any case and punctuation, unless all do."""
    words = {name: " ".join(re.findall(r"[^\W_]+", name.casefold())) for name in names}
    # Beside Max or Sum, Mean is a readout.
    readouts = {"mean", "average", "avg"} if {"max", "sum"} & set(words.values()) else set()
    found = [n for n, word in words.items() if re.fullmatch(pattern, word) and word not in readouts]
    return found if len(found) < len(names) else []


def method_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def dataset_key(name: str) -> str:
    key = re.sub(r"[_ –]", "-", method_key(name))
    return _SHORT_FORMS.get(key, key)


def looks_like_dataset(name: str) -> bool:
    return _COMMON_DATASETS.fullmatch(dataset_key(name)) is not None


def natural_order(name: str) -> tuple[list[str], str]:
    """A sort key that ignores case and puts fold 2 before fold 10."""
    return [p.zfill(20) if p.isdigit() else p for p in re.split(r"(\d+)", name.casefold())], name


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
