"""The tidy tables of a run. Test scores are computed here, after the searches have chosen."""

import json
import math
import shutil
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.fits import Arrays, SearchKey, set_names
from bench.run.entries import Entry
from bench.run.failed_fits import failed_fits
from bench.run.folder import check_ledger, is_run
from bench.run.reached import Shown
from bench.run.readers import OpenRun, open_run
from bench.run.record import Record
from bench.run.storage.faults import Damaged
from bench.search.search import Search
from bench.tasks import TASKS, Task
from cosgnn.cache import atomic_write
from reports.csv_text import write_csv

RESULT_COLUMNS = (
    *("task", "method", "variant", "dataset", "split", "selected_on", "fold", "seed"),
    *("metric", "value", "config", "train_seconds", "inference_seconds", "epoch", "parameters"),
)
_COPY_FIELDS = ("test_graphs", "copies", "value_without_copies")
COPY_COLUMNS = (*RESULT_COLUMNS[1:10], *_COPY_FIELDS)
_FIT_FIELDS = ("number", "status", "reason", "score", "loss", "epochs", "train_seconds")
_SCORE_COLUMNS = (*RESULT_COLUMNS[:10], *_COPY_FIELDS, *RESULT_COLUMNS[10:])
FIT_COLUMNS = (*SearchKey._fields, *_FIT_FIELDS, "config")
_CURVES = ("train_loss", "validation_loss", "validation_score")


@dataclass(frozen=True)
class Tables:
    results: pd.DataFrame
    fits: pd.DataFrame
    curves: pd.DataFrame
    copies: pd.DataFrame
    failures: list[dict[str, Any]]
    failed_fits: list[dict[str, Any]]
    shown: Shown

    def describe(self, record: Record) -> dict[str, Any]:
        """run.json but for its state. It is the same whichever commands led to these tables."""
        return record.model_dump(exclude_unset=True, exclude={"outset"}) | {
            "metrics": record.metrics | _task_metrics(record.study.task),
            "reached": self.shown.reached,
            "failures": self.failures,
            "failed_fits": self.failed_fits,
        }


def make_tables(run: OpenRun) -> Tables:
    """The scores are those of the budget that all of the run's searches have reached."""
    scores, curves = score_entries(run, run.entries)
    fits = [
        (*search.key, *(getattr(outcome, name) for name in _FIT_FIELDS), outcome.config_text)
        for search in run.searches
        for outcome in search.searched
    ]
    return Tables(
        results=scores[list(RESULT_COLUMNS)],
        copies=scores.loc[scores["copies"] >= 0, list(COPY_COLUMNS)],
        fits=pd.DataFrame(fits, columns=FIT_COLUMNS),
        curves=curves,
        failures=list(_failures(run.record, run.searches)),
        failed_fits=failed_fits(run.searches, run.shown.searches),
        shown=run.shown,
    )


def score_entries(run: OpenRun, entries: Sequence[Entry]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Their test scores, and the curves of those that the first validation set chose."""
    names = {entry.key.dataset for entry in entries}
    datasets = {name: dict(run.ledger.dataset_arrays(name)) for name in names}
    results: list[tuple[Any, ...]] = []
    curves: list[tuple[Any, ...]] = []
    for entry in entries:
        key, dataset = entry.key, datasets[entry.key.dataset]
        seed, fits = run.record.study.seed + entry.repeat, [fit for fit, _ in entry.members]
        # A further seed that failed keeps its rows, with empty values, so that it is not hidden.
        done = all(fit.status == "done" for fit in fits)
        arrays = entry.arrays(run.ledger, set_names(dataset, key.fold, "test")) if done else {}
        cost = (
            entry.train_seconds,
            sum(fit.inference_seconds for fit in fits),
            int(arrays.get(f"epoch/{entry.selected_on}", 0)),
            sum(fit.parameters for fit in fits),
        )
        scores = _scores(run.record.task(key.dataset), entry, seed, arrays, dataset)
        results += ((*score, entry.config, *cost) for score in scores)
        if entry.selected_on == run.record.datasets[key.dataset].validation_sets[0]:
            curves += _curve_rows(entry, seed, arrays)
    return (
        pd.DataFrame(results, columns=_SCORE_COLUMNS),
        pd.DataFrame(curves, columns=[*SearchKey._fields, "seed", "epoch", *_CURVES]),
    )


def write_tables(folder: Path, tables: Tables, record: Record, state: str) -> None:
    """run.json goes last, so that its state never claims more than the tables hold."""
    write_csv(tables.results, folder / "results.csv")
    write_csv(tables.fits, folder / "fits.csv")
    write_csv(tables.curves, folder / "curves.csv")
    write_csv(tables.copies, folder / "copies.csv")
    description = tables.describe(record) | {"state": state}
    with atomic_write(folder / "run.json") as file:
        file.write(json.dumps(description, indent=2).encode() + b"\n")


def _failures(record: Record, searches: Sequence[Search]) -> Iterator[dict[str, Any]]:
    """The folds that will have no score: no fit was usable, or the method does not apply."""
    for search in searches:
        if search.finished and not search.winner:
            reasons = Counter(outcome.reason or outcome.status for outcome in search.searched)
            yield search.key._asdict() | {
                "status": "failed",
                "reason": reasons.most_common(1)[0][0],
            }
    for cell in record.obstacles:
        folds = range(record.datasets[cell.dataset].folds)
        for variant, fold in product(record.methods[cell.method].variants, folds):
            key = SearchKey(cell.method, variant, cell.dataset, fold)
            yield key._asdict() | {"status": "not_applicable", "reason": cell.reason}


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


def current_tables(sources: Iterable[Path], scratch: Path) -> Iterator[Path]:
    """The sources, with fresh tables in `scratch` in place of those that are out of date.

    They are if the run's driver is live or was killed, or if its task has gained metrics since.
    """
    for index, source in enumerate(sources):
        if not is_run(source):
            yield source
            continue
        copy = scratch / str(index) / source.resolve().name
        state, lacks_metrics = _state_of_tables(source)
        if state == "running":
            yield _with_fresh_tables(source, copy, state)
            continue
        try:
            check_ledger(source)
            current = _with_fresh_tables(source, copy, state) if lacks_metrics else source
        except Damaged as damage:
            warnings.warn(f"{damage} This report is of the tables beside it.", stacklevel=1)
            current = source
        yield current


def _with_fresh_tables(source: Path, copy: Path, state: str) -> Path:
    copy.mkdir(parents=True)
    with open_run(source) as run:
        write_tables(copy, make_tables(run), run.record, state)
    with suppress(FileNotFoundError):
        shutil.copyfile(source / "embeddings.csv", copy / "embeddings.csv")
    return copy


def _state_of_tables(folder: Path) -> tuple[str, bool]:
    """The state that they were written in, and whether they lack a metric of their task."""
    with suppress(OSError, ValueError, KeyError):
        about = json.loads((folder / "run.json").read_bytes())
        if (folder / "results.csv").is_file():
            lacking = _task_metrics(about["study"]["task"]).keys() - about["metrics"]
            return about["state"], bool(lacking)
    return "running", True


def _task_metrics(name: str) -> dict[str, dict[str, Any]]:
    """As run.json describes them. There are none if this process does not know the task."""
    return {
        metric.name: {"higher_is_better": metric.higher_is_better, "unit": metric.unit}
        for task in TASKS
        if task.name == name
        for metric in task.metrics
    }
