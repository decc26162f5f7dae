"""Makes all tables of a run from its ledger, and writes them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from bench.fits import SearchKey
from bench.run.failed_fits import failed_fits
from bench.run.reached import Shown
from bench.run.readers import OpenRun
from bench.run.record import Record
from bench.run.storage.ledger import TABLES
from bench.run.tables.bootstrap import bootstrap_table
from bench.run.tables.mistakes import mistake_tables
from bench.run.tables.scores import COPY_COLUMNS, RESULT_COLUMNS, score_entries
from bench.run.tables.studies import studies_table
from bench.search.search import Search
from bench.tasks import TASKS
from cosgnn.cache import atomic_write
from reports.csv_text import write_csv

_FIT_FIELDS = ("number", "status", "reason", "score", "loss", "epochs", "train_seconds")
FIT_COLUMNS = (*SearchKey._fields, *_FIT_FIELDS, "config")


@dataclass(frozen=True)
class Tables:
    results: pd.DataFrame
    fits: pd.DataFrame
    curves: pd.DataFrame
    copies: pd.DataFrame
    bootstrap: pd.DataFrame
    confusion: pd.DataFrame
    mistakes: pd.DataFrame
    studies: pd.DataFrame
    failures: list[dict[str, Any]]
    failed_fits: list[dict[str, Any]]
    shown: Shown

    def describe(self, record: Record) -> dict[str, Any]:
        """run.json but for its state. It is the same whichever commands led to these tables."""
        return record.model_dump(exclude_unset=True, exclude={"outset"}) | {
            "metrics": record.metrics | task_metrics(record.study.task),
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
    confusion, mistakes = mistake_tables(run)
    return Tables(
        results=scores[list(RESULT_COLUMNS)],
        copies=scores.loc[scores["copies"] >= 0, list(COPY_COLUMNS)],
        fits=pd.DataFrame(fits, columns=FIT_COLUMNS),
        curves=curves,
        bootstrap=bootstrap_table(run),
        confusion=confusion,
        mistakes=mistakes,
        studies=studies_table(run),
        failures=list(_failures(run.record, run.searches)),
        failed_fits=failed_fits(run.searches, run.shown.searches),
        shown=run.shown,
    )


def write_tables(folder: Path, tables: Tables, record: Record, state: str) -> None:
    """run.json goes last, so that its state never claims more than the tables hold."""
    for name in TABLES:
        write_csv(getattr(tables, name), folder / f"{name}.csv")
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


def task_metrics(name: str) -> dict[str, dict[str, Any]]:
    """As run.json describes them. There are none if this process does not know the task."""
    return {
        metric.name: {"higher_is_better": metric.higher_is_better, "unit": metric.unit}
        for task in TASKS
        if task.name == name
        for metric in task.metrics
    }
