"""A run's searches and predictions, for scripts and notebooks."""

import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from bench.fits import SearchKey, set_names
from bench.run.entries import Entry, single_entry
from bench.run.readers import OpenRun, open_run
from bench.run.storage.retention import kept_sets
from cosgnn.errors import InputError, suggest

if TYPE_CHECKING:
    import optuna
    import pandas as pd


def load_search(
    run: str | Path, method: str, dataset: str, fold: int = 0, variant: str = ""
) -> "optuna.Study":
    """Return one search as an in-memory Optuna study, for Optuna's own plots.

    Its values are validation scores, and its intermediate values are those after each epoch.

    Args:
        run: The `out` folder of a sweep.
        method: Its name in the run.
        dataset: Its name in the run.
        fold: Counted from 0.
        variant: The variant's name, if the study has variants.

    Example:
        >>> study = bench.load_search("runs/first", "gin", "demo-cycles", fold=0)
        >>> study.best_trial.user_attrs["status"]
        'done'
    """
    import optuna
    from optuna.trial import TrialState, create_trial

    from bench.search.sampling import distributions, quiet_optuna

    with open_run(run) as opened:
        search = opened.find_search(method, dataset, fold, variant)
    free = distributions(search.space)
    with quiet_optuna():
        study = optuna.create_study(
            study_name=f"{search.key.label} on {dataset}, fold {fold}",
            direction="maximize" if search.protocol.metric.higher_is_better else "minimize",
        )
    states = {"done": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
    for outcome in search.searched:
        scored = outcome.status in states and not math.isnan(outcome.score)
        notes = ("number", "status", "reason", "loss", "config")
        trial = create_trial(
            state=states[outcome.status] if scored else TrialState.FAIL,
            value=outcome.score if scored else None,
            params={name: outcome.config[name] for name in free},
            distributions=free,
            intermediate_values=dict(enumerate(outcome.scores.tolist(), 1)),
            user_attrs={name: getattr(outcome, name) for name in notes},
        )
        study.add_trial(trial)
    return study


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
