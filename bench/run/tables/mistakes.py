"""Where each method goes wrong: labels against predictions, and the worst graphs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bench.fits import set_names
from bench.run.entries import Entry
from bench.run.predictions import graph_sources, split_columns
from bench.run.readers import OpenRun
from bench.tasks.task import Columns

WORST = 10
LEVELS = 100
"""Numbers are counted on a grid of so many steps, so that a large set needs no more rows."""
_PLACE = ["method", "variant", "dataset", "split", "selected_on"]
_PAIR = ["target", "label", "prediction"]


def mistake_tables(run: OpenRun) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return confusion.csv and mistakes.csv, of the test graphs of all folds and the first seed."""
    cells: dict[tuple[str, str, str, str], list[Entry]] = {}
    for entry in run.entries:
        if entry.is_done and not entry.repeat:
            cells.setdefault((*entry.key[:3], entry.selected_on), []).append(entry)
    counts, worst = [], []
    for (method, variant, dataset, selected_on), folds in cells.items():
        are_numbers = run.record.task(dataset).labels == "values"
        for split, (columns, misses) in _pooled(run, folds).items():
            place = (method, variant, dataset, split, selected_on)
            counts += [(*place, *row) for row in _counts(columns, are_numbers)]
            worst += [(*place, *row) for row in _worst(run, dataset, columns, misses)]
    return (
        pd.DataFrame(counts, columns=[*_PLACE, *_PAIR, "count"], dtype=object),
        pd.DataFrame(worst, columns=[*_PLACE, "row", "id", "fold", *_PAIR, "miss"], dtype=object),
    )


def _pooled(run: OpenRun, folds: list[Entry]) -> dict[str, tuple[Columns, np.ndarray]]:
    """For each test set, the folds' columns joined, and the misses as [graphs, label columns]."""
    dataset = folds[0].key.dataset
    stored, task = run.dataset(dataset), run.record.task(dataset)
    parts: dict[str, list[tuple[Columns, np.ndarray]]] = {}
    for entry in folds:
        sets = [entry.selected_on, *set_names(stored, entry.key.fold, "test")]
        arrays = entry.arrays(run.ledger, sets)
        for columns, predicted in split_columns(run.record, entry, arrays, stored):
            misses = task.misses(stored["labels"][columns["graph"]], predicted)
            columns["fold"] = np.full(len(misses), entry.key.fold)
            parts.setdefault(columns.pop("split"), []).append((columns, misses))
    return {
        split: (
            {name: np.concatenate([columns[name] for columns, _ in own]) for name in own[0][0]},
            np.concatenate([misses.reshape(len(misses), -1) for _, misses in own]),
        )
        for split, own in parts.items()
    }


def _targets(columns: Columns) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Each label column's name, which is empty if it is the only one, labels and predictions."""
    endings = [name.removeprefix("label") for name in columns if name.startswith("label")]
    return [(end[1:-1], columns[f"label{end}"], columns[f"prediction{end}"]) for end in endings]


def _counts(columns: Columns, are_numbers: bool) -> Iterator[tuple[Any, ...]]:
    for target, labels, called in _targets(columns):
        known = ~(pd.isna(labels) | pd.isna(called))
        pairs = np.stack([labels[known].astype(called.dtype), called[known]])
        if are_numbers and known.any():
            # The labels set the step, so that one wild prediction does not blur the rest.
            low, step = pairs[0].min(), np.ptp(pairs[0]) / LEVELS or 1.0
            pairs = low + step * np.round((pairs - low) / step)
        levels, codes = np.unique(pairs, return_inverse=True)
        found, counts = np.unique(
            np.dot([len(levels), 1], codes.reshape(pairs.shape)), return_counts=True
        )
        texts = [_text(level) for level in levels.tolist()]
        for code, count in zip(found.tolist(), counts.tolist(), strict=True):
            yield target, texts[code // len(levels)], texts[code % len(levels)], count


def _worst(
    run: OpenRun, dataset: str, columns: Columns, misses: np.ndarray
) -> Iterator[tuple[Any, ...]]:
    """A graph with several labels counts with the one that is furthest off."""
    rows, ids = graph_sources(run.dataset(dataset), run.record.datasets[dataset])
    targets, misses = _targets(columns), np.nan_to_num(misses, nan=0)
    largest = misses.max(axis=1)
    for at in np.lexsort((columns["graph"], -largest))[:WORST]:
        if largest[at] > 0:
            graph, (target, labels, called) = columns["graph"][at], targets[misses[at].argmax()]
            source = ("" if known is None else known[graph] for known in (rows, ids))
            pair = (_text(part[at].item()) for part in (labels, called))
            yield *source, columns["fold"][at], target, *pair, float(largest[at])


def _text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
