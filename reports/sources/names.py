"""Spellings of one name."""

import re
import unicodedata
from collections.abc import Callable, Collection

import pandas as pd

from reports.sources.published.numbers import FOOTNOTE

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
_REGRESSION_SETS = re.compile(
    r"(ogbg-)?(mol)?(zinc|aqsol|esol|freesolv|lipo(philicity)?|qm[789]b?|alchemy|pcqm4m(v2)?"
    r"|peptides?-struct)(-?(\d+k|full|subset))?"
)

_AVERAGE = r"(avg|average|mean|overall|total)"
SUMMARIES = rf"{_AVERAGE}|({_AVERAGE} )?(rank(ing|s)?|std|sd)|p ?val(ue)?s?|p holm"
"""What a table computes from its other rows or columns."""
_QUANTITY = (
    r"times?|runtime|latency|throughput|speed ?up|speed|memory|mem|v?ram|params?|parameters|epochs?"
    r"|[gmt]?flops|macs|cost|hours|seconds|(model|batch|data ?set|graph) size|layers|wins"
    r"|graphs|classes|nodes|vertices|edges|tasks|(avg|average|mean|max) degree"
    r"|rank(ing|s)?|difference|diff|improvement|gain|δ|year"
)
_QUALIFIER = (
    rf"{_AVERAGE}|max|min|median|num|number|n|of|per|in|rel|relative|train|training|test|testing"
    r"|inference|run|running|wall|clock|peak|gpu|cpu|model|trainable|graph|preprocessing"
    r"|s|secs?|ms|mins|minutes|h|hrs?|k|m|g|x|[kmg]i?b|millions?|x10"
)
ASIDES = (
    rf"{SUMMARIES}|{_AVERAGE} (acc|accuracy|score)|no|index|(train|training|inference) (s|ms|h)"
    rf"|(({_QUALIFIER}) )*({_QUANTITY})( ({_QUALIFIER}|{_QUANTITY}))*|(number|num|no) of .+"
)
"""All that papers print beside the scores: a quantity, with words that only qualify it."""


def _words(name: str) -> str:
    spelt_out = re.sub(r"^(#|no\.)(?= ?\D)", "number of ", name.casefold())
    return " ".join(re.findall(r"[^\W_]+", spelt_out))


def is_aside(name: str) -> bool:
    return re.fullmatch(ASIDES, _words(name)) is not None


def find_titles(names: Collection[str], pattern: str) -> list[str]:
    """The names that match `pattern` in any case and punctuation, unless all do."""
    words = {name: _words(without_marks(name)) for name in names}
    # Beside Max or Sum, Mean is a readout.
    readouts = {"mean", "average", "avg"} if {"max", "sum"} & set(words.values()) else set()
    found = [n for n, word in words.items() if re.fullmatch(pattern, word) and word not in readouts]
    return found if len(found) < len(names) else []


def without_marks(name: str) -> str:
    return FOOTNOTE.sub("", name).strip(" *†‡") or name


def method_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def dataset_key(name: str) -> str:
    key = re.sub(r"[_ –]", "-", method_key(name))
    return _SHORT_FORMS.get(key, key)


def looks_like_dataset(name: str) -> bool:
    return _COMMON_DATASETS.fullmatch(dataset_key(name)) is not None


def is_regression_set(name: str) -> bool:
    return _REGRESSION_SETS.fullmatch(dataset_key(name.partition(" (")[0])) is not None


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
