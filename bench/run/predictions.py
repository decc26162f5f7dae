"""A run's stored predictions as tables, for scripts and notebooks."""

import json
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.fits import Arrays, SearchKey, row_label, set_names
from bench.run.entries import Entry, find_entries, single_entry
from bench.run.reached import Shown
from bench.run.readers import OpenRun, check_names, open_run
from bench.run.record import DatasetRecord, Record
from bench.run.storage.ledger import Ledger, open_ledger
from bench.run.storage.retention import kept_sets
from bench.tasks.task import Columns, Predicted
from cosgnn.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Predictions:
    """Reads the test predictions of the fits that a run's tables showed at one time."""

    folder: Path
    record: Record
    shown: Shown

    def table(
        self, method: str, dataset: str, variant: str, seed: int | None, selected_on: str | None
    ) -> "pd.DataFrame":
        import pandas as pd

        check_names(self.record, method, dataset)
        about = self.record.datasets[dataset]
        with open_ledger(self.folder, reading=True) as ledger:
            entries = self._entries(ledger, method, dataset, variant, seed, selected_on)
            stored = dict(ledger.dataset_arrays(dataset))
            frames = [pd.DataFrame(c) for e in entries for c in self._columns(ledger, e, stored)]
        if len(entries) < about.folds:
            warnings.warn(
                f"{row_label(method, variant)} has predictions for only {len(entries)} of the "
                f"{about.folds} folds of {dataset}.",
                stacklevel=3,
            )
        table = pd.concat(frames).sort_values(["graph", "fold"], ignore_index=True)
        rows, ids = graph_sources(stored, about)
        if "rows" not in stored:
            lost = "rows and ids" if rows is None else "ids"
            warnings.warn(
                f"An earlier release stored {dataset} without its {lost}. A sweep of this run "
                "that names the data set adds them, and trains nothing again.",
                stacklevel=3,
            )
        graphs = table["graph"].to_numpy()
        table.insert(
            0, "row", pd.array([None] * len(table), "Int64") if rows is None else rows[graphs]
        )
        table.insert(1, "id", None if ids is None else ids[graphs])
        return table

    def _entries(
        self,
        ledger: Ledger,
        method: str,
        dataset: str,
        variant: str,
        seed: int | None,
        selected_on: str | None,
    ) -> list[Entry]:
        """One for each fold that has a score."""
        record, shown = self.record, self.shown
        own = Shown(
            [s for s in shown.searches if (s.key.method, s.key.dataset) == (method, dataset)],
            [s for s in shown.pooled if method in record.ensembles and s.key.dataset == dataset],
        )
        entries = [
            entry
            for entry in find_entries(ledger, record, own)
            if entry.key.method == method and entry.is_done
        ]
        if not entries:
            raise InputError(f"{method} has no score on {dataset}; `cosgnn status` says why.")
        first = record.study.seed
        wanted = {
            "variant": variant,
            "selected_on": selected_on or record.datasets[dataset].validation_sets[0],
            "seed": first if seed is None else seed,
        }
        places = [(e.key.variant, e.selected_on, first + e.repeat) for e in entries]
        found = list(zip(places, entries, strict=True))
        for position, (name, value) in enumerate(wanted.items()):
            choices = dict.fromkeys(place[position] for place, _ in found)
            if not (found := [pair for pair in found if pair[0][position] == value]):
                raise InputError(
                    f"{method} has no score on {dataset} with {name}={value!r}. "
                    f"Choose from: {', '.join(map(repr, choices))}."
                )
        if not all(ledger.holds(fit) for _, entry in found for fit, _ in entry.members):
            raise InputError(f"{self.folder} has changed since. Read it again with bench.load_run.")
        return [entry for _, entry in found]

    def _columns(self, ledger: Ledger, entry: Entry, stored: Arrays) -> Iterator[Columns]:
        arrays = entry.arrays(
            ledger, [entry.selected_on, *set_names(stored, entry.key.fold, "test")]
        )
        return (columns for columns, _ in split_columns(self.record, entry, arrays, stored))


def split_columns(
    record: Record, entry: Entry, arrays: Arrays, stored: Arrays
) -> Iterator[tuple[Columns, np.ndarray]]:
    """The columns of each of the entry's test sets, and the outputs that they were made from."""
    fold, validation, labels = entry.key.fold, entry.selected_on, stored["labels"]
    task, about = record.task(entry.key.dataset), record.datasets[entry.key.dataset]
    # A class is called as the task's usual metric calls it, so that the table gives that score.
    thresholds = []
    if (predicted := arrays.get(f"predictions/{validation}/{validation}")) is not None:
        known = labels[stored[f"{fold}/validation/{validation}"]]
        thresholds = task.thresholds(known, predicted, task.metrics[0].name)
    for split in set_names(stored, fold, "test"):
        graphs = stored[f"{fold}/test/{split}"]
        mean = arrays[f"predictions/{validation}/{split}"]
        answers = task.answers(about.classes, Predicted(mean, mean), thresholds)
        answers = {name: v for name, v in answers.items() if not name.startswith("spread")}
        place = {"graph": graphs, "fold": fold, "split": split}
        yield place | _label_columns(about.classes, labels[graphs], answers) | answers, mean


