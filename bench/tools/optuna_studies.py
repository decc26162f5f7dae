"""A run's searches as Optuna studies: one in memory, or all in a storage."""

import json
import math
from pathlib import Path
from typing import Literal

import optuna
from optuna.storages import BaseStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState, create_trial
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from bench.display import show_progress
from bench.errors import SweepError
from bench.run.destination import check_lasting
from bench.run.readers import open_run
from bench.run.record import ProtocolRecord, Record
from bench.run.storage.ledger import LEDGER
from bench.search.sampling import distributions, quiet_optuna
from bench.search.search import Search
from cosgnn.cache import content_hash
from cosgnn.errors import InputError, summary

_STATES = {"done": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
_NOTES = ("number", "status", "reason", "loss", "config")
_SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_JOURNAL_START = b'{"op_code"'


def load_search(
    run: str | Path, method: str, dataset: str, fold: int = 0, variant: str = ""
) -> optuna.Study:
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
    with open_run(run) as opened:
        search = opened.find_search(method, dataset, fold, variant)
    with quiet_optuna():
        return _write(search, _title(search), None)


def export_searches(
    run: str | Path, storage: str | Path | BaseStorage, *, progress: bool = False
) -> list[str]:
    """Write each search of a run to an Optuna storage, and return the names of the studies.

    The studies are those of `load_search`. A second call adds only the fits that are new. A study
    is written afresh if its search has lost fits, as after `retry_failed`.

    Args:
        run: The `out` folder of a sweep, finished or not.
        storage: A journal file, which is by far the fastest; a file that ends in .db, .sqlite or
            .sqlite3; a database's URL; or one of Optuna's storages.
        progress: Whether to show a progress display.

    Example:
        >>> names = bench.export_searches("runs/first", "searches.log")
        >>> len(names), names[0].partition(" [")[0]
        (6, 'gin on demo-cycles, fold 0')
    """
    with open_run(run) as opened:
        searches = {_name(s, opened.record): s for s in opened.searches if s.searched}
    with quiet_optuna(), show_progress(progress) as observer:
        target = storage if isinstance(storage, BaseStorage) else _open(storage)
        try:
            for done, (name, search) in enumerate(searches.items()):
                observer.preparing(f"{done:,}/{len(searches):,} searches", done, len(searches))
                study = _write(search, name, target)
                if not study.user_attrs:
                    about = search.key._asdict() | {"metric": search.protocol.metric.name}
                    study.set_user_attr("search", about)
        except (SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
            cause = summary(error.__cause__ or error)
            raise SweepError(f"Cannot write to the storage ({cause}).") from None
    return list(searches)


def storage_address(storage: str | Path) -> str:
    """What Optuna Dashboard takes: a database's URL, or the path of a journal."""
    if "://" in str(storage):
        return str(storage)
    path = Path(storage).expanduser()
    if path.suffix.lower() in _SQLITE_ENDINGS:
        return URL.create("sqlite", database=str(path)).render_as_string()
    return str(path)


def _open(storage: str | Path) -> BaseStorage:
    address = storage_address(storage)
    if address.endswith(f"/{LEDGER}"):
        raise InputError("That is a run's ledger. Name a new file, such as searches.log.")
    try:
        if "://" not in str(storage):
            check_lasting(storage)
            Path(storage).expanduser().parent.mkdir(parents=True, exist_ok=True)
        if "://" in address:
            return optuna.storages.RDBStorage(address)
        with Path(address).open("a+b") as file:
            file.seek(0)
            if file.read(len(_JOURNAL_START)) not in (b"", _JOURNAL_START):
                raise InputError(f"{storage} exists and is not an Optuna journal. Name a new file.")
        return JournalStorage(JournalFileBackend(address))
    except (OSError, ImportError, RuntimeError, SQLAlchemyError) as error:
        raise InputError(
            f"Cannot open the storage ({summary(error.__cause__ or error)}). "
            "Name a file, such as searches.log, or a database's URL."
        ) from None


def _title(search: Search) -> str:
    return f"{search.key.label} on {search.key.dataset}, fold {search.key.fold}"


def _name(search: Search, record: Record) -> str:
    """It ends in a hash of what decides the fits, so that several runs can share a storage."""
    key, about = search.key, record.datasets[search.key.dataset]
    causes = [
        record.study.model_dump(include=set(ProtocolRecord.model_fields), exclude_defaults=True),
        record.methods[key.method].code,
        record.variants[key.variant],
        search.space.first,
        {name: vars(axis) for name, axis in distributions(search.space).items()},
        [about.fingerprint, about.splits_fingerprint, about.metric, search.protocol.epochs],
    ]
    return f"{_title(search)} [{content_hash(json.dumps(causes, sort_keys=True))[:8]}]"


def _write(search: Search, name: str, storage: BaseStorage | None) -> optuna.Study:
    direction: Literal["maximize", "minimize"]
    direction = "maximize" if search.protocol.metric.higher_is_better else "minimize"
    study = optuna.create_study(
        storage=storage, study_name=name, direction=direction, load_if_exists=True
    )
    held, trials = study.get_trials(deepcopy=False), _trials(search)
    if storage and any(_notes(a) != _notes(b) for a, b in zip(held, trials, strict=False)):
        optuna.delete_study(study_name=name, storage=storage)
        return _write(search, name, storage)
    study.add_trials(trials[len(held) :])
    return study


def _trials(search: Search) -> list[FrozenTrial]:
    free, trials = distributions(search.space), []
    for outcome in search.searched:
        scored = outcome.status in _STATES and not math.isnan(outcome.score)
        trial = create_trial(
            state=_STATES[outcome.status] if scored else TrialState.FAIL,
            value=outcome.score if scored else None,
            params={name: outcome.config[name] for name in free},
            distributions=free,
            intermediate_values=dict(enumerate(outcome.scores.tolist(), 1)),
            user_attrs={name: getattr(outcome, name) for name in _NOTES},
        )
        trials.append(trial)
    return trials


def _notes(trial: FrozenTrial) -> str:
    """As text, in which NaN equals NaN."""
    return json.dumps([trial.user_attrs.get(name) for name in _NOTES], sort_keys=True)
