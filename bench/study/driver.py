"""One sweep, from a study to a filled run folder."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from importlib import import_module
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.data.training_data import TrainingData, with_structure
from bench.display import Observer
from bench.environment import describe
from bench.errors import SweepError
from bench.execution.executors import Executor, checked_placement, placement_of, start_executor
from bench.execution.pools import Pool, Totals
from bench.execution.stopping import Stop, TimeUp, working_seconds
from bench.run.folder import claim
from bench.run.readers import OpenRun, read_record
from bench.run.storage.faults import remedy
from bench.run.storage.ledger import Ledger, open_ledger
from bench.run.storage.recorder import Recorder
from bench.search.fallback import GpuFallback
from bench.search.protocol import ROUND
from bench.search.scheduler import BundleScheduler
from bench.search.search import Search
from bench.study.plan import make_plan
from bench.study.work import Work, survey
from cosgnn.gpu.levels import Level
from search_spaces.study import Study

if TYPE_CHECKING:
    from bench.run.tables.writing import Tables


def drive(
    study: Study,
    out: Path,
    observer: Observer,
    retry_failed: bool = False,
    preload: Sequence[str] = (),
) -> tuple[Work, "Tables"]:
    """Run what is missing, until it is done or time is up, and write the run's tables.

    Args:
        preload: Modules that the caller needs afterwards, to import while the workers start.
    """
    try:
        with Stop(working_seconds(study.time_limit)) as stop:
            plan = make_plan(study, read_record(out))
            local = checked_placement(study, plan.methods.values(), observer.preparing)
            with claim(out):
                work = survey(plan, out, observer, retry_failed)
                unfinished = [search for search in work.asked if not search.finished]
                if not unfinished:
                    work.announce(observer)
                    with stop.held(), open_ledger(out) as ledger:
                        _store(ledger, work)
                        return work, _publish(ledger, work, out)
                width = ROUND * len(unfinished)
                with (
                    _statistics(work, unfinished, observer) as await_data,
                    start_executor(study, plan.methods.values(), local, width, stop) as executor,
                ):
                    work.announce(observer)
                    data = await_data()
                    for module in preload:
                        import_module(module)
                    return work, _train(work, data, executor, out, stop, observer)
    except TimeUp:
        raise SweepError("The time limit passed before training began. Raise it.") from None


@contextmanager
def _statistics(
    work: Work, unfinished: Sequence[Search], observer: Observer
) -> Iterator[Callable[[], dict[str, TrainingData]]]:
    """Compute the statistics in the background, while Ray starts."""
    needed: dict[str, set[str]] = {search.key.dataset: set() for search in unfinished}
    for search in unfinished:
        if work.plan.methods[search.key.method].uses_structure:
            needed[search.key.dataset].add(search.key.variant)

    abandoned = threading.Event()

    def progress(activity: str, done: int, total: int) -> None:
        if abandoned.is_set():
            raise CancelledError
        observer.preparing(activity if done < total else "Starting", done, total)

    def prepare(name: str) -> tuple[str, TrainingData]:
        return name, with_structure(
            work.data[name], work.plan.study.cliques, progress, needed[name]
        )

    # Each data set's graphs are spread over all cores; a second set fills the gaps.
    with ThreadPool(2) as pool:
        prepared = pool.imap_unordered(prepare, needed)
        try:
            yield lambda: dict(prepared)
        finally:
            abandoned.set()


def _train(
    work: Work,
    data: Mapping[str, TrainingData],
    executor: Executor,
    out: Path,
    stop: Stop,
    observer: Observer,
) -> "Tables":
    plan, placement = work.plan, executor.placement
    setup = plan.setup(
        placement.device,
        memory_share=placement.gpus or 1.0,
        fit_timeout=plan.study.fit_timeout,
        import_path=executor.import_path,
        code={name: work.record.methods[name].code for name in plan.methods},
    )
    epochs = plan.study.epochs
    costs = {
        (method.name, name): method.cost * item.cost * item.budget.get("epochs", epochs) / epochs
        for method in plan.methods.values()
        for name, item in work.data.items()
    }
    with open_ledger(out) as ledger, closing(Recorder(ledger)) as recorder:

        def save_record(**changes: Any) -> None:
            work.record = work.record.but(**changes)
            recorder.wait()
            ledger.write_record(work.record)

        def note_environment(environment: dict[str, Any]) -> None:
            # The data was read here, with packages that a worker need not have.
            environment["versions"] = describe(gpus=False)["versions"] | environment["versions"]
            # The latest is the one that an export goes by, so a GPU's counts before a CPU's.
            if environment["device"] == pools[0].device:
                work.record = work.record.but(environment=environment)
            if environment not in work.record.environments:
                save_record(environments=[*work.record.environments, environment])

        def note_fallback(method: str, level: Level, reason: str) -> None:
            if level < work.record.gpu_level(method):
                lowest = {method: {"level": level.label, "reason": reason}}
                save_record(gpu_fallbacks=work.record.gpu_fallbacks | lowest)

        placements = {
            name: placement_of(method, placement) for name, method in plan.methods.items()
        }
        pools = []
        for own in sorted(set(placements.values()), key=lambda own: -own.gpus):
            searches = [search for search in work.asked if placements[search.key.method] == own]
            scheduler = BundleScheduler(searches, costs, recorder.add, GpuFallback(note_fallback))
            pools.append(Pool(own, scheduler))
        with stop.held():
            _store(ledger, work)
            _publish(ledger, work, out, "running")
        try:
            stop.check()
            observer.training(Totals(pools), " and ".join(pool.device for pool in pools))
            executor.run(pools, setup, data, stop, note_environment)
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
    ledger.write_record(work.record, datasets, work.forget, work.revisions.renames)


def _publish(ledger: Ledger, work: Work, out: Path, state: str | None = None) -> "Tables":
    from bench.run.tables.writing import make_tables, write_tables

    tables = make_tables(OpenRun(ledger, work.record, work.searches))
    finished = all(search.finished for search in work.searches)
    try:
        write_tables(out, tables, work.record, state or ("complete" if finished else "incomplete"))
    except OSError as error:
        raise SweepError(
            f"Cannot write the tables in {out}: {error.strerror}. Recorded fits are kept. "
            + remedy(error)
        ) from error
    return tables
