"""Read a run, finished or not, without disturbing its driver."""

import json
import math
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.auto import AUTO
from bench.errors import SweepError
from bench.fits import Arrays, SearchKey, set_names
from bench.run.entries import blend, find_pools
from bench.run.folder import check_ledger, is_run, lost_ledger
from bench.run.reached import show
from bench.run.spec import Record, rebuild_searches
from bench.run.storage.faults import Damaged
from bench.run.storage.ledger import LEDGER, Ledger, open_ledger
from bench.run.storage.lock import LEASE, has_driver
from bench.run.storage.retention import kept_sets
from bench.run.storage.salvage import surviving_record
from bench.search.ensembling import Rule
from bench.search.search import Search
from cosgnn.data.classes import sorted_positions
from cosgnn.errors import InputError, suggest

if TYPE_CHECKING:
    import optuna
    import pandas as pd

_ATTEMPTS = 5


@dataclass(frozen=True)
class Run:
    ledger: Ledger
    record: Record
    searches: list[Search]

    def find_search(self, method: str, dataset: str, fold: int, variant: str = "") -> Search:
        if method == AUTO and AUTO in self.record:
            raise InputError("auto has no search or fits of its own. Name one of its members.")
        for kind, name in (("methods", method), ("datasets", dataset)):
            if name not in self.record[kind]:
                hint = suggest(name, self.record[kind])
                raise InputError(f"{name!r} is not among the run's {kind}. {hint}")
        if variant not in (variants := self.record["methods"][method]["variants"]):
            choices = ", ".join(map(repr, variants))
            raise InputError(f"{method} has no variant {variant!r}. Choose from: {choices}.")
        for search in self.searches:
            if search.key == (method, variant, dataset, fold):
                return search
        last = self.record["datasets"][dataset]["folds"] - 1
        if 0 <= fold <= last:
            raise InputError(f"{method} does not run on {dataset}; `cosgnn status` says why.")
        raise InputError(f"{dataset} has folds 0 to {last}, not {fold}.")


@contextmanager
def open_run(folder: str | Path) -> Iterator[Run]:
    """Raises `Damaged` if any part of the ledger is."""
    path = Path(folder).expanduser()
    try:
        with ExitStack() as stack:
            yield _first_sound_read(path, stack)
    except Damaged as damage:
        if not _may_be_mid_write(path):
            raise
        raise SweepError(
            f"{damage.path} is in the middle of a write, and its file system has no locks to wait "
            f"on. Try again, or if its sweep was killed, run `cosgnn sweep --out {folder}`."
        ) from damage


def _first_sound_read(folder: Path, stack: ExitStack) -> Run:
    for _ in range(_ATTEMPTS - 1):
        try:
            return stack.enter_context(_read(folder))
        except Damaged:
            if not (_may_be_mid_write(folder) and has_driver(folder)):
                raise
            time.sleep(0.2)
    return stack.enter_context(_read(folder))


@contextmanager
def _read(folder: Path) -> Iterator[Run]:
    check_ledger(folder)
    missing = InputError(f"{folder} holds no run yet. Give the --out folder of a sweep.")
    if not is_run(folder):
        raise missing
    with open_ledger(folder, reading=True) as ledger:
        if (record := ledger.read_record()) is None:
            raise missing
        yield Run(ledger, record, rebuild_searches(record, ledger.outcomes()))


def _may_be_mid_write(folder: Path) -> bool:
    """Only a driver without locks has a lease, and only then can a reader see half a write."""
    journal = folder / f"{LEDGER}-journal"
    return (folder / LEASE).exists() and (has_driver(folder) or journal.exists())


def read_record(folder: Path) -> Record | None:
    """The record that a sweep would go on from, also if it has to salvage the ledger first."""
    if is_run(folder):
        try:
            with open_ledger(folder, reading=True) as ledger:
                return ledger.read_record()
        except Damaged:
            return surviving_record(folder)
    return surviving_record(folder) if lost_ledger(folder) else None


def current_tables(sources: Iterable[Path], scratch: Path) -> Iterator[Path]:
    """The sources, but for a run whose driver is live or was killed, fresh tables in `scratch`."""
    for index, source in enumerate(sources):
        if not is_run(source):
            yield source
            continue
        if _tables_are_current(source):
            try:
                check_ledger(source)
            except Damaged as damage:
                warnings.warn(f"{damage} This report is of the tables beside it.", stacklevel=1)
            yield source
            continue
        from bench.run.tables import make_tables, write_tables

        copy = scratch / str(index) / source.resolve().name
        copy.mkdir(parents=True)
        with open_run(source) as run:
            tables = make_tables(run.ledger, run.record, run.searches)
            write_tables(copy, tables, run.record, "running")
        yield copy


