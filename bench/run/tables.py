"""The tidy tables of a run. Test scores are computed here, after the searches have chosen."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.auto import AUTO
from bench.fits import Arrays, Outcome, SearchKey, set_names
from bench.run.entries import Pool, blend, find_pools
from bench.run.failed_fits import failed_fits
from bench.run.reached import OUTSET, Shown, show
from bench.run.spec import Record
from bench.run.storage.ledger import Ledger
from bench.search.ensembling import Rule
from bench.search.search import Search
from bench.tasks.task import find_task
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

    def describe(self, record: Record) -> Record:
        """run.json but for its state. It is the same whichever commands led to these tables."""
        return {key: value for key, value in record.items() if key != OUTSET} | {
            "reached": self.shown.reached,
            "failures": self.failures,
            "failed_fits": self.failed_fits,
        }


def make_tables(ledger: Ledger, record: Record, searches: Sequence[Search]) -> Tables:
    """From all searches of a run. The scores are those of the budget that they have reached."""
    shown = show(record, searches)
    scores, curves = score_searches(ledger, record, shown.searches, shown.pooled)
    fits = [
        (*search.key, *(getattr(outcome, name) for name in _FIT_FIELDS), _config(outcome))
        for search in searches
        for outcome in search.searched
    ]
    return Tables(
        results=scores[list(RESULT_COLUMNS)],
        copies=scores.loc[scores["copies"] >= 0, list(COPY_COLUMNS)],
        fits=pd.DataFrame(fits, columns=FIT_COLUMNS),
        curves=curves,
        failures=list(_failures(record, searches)),
        failed_fits=failed_fits(searches, shown.searches),
        shown=shown,
    )


def score_searches(
    ledger: Ledger, record: Record, searches: Sequence[Search], pooled: Sequence[Search] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The test scores of the finished searches and of `auto` on the pooled ones, and the curves."""
    started = {search.key.dataset for search in searches if search.scored}
    datasets = {name: dict(ledger.dataset_arrays(name)) for name in started}
    results: list[tuple[Any, ...]] = []
    curves = []
    for search in searches:
        for outcome in search.scored:
            arrays = ledger.fit_arrays(outcome)
            seed = record["study"]["seed"] + outcome.repeat
            dataset = datasets[search.key.dataset]
            won = [name for name, best in search.winners.items() if best.number == outcome.number]
            results += _result_rows(record["study"]["task"], outcome, won, seed, arrays, dataset)
            if outcome.status == "done" and outcome.epochs and next(iter(search.winners)) in won:
                curves += _curve_rows(outcome, seed, arrays, dataset)
    for pool in find_pools(record, pooled):
        if pool.key.dataset in datasets:
            results += _auto_rows(ledger, record, pool, datasets[pool.key.dataset])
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
    for cell in record["obstacles"]:
        folds = range(record["datasets"][cell["dataset"]]["folds"])
        for variant, fold in product(record["methods"][cell["method"]]["variants"], folds):
            key = SearchKey(cell["method"], variant, cell["dataset"], fold)
            yield key._asdict() | {"status": "not_applicable", "reason": cell["reason"]}


def _result_rows(
    task: str, outcome: Outcome, won: list[str], seed: int, arrays: Arrays, dataset: Arrays
) -> Iterator[tuple[Any, ...]]:
    """A further seed that failed keeps its rows, with empty values, so that it is not hidden."""
    done = outcome.status == "done"
    for selected_on in won:
        epoch = int(arrays[f"epoch/{selected_on}"]) if done else 0
        cost = (outcome.train_seconds, outcome.inference_seconds, epoch, outcome.parameters)
        scores = _scores(task, outcome.search, selected_on, seed, arrays if done else None, dataset)
        yield from ((*score, _config(outcome), *cost) for score in scores)


def _auto_rows(
    ledger: Ledger, record: Record, pool: Pool, dataset: Arrays
) -> Iterator[tuple[Any, ...]]:
    """It is charged the training of every fit in its pool, and the inference of its members."""
    task, seed, fold = record["study"]["task"], record["study"]["seed"], pool.key.fold
    for selected_on in set_names(dataset, fold, "validation"):
        if not (members := pool.members(Rule(**record[AUTO]), selected_on, dataset)):
            continue
        arrays = blend(ledger, members, selected_on, set_names(dataset, fold, "test"))
        weights = {_member_name(fit, seed): round(weight, 4) for fit, weight in members}
        cost = (
            sum(fit.train_seconds for fit in pool.fits),
            sum(fit.inference_seconds for fit, _ in members),
            0,
            sum(fit.parameters for fit, _ in members),
        )
        scores = _scores(task, pool.key, selected_on, seed, arrays, dataset)
        yield from ((*score, json.dumps(weights), *cost) for score in scores)


def _member_name(fit: Outcome, seed: int) -> str:
    further = f", seed {seed + fit.repeat}" if fit.repeat else ""
    return f"{fit.search.label}, fit {fit.number}{further}"


def _scores(
    task: str, key: SearchKey, selected_on: str, seed: int, arrays: Arrays | None, dataset: Arrays
) -> Iterator[tuple[Any, ...]]:
    """The columns of results.csv up to `value`, and then those that copies.csv adds."""
    for split in set_names(dataset, key.fold, "test"):
        graphs = dataset[f"{key.fold}/test/{split}"]
        labels, unseen, count = dataset["labels"][graphs], np.zeros(len(graphs), bool), -1
        if (copied := dataset.get(f"{key.fold}/copied")) is not None:  # The first runs lack it.
            unseen = ~np.isin(graphs, copied)
            count = len(graphs) - int(unseen.sum())
        predicted = None if arrays is None else arrays[f"predictions/{selected_on}/{split}"]
        for name, metric in find_task(task).metrics.items():
            value = without = math.nan
            if predicted is not None:
                value = metric.compute(labels, predicted)
                if unseen.any():
                    without = metric.compute(labels[unseen], predicted[unseen]) if count else value
            place = (task, *key[:3], split, selected_on, key.fold, seed, name)
            yield (*place, value, len(graphs), count, without)


def _curve_rows(
    outcome: Outcome, seed: int, arrays: Arrays, dataset: Arrays
) -> list[tuple[Any, ...]]:
    validation = set_names(dataset, outcome.search.fold, "validation")[0]
    names = (f"curves/{curve.replace('validation', validation)}" for curve in _CURVES)
    blank = [math.nan] * outcome.epochs
    curves = (arrays[name].tolist() if name in arrays else blank for name in names)
    steps = enumerate(zip(*curves, strict=False), 1)
    return [(*outcome.search, seed, epoch, *values) for epoch, values in steps]


def _config(outcome: Outcome) -> str:
    return json.dumps(outcome.config, sort_keys=True)
