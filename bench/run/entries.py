"""The ensembles that a run's finished searches allow. No test label is read here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bench.auto import AUTO
from bench.fits import Arrays, Outcome, SearchKey
from bench.run.spec import Record
from bench.run.storage.ledger import Ledger
from bench.search.ensembling import Rule
from bench.search.search import Search


@dataclass(frozen=True)
class Pool:
    """The searches of one fold that one row of `auto` draws on."""

    key: SearchKey
    searches: list[Search]

    @property
    def fits(self) -> list[Outcome]:
        """All of them, whatever became of them."""
        return [
            outcome
            for search in sorted(self.searches, key=lambda search: search.key)
            for outcome in (*search.searched, *(o for o in search.scored if o.repeat))
        ]

    def members(self, rule: Rule, validation: str, dataset: Arrays) -> list[tuple[Outcome, float]]:
        """The fits that this validation set picks, each with its weight."""
        graphs = len(dataset[f"{self.key.fold}/validation/{validation}"])
        done = [outcome for outcome in self.fits if outcome.status == "done"]
        losses = [outcome.validation_result(validation)[1] for outcome in done]
        weights = rule.weights(losses, [outcome.search.method for outcome in done], graphs)
        return [(fit, float(weight)) for fit, weight in zip(done, weights, strict=True) if weight]


def find_pools(record: Record, searches: Sequence[Search]) -> Iterator[Pool]:
    """The pools whose searches are all finished; none unless the run has `auto`.

    A variant that every method has gets a pool of its own. A method counts on a data set once it
    has begun there, so that a run need not have every method on every data set.
    """
    if AUTO not in record:
        return
    shared = set.intersection(*(set(method["variants"]) for method in record["methods"].values()))
    begun = {search.key[:3] for search in searches if search.searched}
    pools = defaultdict(list)
    for search in (search for search in searches if search.key[:3] in begun):
        variant = search.key.variant if search.key.variant in shared else ""
        pools[search.key._replace(method=AUTO, variant=variant)].append(search)
    for key, own in pools.items():
        if all(search.finished for search in own):
            yield Pool(key, own)


def blend(
    ledger: Ledger, members: Sequence[tuple[Outcome, float]], validation: str, sets: Sequence[str]
) -> Arrays:
    """The members' weighted mean predictions for these sets, named as a fit's are.

    A set is left out unless the ledger keeps it for every member.
    """
    totals = {f"predictions/{validation}/{name}": np.zeros(()) for name in sets}
    for outcome, weight in members:
        arrays = ledger.fit_arrays(outcome)
        totals = {
            name: total + weight * arrays[name].astype(float)
            for name, total in totals.items()
            if name in arrays
        }
    return totals
