"""Applies a learner to each kind of label: to the classes at once, or to one column at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache
from importlib import import_module
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from cosgnn.classical.constant import Constant, Majority
from cosgnn.classical.learner import Arrays, Estimator, Examples, Floats, Learner
from cosgnn.progress import note_progress
from cosgnn.training.scorers import Scorer, ValueScorer


@dataclass(frozen=True, eq=False)
class Stage:
    """One estimator for all outputs, or one for each. Predictions are `mean + scale * theirs`."""

    estimators: Sequence[Estimator]
    mean: Floats
    scale: Floats

    @property
    def parameters(self) -> int:
        return sum(estimator.parameters for estimator in self.estimators)

    def predict(self, rows: Floats) -> Floats:
        # A classifier of one yes-or-no column gives two probabilities, and "yes" is the last.
        width = len(self.mean) // len(self.estimators)
        columns = [estimator.predict(rows)[:, -width:] for estimator in self.estimators]
        return self.mean + self.scale * np.hstack(columns)

    def save(self) -> tuple[list[str], Arrays]:
        """Return the kind of each estimator, and all arrays."""
        arrays = {"mean": self.mean, "scale": self.scale}
        for index, estimator in enumerate(self.estimators):
            for field in fields(estimator):
                arrays[f"{index}.{field.name}"] = np.asarray(getattr(estimator, field.name))
        return [type(estimator).__name__ for estimator in self.estimators], arrays

    @classmethod
    def load(cls, learner: Learner, kinds: Sequence[str], arrays: Arrays) -> Self:
        offered: tuple[type[Estimator], ...] = (Constant, *learner.estimators)
        known = {kind.__name__: kind for kind in offered}
        estimators = [
            kind(**{field.name: arrays[f"{index}.{field.name}"] for field in fields(kind)})
            for index, kind in enumerate(known[name] for name in kinds)
        ]
        return cls(estimators, arrays["mean"], arrays["scale"])


def class_stages(
    learner: Learner, table: Floats, labels: np.ndarray, scorer: Scorer, seed: int
) -> Iterator[Stage]:
    examples = Examples(table, np.arange(len(labels)), labels)
    series = _able(learner, examples).classifiers(examples, scorer.outputs, seed)
    return _in_step([series], np.zeros(scorer.outputs), np.ones(scorer.outputs))


def multi_label_stages(
    learner: Learner, table: Floats, labels: np.ndarray, scorer: Scorer, seed: int
) -> Iterator[Stage]:
    columns = (_known(table, column, np.int64) for column in labels.T)
    series = [_able(learner, examples).classifiers(examples, 2, seed) for examples in columns]
    return _in_step(series, np.zeros(scorer.outputs), np.ones(scorer.outputs))


def value_stages(
    learner: Learner, table: Floats, labels: np.ndarray, scorer: ValueScorer, seed: int
) -> Iterator[Stage]:
    """The estimators learn standardised values, so that no setting depends on the labels' unit."""
    mean, scale = scorer.mean.astype(np.float64), scorer.deviation.astype(np.float64)
    standardised = (labels - mean) / np.where(scale > 0, scale, 1)
    columns = (_known(table, column, np.float64) for column in standardised.T)
    series = [_able(learner, own).regressors(own, scorer.power == 1, seed) for own in columns]
    return _in_step(series, mean, scale)


def anomaly_stages(
    learner: Learner, table: Floats, labels: np.ndarray, scorer: Scorer, seed: int
) -> Iterator[Stage]:
    return _in_step([learner.detectors(table, seed)], np.zeros(1), np.ones(1))


STAGES: dict[str, Callable[..., Iterator[Stage]]] = {
    "classes": class_stages,
    "tasks": multi_label_stages,
    "values": value_stages,
    "anomaly": anomaly_stages,
}
"""By the kind of target. Each takes the training graphs' features and labels."""


def _known(table: Floats, column: np.ndarray, dtype: Any) -> Examples:
    known = np.flatnonzero(~np.isnan(column))
    return Examples(table, known, column[known].astype(dtype))


def _able(learner: Learner, examples: Examples) -> Learner:
    """Nothing can be learnt without features, or from labels that are all equal."""
    return (
        learner if examples.table.shape[1] and len(np.unique(examples.labels)) > 1 else Majority()
    )


def _in_step(series: list[Iterator[Estimator]], mean: Floats, scale: Floats) -> Iterator[Stage]:
    """Advance all columns together. One that has no further stage keeps its last."""
    latest: dict[int, Estimator] = {}
    while True:
        advanced = False
        for column, estimators in enumerate(series):
            note_progress()
            if estimator := next(estimators, None):
                latest[column], advanced = estimator, True
        if not advanced:
            return
        yield Stage(list(latest.values()), mean, scale)


@contextmanager
def one_thread() -> Iterator[None]:
    """A fit has one core, and its sums must not depend on how many the machine has."""
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    # Only libraries that are already loaded are found.
    import_module("sklearn.ensemble")
    return ThreadpoolController()
