"""Each entry's test scores, with its costs and its curves."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from bench.fits import Arrays, SearchKey, set_names
from bench.methods import METHODS
from bench.run.entries import Entry
from bench.run.readers import OpenRun
from bench.run.record import Record
from bench.tasks import Task

RESULT_COLUMNS = (
    *("task", "method", "variant", "dataset", "split", "selected_on", "fold", "seed"),
    *("metric", "value", "config", "train_seconds", "inference_seconds", "epoch", "parameters"),
    *("preprocess_seconds", "search_seconds", "validation_score", "picked"),
)
_COPY_FIELDS = ("test_graphs", "copies", "value_without_copies")
COPY_COLUMNS = (*RESULT_COLUMNS[1:10], *_COPY_FIELDS)
_SCORE_COLUMNS = (*RESULT_COLUMNS[:10], *_COPY_FIELDS, *RESULT_COLUMNS[10:])
_CURVES = ("train_loss", "validation_loss", "validation_score")


def score_entries(run: OpenRun, entries: Sequence[Entry]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Their test scores, and the curves of those that the first validation set chose."""
    results: list[tuple[Any, ...]] = []
    curves: list[tuple[Any, ...]] = []
    for entry in entries:
        key, dataset = entry.key, run.dataset(entry.key.dataset)
        seed, fits = run.record.study.seed + entry.repeat, [fit for fit, _ in entry.members]
        # A further seed that failed keeps its rows, with empty values, so that it is not hidden.
        sets = [entry.selected_on, *set_names(dataset, key.fold, "test")]
        arrays = entry.arrays(run.ledger, sets) if entry.is_done else {}
        epoch = int(arrays.get(f"epoch/{entry.selected_on}", 0))
        facts = (
            *(entry.config, entry.train_seconds, sum(fit.inference_seconds for fit in fits)),
            *(epoch, sum(fit.parameters for fit in fits)),
            *(entry.preprocess_seconds, entry.search_seconds),
            entry.validation_score(run.record, arrays, dataset),
            _picked(run.record, entry, epoch),
        )
        scores = _scores(run.record.task(key.dataset), entry, seed, arrays, dataset)
        results += ((*score, *facts) for score in scores)
        if entry.selected_on == run.record.datasets[key.dataset].validation_sets[0]:
            curves += _curve_rows(entry, seed, arrays)
    return (
        pd.DataFrame(results, columns=_SCORE_COLUMNS),
        pd.DataFrame(curves, columns=[*SearchKey._fields, "seed", "epoch", *_CURVES]),
    )


def _picked(record: Record, entry: Entry, epoch: int) -> str:
    """What the best epoch stands for, as JSON. A user's code is not imported to ask it."""
    if not epoch:
        return ""
    settings, method = {"epoch": epoch}, METHODS.get(entry.key.method)
    if method and method.network == record.methods[method.name].network:
        named = method.trainer_type.epoch_settings(method, entry.members[0][0].config, epoch)
        # A limit on the size may have passed over some stages, which then were not counted.
        settings = {"stage": epoch} if record.study.max_parameters and named != settings else named
    return json.dumps(settings)


def _scores(
    task: Task, entry: Entry, seed: int, arrays: Arrays, dataset: Arrays
) -> Iterator[tuple[Any, ...]]:
    """The columns of results.csv up to `value`, and then those that copies.csv adds."""
    key, selected_on = entry.key, entry.selected_on
    for split in set_names(dataset, key.fold, "test"):
        graphs = dataset[f"{key.fold}/test/{split}"]
        labels, unseen, count = dataset["labels"][graphs], np.zeros(len(graphs), bool), -1
        if (copied := dataset.get(f"{key.fold}/copied")) is not None:  # The first runs lack it.
            unseen = ~np.isin(graphs, copied)
            count = len(graphs) - int(unseen.sum())
        predicted = arrays[f"predictions/{selected_on}/{split}"] if arrays else None
        for metric in task.metrics:
            value = without = math.nan
            if predicted is not None:
                value = metric.compute(labels, predicted)
                if unseen.any():
                    without = metric.compute(labels[unseen], predicted[unseen]) if count else value
            place = (task.name, *key[:3], split, selected_on, key.fold, seed, metric.name)
            yield (*place, value, len(graphs), count, without)


def _curve_rows(entry: Entry, seed: int, arrays: Arrays) -> Iterator[tuple[Any, ...]]:
    names = (f"curves/{curve.replace('validation', entry.selected_on)}" for curve in _CURVES)
    curves: list[Any] = [arrays[name].tolist() if name in arrays else [] for name in names]
    for epoch, values in enumerate(zip_longest(*curves, fillvalue=math.nan), 1):
        yield (*entry.key, seed, epoch, *values)