def _tables_are_current(folder: Path) -> bool:
    try:
        state = json.loads((folder / "run.json").read_bytes())["state"]
    except (OSError, ValueError, KeyError):
        return False
    return state != "running" and (folder / "results.csv").is_file()


def load_search(
    run: str | Path, method: str, dataset: str, fold: int = 0, variant: str = ""
) -> "optuna.Study":
    """One search as an in-memory Optuna study, for Optuna's own plots.

    Values are validation scores; intermediate values are those after each epoch.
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
    """A fit's predictions at its best epoch: a row for each validation and test graph.

    The columns are `split`, `graph` (its index in the data set), `label`, and `p(CLASS)` for each
    class; for tasks and values, `label(NAME)` and `prediction(NAME)` for each label column; for
    anomalies, `label` and `score`. `number` picks a fit of the search, by default the winner, and
    `selected_on` one of several validation sets, by default the first.

    Of a fit whose predictions take over 8 MB, the run keeps only those on the test graphs, with
    probabilities rounded, and only if some budget may need them. A warning or an error says so.
    """
    import pandas as pd

    with open_run(run) as opened:
        key = SearchKey(method, variant, dataset, fold)
        if method == AUTO and AUTO in opened.record and number is None:
            validation, arrays = _auto_arrays(opened, key, selected_on)
        else:
            validation, arrays = _fit_arrays(opened, key, number, selected_on)
        stored = opened.ledger.dataset_arrays(dataset)
    kinds = {"validation": [validation], "test": set_names(stored, fold, "test")}
    if f"predictions/{validation}/{validation}" not in arrays:
        del kinds["validation"]
        warnings.warn(
            f"The predictions on {dataset} are large, so the run keeps only those on the test "
            "graphs, with probabilities rounded to 12 bits.",
            stacklevel=2,
        )
    frames, labels = [], stored["labels"]
    for kind, sets in kinds.items():
        for name in sets:
            graphs = stored[f"{fold}/{kind}/{name}"]
            columns = _columns(
                opened.record["datasets"][dataset]["classes"],
                labels[graphs],
                arrays[f"predictions/{validation}/{name}"],
            )
            frames.append(pd.DataFrame({"split": name, "graph": graphs} | columns))
    return pd.concat(frames, ignore_index=True)


def _fit_arrays(
    run: Run, key: SearchKey, number: int | None, selected_on: str | None
) -> tuple[str, Arrays]:
    search = run.find_search(key.method, key.dataset, key.fold, key.variant)
    validation = _validation_set(search, selected_on)
    usable = {o.number: o for o in search.searched if o.status in ("done", "pruned")}
    winners = show(run.record, run.searches).find(key).winners
    outcome = winners.get(validation) if number is None else usable.get(number)
    if outcome is None:
        which = "winner" if number is None else f"predictions of fit {number}"
        raise InputError(f"{key.method} on {key.dataset}, fold {key.fold}, has no {which}.")
    if validation not in kept_sets(arrays := run.ledger.fit_arrays(outcome)):
        kept = [n for n, o in usable.items() if validation in kept_sets(run.ledger.fit_arrays(o))]
        raise InputError(
            f"The predictions of fit {outcome.number} were not kept: on {key.dataset} they are "
            "large, and at no budget could that fit win or be a member of auto. "
            f"Those of fits {', '.join(map(str, kept))} are kept."
        )
    return validation, arrays


def _auto_arrays(run: Run, key: SearchKey, selected_on: str | None) -> tuple[str, Arrays]:
    for pool in find_pools(run.record, show(run.record, run.searches).pooled):
        if pool.key == key:
            validation = _validation_set(pool.searches[0], selected_on)
            stored = run.ledger.dataset_arrays(key.dataset)
            if members := pool.members(Rule(**run.record[AUTO]), validation, stored):
                sets = [validation, *set_names(stored, key.fold, "test")]
                return validation, blend(run.ledger, members, validation, sets)
    raise InputError(
        f"The run has no {key.label} on {key.dataset}, fold {key.fold}. results.csv lists those "
        "that it has."
    )


def _validation_set(search: Search, name: str | None) -> str:
    names = search.protocol.validation_sets
    if name and name not in names:
        raise InputError(f"{search.key.dataset} has no set {name!r}. {suggest(name, names)}")
    return name or names[0]


def _columns(names: list[str], labels: Any, predicted: Any) -> dict[str, Any]:
    if labels.ndim == 2:
        parts = (("label", labels), ("prediction", predicted))
        return {f"{kind}({n})": part[:, i] for i, n in enumerate(names) for kind, part in parts}
    columns = {"label": [names[label] for label in labels]}
    if predicted.shape[1] == 1:
        return columns | {"score": predicted[:, 0]}
    return columns | {f"p({names[i]})": predicted[:, i] for i in sorted_positions(names)}
