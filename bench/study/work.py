"""What is left to do: a plan set against what its folder already holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.data.training_data import TrainingData, load_datasets
from bench.display import Observer
from bench.execution.executors import local_placement
from bench.fits import FAULTS, Outcome, SearchKey
from bench.run.folder import check_usable, is_run
from bench.run.notes import dataset_notes
from bench.run.reached import outset
from bench.run.readers import read_record
from bench.run.record import Record
from bench.run.storage.ledger import open_ledger
from bench.search.protocol import ROUND
from bench.search.search import Search
from bench.study.merging import merge_records
from bench.study.plan import Plan, check_applies, make_plan
from bench.study.revisions import Revisions, revise
from bench.study.size_limits import find_size_limits
from bench.study.trial_batch import try_own_methods
from cosgnn.errors import InputError
from search_spaces.study import Study


@dataclass(kw_only=True)
class Work:
    plan: Plan
    data: Mapping[str, TrainingData]
    record: Record
    """The driver replaces it as it learns of the workers' hardware and faults."""
    searches: list[Search]
    """All of the run's, which may include methods and data sets of earlier commands."""
    forget: list[Outcome]
    revisions: Revisions

    @property
    def asked(self) -> list[Search]:
        """The searches that this study names."""
        rows = self.plan.rows
        return [s for s in self.searches if s.key[:2] in rows and s.key.dataset in self.data]

    def announce(self, observer: Observer) -> None:
        """Say what was taken from each data set."""
        for name in self.data:
            observer.announce(dataset_notes(name, self.record.datasets[name]))


def preview(study: Study, out: Path, observer: Observer, retry_failed: bool = False) -> Work:
    """What a sweep would do. It writes nothing to `out`."""
    check_usable(out)
    plan = make_plan(study, read_record(out))
    local_placement(plan.study, plan.methods.values())
    work = survey(plan, out, observer, retry_failed)
    work.announce(observer)
    return work


def survey(plan: Plan, out: Path, observer: Observer, retry_failed: bool) -> Work:
    old, outcomes = None, {}
    if is_run(out):
        with open_ledger(out) as ledger:
            if old := ledger.read_record():
                outcomes = ledger.outcomes()
    recorded = {name: about.model_dump() for name, about in old.datasets.items()} if old else {}
    data = load_datasets(plan.study, observer.preparing, list(plan.variants.values()), recorded)
    plan = plan if old else plan.for_new_run(data)
    new = plan.record(data)
    record, revisions = new.but(outset=outset(old, outcomes, new)), Revisions()
    if old:
        old, revisions = revise(old, new, outcomes)
    begun = {(key.method, key.dataset) for key in outcomes}
    record = merge_records(old, record, str(out), begun) if old else record
    # A cell that has begun goes on, so that an obstacle never hides results.
    record = record.but(
        obstacles=[c for c in record.obstacles if (c.method, c.dataset) not in begun]
    )
    blocked = [cell for cell in new.obstacles if cell in record.obstacles]
    check_applies(blocked, len(plan.methods), len(data), recorded)
    forget = []
    for key in outcomes if retry_failed else ():
        if key[:2] in plan.rows and key.dataset in data:
            forget += _drop_faults(outcomes, key)
    work = Work(
        plan=plan,
        data=data,
        record=record,
        searches=record.searches(outcomes),
        forget=forget,
        revisions=revisions,
    )
    unfinished = (search.key for search in work.asked if not search.finished)
    for (method, name), fields in try_own_methods(
        plan, data, unfinished, observer.preparing
    ).items():
        if (method, name) in begun and (new_fields := fields - record.datasets[name].fields.keys()):
            raise InputError(
                f"{method} reads {', '.join(sorted(new_fields))} of {name}, which its earlier fits "
                "in this run were not given. Give --out a new folder."
            )
    described = {
        name: record.datasets[name].but(fields=dict(item.fields_read))
        for name, item in data.items()
    }
    work.record = record = record.but(datasets=record.datasets | described)
    if limits := list(find_size_limits(plan, data, record, observer.preparing)):
        work.record = record.but(size_limits=[*record.size_limits, *limits])
        work.searches = work.record.searches(outcomes)
    return work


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
