"""Fits on the development sets, judged without any test graph.

A best validation score flatters whatever is noisy. So each fold's validation graphs are halved:
one half chooses the epoch, the other is scored, and then they change places.
"""

import json
from collections.abc import Iterator, Mapping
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
from cosgnn.data.splits import Split
from search_spaces.study import load_study

DATASETS = ("DHFR", "PTC_MR", "Letter-high", "Synthie", "BBBP", "BACE")
FOLDS, EPOCHS, MAX_GRAPHS = 5, 60, 1000
SIDES = ((0, 1), (1, 0))
"""The half that chooses, and the half that is scored."""


class Turn(NamedTuple):
    """One fit's probabilities for both halves, from the epoch that one of them chose."""

    choosing: np.ndarray
    scored: np.ndarray


@cache
def load(name: str) -> TrainingData:
    study = load_study(None, methods="gin", datasets=name, folds=FOLDS, max_graphs=MAX_GRAPHS)
    (data,) = load_datasets(study, lambda *_: None).values()
    splits = [_halved(split, data.dataset.labels) for split in data.splits]
    return with_structure(replace(data, splits=splits), True, lambda *_: None)


def _halved(split: Split, labels: np.ndarray) -> Split:
    graphs = split.validation["validation"]
    graphs = graphs[np.argsort(labels[graphs], kind="stable")]
    return Split(
        train=split.train,
        validation={f"{half}": graphs[half::2] for half in (0, 1)},
        test={f"again {half}": graphs[half::2] for half in (0, 1)},
    )


def truths(dataset: str) -> list[Turn]:
    """The labels, laid out as `turns` lays out the probabilities."""
    data = load(dataset)
    return [
        Turn(*(data.dataset.labels[split.validation[f"{half}"]] for half in side))
        for split in data.splits
        for side in SIDES
    ]


def turns(method: str, config: Mapping[str, Any], dataset: str, folder: Path) -> list[Turn]:
    """Two turns a fold. They are trained unless the folder has them."""
    name = json.dumps([method, dataset, config], sort_keys=True)
    path = folder / f"{content_hash(name)}.npz"
    if not path.exists():
        np.savez(path, *(array for turn in _train(method, config, dataset) for array in turn))
    arrays = iter(np.load(path).values())
    return [Turn(*pair) for pair in zip(arrays, arrays, strict=True)]


def _train(method: str, config: Mapping[str, Any], dataset: str) -> Iterator[Turn]:
    setup = Setup(methods=METHODS, epochs=EPOCHS, device="cpu", precision="float32")
    trainer = METHODS[method].trainer_type(load(dataset), setup)
    for fold in range(FOLDS):
        key = SearchKey(method, "", dataset, fold)
        (result,) = trainer.run([Fit(search=key, number=0, config=dict(config), seed=fold)])
        for side in SIDES:
            predicted = result.selections[f"{side[0]}"].probabilities
            yield Turn(*(predicted[f"again {half}"] for half in side))