def _label_columns(names: list[str], labels: np.ndarray, answers: Columns) -> Columns:
    """A column of labels for each column of predictions, in a type that compares with it."""
    called = [name for name in answers if name.startswith("prediction")]
    if labels.ndim == 1:
        return {"label": np.array(names)[labels].astype(answers["prediction"].dtype)}
    columns = zip(called, labels.T, strict=True)
    return {name.replace("prediction", "label", 1): column for name, column in columns}


def graph_sources(stored: Arrays, about: DatasetRecord) -> tuple[Any, Any]:
    """Each graph's row in its source, and its id; None for what is not known."""
    if "rows" in stored:
        ids = np.array(json.loads(stored["ids"].tobytes()), object) if "ids" in stored else None
        return stored["rows"], ids
    is_whole = not about.sampled and not any(note.startswith("Skipped") for note in about.notes)
    return np.arange(about.graphs) if is_whole else None, None


def load_predictions(
    run: str | Path,
    method: str,
    dataset: str,
    fold: int = 0,
    number: int | None = None,
    variant: str = "",
    selected_on: str | None = None,
) -> "pd.DataFrame":
    """Return a fit's predictions at its best epoch, with a row for each validation and test graph.

    The columns are `split`, `graph` (its index in the data set), `label`, and `p(CLASS)` for each
    class; for tasks and values, `label(NAME)` and `prediction(NAME)` for each label column; for
    anomalies, `label` and `score`.

    Of a fit whose predictions take over 8 MB, the run keeps only those on the test graphs, with
    probabilities rounded, and only if some budget may need them. A warning or an error says so.

    Args:
        run: The `out` folder of a sweep.
        method: Its name in the run.
        dataset: Its name in the run.
        fold: Counted from 0.
        number: A fit of the search; by default the one that the leaderboard shows.
        variant: The variant's name, if the study has variants.
        selected_on: One of several validation sets; by default the first.

    Example:
        >>> table = bench.load_predictions("runs/first", "gin", "demo-cycles", fold=0)
        >>> list(table.columns)
        ['split', 'graph', 'label', 'p(3-4)', 'p(5-6)']
    """
    import pandas as pd

    with open_run(run) as opened:
        entry = _find_entry(opened, SearchKey(method, variant, dataset, fold), number, selected_on)
        stored, validation = opened.ledger.dataset_arrays(dataset), entry.selected_on
        kinds = {validation: "validation"} | dict.fromkeys(set_names(stored, fold, "test"), "test")
        arrays = entry.arrays(opened.ledger, list(kinds))
    if f"predictions/{validation}/{validation}" not in arrays:
        del kinds[validation]
        warnings.warn(
            f"The predictions on {dataset} are large, so the run keeps only those on the test "
            "graphs, with probabilities rounded to 12 bits.",
            stacklevel=2,
        )
    task, classes = opened.record.task(dataset), opened.record.datasets[dataset].classes
    frames, labels = [], stored["labels"]
    for name, kind in kinds.items():
        graphs = stored[f"{fold}/{kind}/{name}"]
        columns = task.labelled(classes, labels[graphs], arrays[f"predictions/{validation}/{name}"])
        frames.append(pd.DataFrame({"split": name, "graph": graphs} | columns))
    return pd.concat(frames, ignore_index=True)


def _find_entry(run: OpenRun, key: SearchKey, number: int | None, selected_on: str | None) -> Entry:
    run.check_names(key.method, key.dataset)
    names = run.record.datasets[key.dataset].validation_sets
    if (validation := selected_on or names[0]) not in names:
        raise InputError(f"{key.dataset} has no set {validation!r}. {suggest(validation, names)}")
    if number is not None:
        return _numbered_entry(run, key, number, validation)
    for entry in run.entries:
        if (entry.key, entry.selected_on, entry.repeat) == (key, validation, 0):
            return entry
    if key.method in run.record.methods:
        run.find_search(key.method, key.dataset, key.fold, key.variant)  # It may know why.
    raise InputError(
        f"{key.label} on {key.dataset}, fold {key.fold}, has no winner. results.csv lists those "
        "that the run has."
    )


def _numbered_entry(run: OpenRun, key: SearchKey, number: int, validation: str) -> Entry:
    search = run.find_search(key.method, key.dataset, key.fold, key.variant)
    usable = {fit.number: fit for fit in search.searched if fit.status in ("done", "pruned")}
    if number not in usable:
        raise InputError(
            f"{key.method} on {key.dataset}, fold {key.fold}, has no predictions of fit {number}."
        )
    if validation not in kept_sets(run.ledger.fit_arrays(usable[number])):
        kept = [n for n, o in usable.items() if validation in kept_sets(run.ledger.fit_arrays(o))]
        raise InputError(
            f"The predictions of fit {number} were not kept: on {key.dataset} they are large, and "
            "at no budget could that fit win or be a member of auto. "
            f"Those of fits {', '.join(map(str, kept))} are kept."
        )
    return single_entry(usable[number], validation)
