"""One sweep, from a study to a filled run folder."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.datasets import TrainingData, load_datasets, with_structure
from bench.display import Observer
from bench.errors import SweepError
from bench.execution.executors import Executor, local_placement, start_executor
from bench.execution.stopping import Stop, TimeUp, working_seconds
from bench.execution.worker import Setup
from bench.fits import FAULTS, Outcome, SearchKey
from bench.plan import Plan, make_plan
from bench.search.protocol import ROUND
from bench.search.scheduler import Scheduler
from bench.search.search import Search
from bench.store.folder import check_usable, claim, is_run
from bench.store.ledger import Ledger, open_ledger
from bench.store.record import Record, merge_records, rebuild_searches
from bench.store.recorder import Recorder
from search_spaces.study import Study

if TYPE_CHECKING:
    from bench.store.tables import Tables


@dataclass(frozen=True, kw_only=True)
class Work:
    """A plan set against what its folder already holds."""

    plan: Plan
    data: Mapping[str, TrainingData]
    record: Record
    searches: list[Search]
    """All of the run's, which may include methods and data sets of earlier commands."""
    forget: list[Outcome]

    @property
    def asked(self) -> list[Search]:
        """The searches that this study names."""
        methods = self.plan.methods
        return [s for s in self.searches if s.key.method in methods and s.key.dataset in self.data]


def preview(study: Study, out: Path, observer: Observer, retry_failed: bool = False) -> Work:
    """What a sweep would do. It writes nothing to `out`."""
    plan = make_plan(study)
    check_usable(out)
    local_placement(study)
    return _survey(plan, out, observer, retry_failed)


def drive(
    study: Study, out: Path, observer: Observer, retry_failed: bool = False
) -> tuple[Work, "Tables"]:
    """Run what is missing, until it is done or time is up, and write the run's tables."""
    try:
        with Stop(working_seconds(study.time_limit)) as stop:
            plan = make_plan(study)
            local = local_placement(study)
            with claim(out):
                work = _survey(plan, out, observer, retry_failed)
                unfinished = [search for search in work.asked if not search.finished]
                if not unfinished:
                    with stop.held(), open_ledger(out) as ledger:
                        _store(ledger, work)
                        return work, _publish(ledger, work, out)
                with (
                    _statistics(work, unfinished, observer) as await_data,
                    start_executor(plan, local, ROUND * len(unfinished), stop) as executor,
                ):
                    return work, _train(work, await_data(), executor, out, stop, observer)
    except TimeUp:
        raise SweepError("The time limit passed before training began. Raise it.") from None


def _survey(plan: Plan, out: Path, observer: Observer, retry_failed: bool) -> Work:
    data = load_datasets(plan.study, observer.preparing)
    old, outcomes = None, {}
    if is_run(out):
        with open_ledger(out) as ledger:
            if old := ledger.read_record():
                outcomes = ledger.outcomes()
    record = merge_records(old, plan.record(data), str(out))
    # A cell that has begun goes on, so that an obstacle never hides results.
    begun = {(key.method, key.dataset) for key in outcomes}
    record["obstacles"] = [
        c for c in record["obstacles"] if (c["method"], c["dataset"]) not in begun
    ]
    forget = []
    for key in outcomes if retry_failed else ():
        if key.method in plan.methods and key.dataset in data:
            forget += _drop_faults(outcomes, key)
    searches = rebuild_searches(record, outcomes)
    return Work(plan=plan, data=data, record=record, searches=searches, forget=forget)


def _drop_faults(outcomes: dict[SearchKey, list[Outcome]], key: SearchKey) -> list[Outcome]:
    """Take out a search's failed fits, and the later rounds that were chosen in their light."""
    rounds = [o.number // ROUND for o in outcomes[key] if o.status in FAULTS and not o.repeat]
    kept: list[Outcome] = []
    dropped: list[Outcome] = []
    for outcome in outcomes[key]:
        tainted = outcome.status in FAULTS or (rounds and outcome.number // ROUND > min(rounds))
        (dropped if tainted else kept).append(outcome)
    outcomes[key] = kept
    return dropped


@contextmanager
def _statistics(
    work: Work, unfinished: Sequence[Search], observer: Observer
) -> Iterator[Callable[[], dict[str, TrainingData]]]:
    """Compute the statistics in the background, while Ray starts."""
    needed = {search.key.dataset: False for search in unfinished}
    for search in unfinished:
        needed[search.key.dataset] |= work.plan.methods[search.key.method].uses_structure

    def prepare(name: str) -> tuple[str, TrainingData]:
        if not needed[name]:
            return name, work.data[name]
        return name, with_structure(work.data[name], work.plan.study.cliques, observer.preparing)

    # Each data set's graphs are spread over all cores; a second set fills the gaps.
    with ThreadPool(2) as pool:
        prepared = pool.imap_unordered(prepare, needed)
        yield lambda: dict(prepared)


def _train(
    work: Work,
    data: Mapping[str, TrainingData],
    executor: Executor,
    out: Path,
    stop: Stop,
    observer: Observer,
) -> "Tables":
    plan, placement = work.plan, executor.placement
    setup = Setup(
        methods=plan.methods,
        epochs=plan.study.epochs,
        metric=plan.metric,
        device=placement.device,
        memory_share=placement.gpus or 1.0,
        import_path=executor.import_path,
    )
    costs = {
        (method.name, name): method.cost * item.cost
        for method in plan.methods.values()
        for name, item in work.data.items()
    }
    with open_ledger(out) as ledger, closing(Recorder(ledger)) as recorder:

        def note_environment(environment: dict[str, Any]) -> None:
            work.record["environment"] = environment | {"device": setup.device}
            if work.record["environment"] not in work.record["environments"]:
                work.record["environments"].append(work.record["environment"])
                recorder.wait()
                ledger.write_record(work.record)

        scheduler = Scheduler(work.asked, costs, recorder.add)
        with stop.held():
            _store(ledger, work)
            _publish(ledger, work, out, "running")
        try:
            stop.check()
            observer.training(scheduler, setup.device)
            executor.run(scheduler, setup, data, stop, note_environment)
        except KeyboardInterrupt as request:
            stop.request = request
        stop.finish()
        recorder.wait()
        tables = _publish(ledger, work, out)
    if not isinstance(stop.request, TimeUp):
        stop.check()
    return tables


def _store(ledger: Ledger, work: Work) -> None:
    datasets = {name: item.arrays() for name, item in work.data.items()}
    ledger.write_record(work.record, datasets, work.forget)


def _publish(ledger: Ledger, work: Work, out: Path, state: str | None = None) -> "Tables":
    from bench.store.tables import make_tables, write_tables

    tables = make_tables(ledger, work.record, work.searches)
    finished = all(search.finished for search in work.searches)
    try:
        write_tables(out, tables, work.record, state or ("complete" if finished else "incomplete"))
    except OSError as error:
        raise SweepError(
            f"Cannot write the tables in {out}: {error.strerror}. Recorded fits are kept. "
            "Free some space and run the same command again."
        ) from error
    return tables
