"""Tells what a row or column is from its heading: a data set, or something that is no score."""

import re
from collections.abc import Collection

from reports.sources.names import dataset_key
from reports.sources.published.numbers import FOOTNOTE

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
NON_SCORES = (
    rf"{SUMMARIES}|{_AVERAGE} (acc|accuracy|score)|no|index|(train|training|inference) (s|ms|h)"
    rf"|(({_QUALIFIER}) )*({_QUANTITY})( ({_QUALIFIER}|{_QUANTITY}))*|(number|num|no) of .+"
)
"""Matches the headings of what papers print beside the scores, such as "Training time (s)"."""


def _words(name: str) -> str:
    spelt_out = re.sub(r"^(#|no\.)(?= ?\D)", "number of ", name.casefold())
    return " ".join(re.findall(r"[^\W_]+", spelt_out))


def is_non_score(name: str) -> bool:
    return re.fullmatch(NON_SCORES, _words(name)) is not None


def find_titles(names: Collection[str], pattern: str) -> list[str]:
    """The names that match `pattern` in any case and punctuation, unless all do."""
    words = {name: _words(without_marks(name)) for name in names}
    # Next to a row called "Max" or "Sum", "Mean" names a readout and is not a summary.
    readouts = {"mean", "average", "avg"} if {"max", "sum"} & set(words.values()) else set()
    found = [n for n, word in words.items() if re.fullmatch(pattern, word) and word not in readouts]
    return found if len(found) < len(names) else []


def without_marks(name: str) -> str:
    name = re.sub(r"(?<![\w-])R(²|\$?\^\{?2\}?)", "R2", name)  # That 2 is no footnote.
    return FOOTNOTE.sub("", name).strip(" *†‡") or name


def looks_like_dataset(name: str) -> bool:
    return _COMMON_DATASETS.fullmatch(dataset_key(name)) is not None


def is_regression_set(name: str) -> bool:
    return _REGRESSION_SETS.fullmatch(dataset_key(name.partition(" (")[0])) is not None
