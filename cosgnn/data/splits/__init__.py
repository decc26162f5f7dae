"""Which graphs train, validate and test. `cosgnn.data.partition` picks the kind of split."""

from cosgnn.data.splits.folds import MIN_FOLDS, random_words, stratified_folds
from cosgnn.data.splits.split import Split, splits_fingerprint, usual_split

__all__ = [
    "MIN_FOLDS",
    "Split",
    "random_words",
    "splits_fingerprint",
    "stratified_folds",
    "usual_split",
]
