"""Fits on the development sets, judged without any test graph.

A best validation score flatters whatever is noisy. So each fold's validation graphs are halved:
one half chooses the epoch, the other is scored, and then they change places.
"""

import json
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
DATASETS = ("DHFR", "PTC_MR", "AIDS", "Letter-high", "Synthie", *SAMPLES)
SIDES = ((0, 1), (1, 0))
"""The half that chooses, and the half that is scored."""


class Candidate(NamedTuple):
    method: str
    config: dict[str, Any]
    refitted: bool = False
    """Whether it trains again, with the half that chose and for the epochs that it chose."""


class Turn(NamedTuple):
    """One fit's predictions for both halves, from the epoch that one of them chose."""

    choosing: np.ndarray
    scored: np.ndarray


@cache
def load(name: str) -> TrainingData:
    source: Any = name
    keys: dict[str, Any] = {"metric": "accuracy", "max_graphs": MAX_GRAPHS}
    if name in SAMPLES:
        whole, (size, keys) = load_dataset(name), SAMPLES[name]
        drawn = np.random.default_rng(0).choice(whole.splits[0].train, size, replace=False)
        source = whole.select(np.sort(drawn))
    study = load_study(None, methods="gin", datasets=[source], folds=FOLDS, **keys)
    (data,) = load_datasets(study, lambda *_: None).values()
    splits = [_halved(split, data.dataset.labels) for split in data.splits]
    return with_structure(replace(data, splits=splits), True, lambda *_: None)


def _halved(split: Split, labels: np.ndarray) -> Split:
    graphs = split.validation["validation"]
    graphs = graphs[np.lexsort(labels[graphs].reshape(len(graphs), -1).T)]
    return Split(
        train=split.train,
        validation={f"{half}": graphs[half::2] for half in (0, 1)},
        test={f"again {half}": graphs[half::2] for half in (0, 1)},
    )


def truths(dataset: str) -> list[Turn]:
    """The labels, laid out as `turns` lays out the predictions."""
    data = load(dataset)
    return [
        Turn(*(data.dataset.labels[split.validation[f"{half}"]] for half in side))
        for split in data.splits
        for side in SIDES
    ]


def turns(candidate: Candidate, dataset: str, folder: Path) -> list[Turn] | None:
    """Two turns a fold, or None if the method cannot run. Those in the folder are not retrained."""
    data = load(dataset)
    if METHODS[candidate.method].unsupported_reason(data.dataset, data.task):
        return None
    path = folder / f"{content_hash(json.dumps([*candidate, dataset], sort_keys=True))}.npz"
    if not path.exists():
        np.savez(path, *(array for turn in _train(candidate, data) for array in turn))
    arrays = iter(np.load(path).values())
    return [Turn(*pair) for pair in zip(arrays, arrays, strict=True)]


def _train(candidate: Candidate, data: TrainingData) -> Iterator[Turn]:
    method, setup = METHODS[candidate.method], Setup(methods=METHODS, epochs=EPOCHS, device="cpu")
    trainer = method.trainer_type(data, setup)
    for fold, split in enumerate(data.splits):
        key = SearchKey(method.name, "", data.dataset.name, fold)
        (result,) = trainer.run(
            [fit := Fit(search=key, number=0, config=candidate.config, seed=fold)]
        )
        for side in SIDES:
            chosen = result.selections[name := f"{side[0]}"]
            turn = Turn(*(chosen.probabilities[f"again {half}"] for half in side))
            if candidate.refitted:
                # It validates on graphs that it trains on, so it keeps one of its last epochs.
                seen = split.validation[name]
                larger = replace(split, train=np.append(split.train, seen), validation={name: seen})
                again = method.trainer_type(
                    replace(data, splits=[larger] * FOLDS), replace(setup, epochs=chosen.epoch)
                )
                (refit,) = again.run([fit])
                turn = turn._replace(
                    scored=refit.selections[name].probabilities[f"again {side[1]}"]
                )
            yield turn
