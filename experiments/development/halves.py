"""Fits on the development sets, which are on no leaderboard and have no test graphs.

A best validation score flatters whatever is noisy. So each fold's held-out graphs are halved: one
half chooses the epoch, the other is scored, and then they change places.
"""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.data.training_data import TrainingData, load_datasets, with_structure
from bench.fits import Fit, SearchKey
from bench.methods import METHODS
from bench.methods.trainer import Setup
from cosgnn.cache import content_hash
from cosgnn.data.loading import load_dataset
from cosgnn.data.splits import Split
from search_spaces.study import load_study

FOLDS, EPOCHS, MAX_GRAPHS = 5, 60, 1000
SAMPLES = {
    "zinc-12k": (1000, {"task": "regression", "metric": "mae", "edge_features": True}),
    "peptides-func": (400, {"metric": "auprc"}),
}
"""Of sets with an official split, so many training graphs are drawn, and read with these keys."""
DATASETS = ("DHFR", "PTC_MR", "Letter-high", "Synthie", *SAMPLES)
SIDES = ((0, 1), (1, 0))
"""The half that chooses, and the half that is scored."""


class Candidate(NamedTuple):
    method: str
    config: dict[str, Any]


class Turn(NamedTuple):
    """One fit's predictions for both halves, from the epoch that one of them chose."""

    choosing: np.ndarray
    scored: np.ndarray


class Trained(NamedTuple):
    turns: list[Turn]
    """Two for each fold, or none if the method cannot run on the data set."""
    seconds: float


@cache
def load(name: str) -> TrainingData:
    source: Any = name
    keys: dict[str, Any] = {"metric": "accuracy", "max_graphs": MAX_GRAPHS}
    if name in SAMPLES:
        whole, (size, keys) = load_dataset(name), SAMPLES[name]
        drawn = np.random.default_rng(0).choice(whole.splits[0].train, size, replace=False)
        source = whole.select(np.sort(drawn))
    study = load_study(None, methods="gin", datasets=[source], **keys)
    (data,) = load_datasets(study, lambda *_: None).values()
    return with_structure(replace(data, splits=_dealt(data.dataset.labels)), True, lambda *_: None)


def _dealt(labels: np.ndarray) -> list[Split]:
    """Dealing in order of label gives each half its share of every class or range of values."""
    order = np.random.default_rng(0).permutation(len(labels))
    order = order[np.lexsort(labels[order].reshape(len(labels), -1).T)]
    folds = [[order[2 * fold + half :: 2 * FOLDS] for half in (0, 1)] for fold in range(FOLDS)]
    return [
        Split(
            train=np.setdiff1d(order, np.concatenate(halves)),
            validation={f"{half}": graphs for half, graphs in enumerate(halves)},
            test={f"again {half}": graphs for half, graphs in enumerate(halves)},
        )
        for halves in folds
    ]


def truths(dataset: str) -> list[Turn]:
    """The labels, laid out as `trained` lays out the predictions."""
    data = load(dataset)
    return [
        Turn(*(data.dataset.labels[split.validation[f"{half}"]] for half in side))
        for split in data.splits
        for side in SIDES
    ]


def trained(candidate: Candidate, dataset: str, folder: Path) -> Trained:
    """Train the candidate on every fold, unless the folder has its predictions."""
    data = load(dataset)
    if METHODS[candidate.method].unsupported_reason(data.dataset, data.task):
        return Trained([], 0.0)
    path = folder / f"{content_hash(json.dumps([*candidate, dataset], sort_keys=True))}.npz"
    if not path.exists():
        start = time.process_time()
        predictions = [array for turn in _train(candidate, data) for array in turn]
        np.savez(path, time.process_time() - start, *predictions)
    seconds, *arrays = np.load(path).values()
    return Trained(list(map(Turn, arrays[::2], arrays[1::2])), float(seconds))


def _train(candidate: Candidate, data: TrainingData) -> Iterator[Turn]:
    setup = Setup(methods=METHODS, epochs=EPOCHS, device="cpu", precision="float32")
    trainer = METHODS[candidate.method].trainer_type(data, setup)
    for fold in range(FOLDS):
        key = SearchKey(candidate.method, "", data.dataset.name, fold)
        (result,) = trainer.run([Fit(search=key, number=0, config=candidate.config, seed=fold)])
        for side in SIDES:
            predicted = result.selections[f"{side[0]}"].probabilities
            yield Turn(*(predicted[f"again {half}"] for half in side))
