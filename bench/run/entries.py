"""Which fits stand behind each score of a run. No test label is read here.

An entry is a weighted list of fits: a search's winner alone, or the members of an ensemble. The
tables, `load_predictions` and an export are all made from entries.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from bench.fits import Arrays, Outcome, SearchKey
from bench.run.reached import Shown
from bench.run.record import Record
from bench.run.storage.ledger import Ledger
from bench.search.ensembling import Rule, blend, ranked
from bench.search.search import Search
from bench.tasks import Task
from cosgnn.metering import OWN


@dataclass(frozen=True)
class Entry:
    """What one row of the leaderboard predicts with, in one fold and under one seed."""

    key: SearchKey
    selected_on: str
    """The validation set that chose the fits and their epochs."""
    repeat: int
    members: list[tuple[Outcome, float]]
    """Each fit, with its weight."""
    config: str
    train_seconds: float
    preprocess_seconds: float
    search_seconds: float
    """All that the fold's search spent, with each piece of preprocessing once."""

    @property
    def is_done(self) -> bool:
        return all(fit.status == "done" for fit, _ in self.members)

    def validation_score(self, record: Record, arrays: Arrays, dataset: Arrays) -> float:
        return self.members[0][0].validation_result(self.selected_on)[0]

    def arrays(self, ledger: Ledger, sets: Sequence[str]) -> Arrays:
        """What the ledger keeps of the predictions for these sets, named as a fit's are."""
        return ledger.fit_arrays(self.members[0][0])

    def reference(self, predicted: np.ndarray) -> list[float]:
        """What a member's outputs are `ranked` in, from those on its validation graphs."""
        return []


@dataclass(frozen=True)
class Blend(Entry):
    task: Task
    labels: np.ndarray = field(compare=False)
    """Those of the validation graphs."""

    def reference(self, predicted: np.ndarray) -> list[float]:
        return self.task.reference(self.labels, predicted)

    def validation_score(self, record: Record, arrays: Arrays, dataset: Arrays) -> float:
        fold, name, about = self.key.fold, self.selected_on, record.datasets[self.key.dataset]
        if (predicted := arrays.get(f"predictions/{name}/{name}")) is None:
            return math.nan
        labels = dataset["labels"]
        scorer = record.task(self.key.dataset).scorer(about.classes, about.metric, about.version)
        scorer = scorer.fitted(labels[dataset[f"{fold}/train"]])
        return scorer.score(predicted, labels[dataset[f"{fold}/validation/{name}"]])

    def arrays(self, ledger: Ledger, sets: Sequence[str]) -> Arrays:
        """A set is left out unless the ledger keeps it for every member."""
        prefix, stored = f"predictions/{self.selected_on}/", []
        for fit, weight in self.members:
            arrays = ledger.fit_arrays(fit)
            known = prefix + self.selected_on
            own = self.reference(arrays[known]) if self.task.blends_ranks else []
            stored.append((arrays, own, weight))
        return {
            name: blend((ranked(arrays[name], own), weight) for arrays, own, weight in stored)
            for name in (prefix + each for each in sets)
            if all(name in arrays for arrays, *_ in stored)
        }


def find_entries(ledger: Ledger, record: Record, shown: Shown) -> list[Entry]:
    """Those of the finished searches, and then those of the ensembles."""
    entries = [
        single_entry(fit, selected_on, _all_seconds(search.searched))
        for search in shown.searches
        for fit in search.scored
        for selected_on, winner in search.winners.items()
        if winner.number == fit.number
    ]
    datasets: dict[str, Arrays] = {}
    for name, rule in record.ensembles.items():
        for key, searches in candidates(record, name, shown.pooled).items():
            if any(search.scored for search in searches):
                if key.dataset not in datasets:
                    datasets[key.dataset] = dict(ledger.dataset_arrays(key.dataset))
                entries += _blends(key, searches, rule, datasets[key.dataset], record)
    return entries


def single_entry(fit: Outcome, selected_on: str, search_seconds: float = math.nan) -> Entry:
    costs = (fit.train_seconds, _preprocess_seconds([fit]), search_seconds)
    return Entry(fit.search, selected_on, fit.repeat, [(fit, 1.0)], fit.config_text, *costs)


def _preprocess_seconds(fits: Iterable[Outcome]) -> float:
    """A piece that the fits share counts once. It is NaN if none of them recorded any."""
    pieces = {
        index if name == OWN else name: seconds
        for index, fit in enumerate(fits)
        for name, seconds in fit.preprocessing.items()
    }
    return sum(pieces.values()) if pieces else math.nan


def _all_seconds(fits: Sequence[Outcome]) -> float:
    preprocessing = _preprocess_seconds(fits)
    spent = sum(fit.train_seconds + fit.inference_seconds for fit in fits)
    return spent + (0 if math.isnan(preprocessing) else preprocessing)


def candidates(
    record: Record, ensemble: str, searches: Sequence[Search]
) -> dict[SearchKey, list[Search]]:
    """The searches that each row and fold of an ensemble draws on, where all of them are finished.

    A variant that every method has gets a row of its own. A method counts on a data set once it
    has begun there, so that a run need not have every method on every data set.
    """
    shared = set.intersection(*(set(method.variants) for method in record.methods.values()))
    begun = {search.key[:3] for search in searches if search.searched}
    found = defaultdict(list)
    for search in (search for search in searches if search.key[:3] in begun):
        variant = search.key.variant if search.key.variant in shared else ""
        found[search.key._replace(method=ensemble, variant=variant)].append(search)
    return {key: own for key, own in found.items() if all(search.finished for search in own)}


def _blends(
    key: SearchKey, searches: list[Search], rule: Rule, dataset: Arrays, record: Record
) -> Iterator[Blend]:
    """One for each validation set. It is charged the cost of every fit that it could use."""
    fits = [
        fit
        for search in sorted(searches, key=lambda search: search.key)
        for fit in (*search.searched, *(further for further in search.scored if further.repeat))
    ]
    done = [fit for fit in fits if fit.status == "done"]
    task, seed, labels = record.task(key.dataset), record.study.seed, dataset["labels"]
    for name in searches[0].protocol.validation_sets:
        losses = [task.ensemble_loss(*fit.validation_result(name)) for fit in done]
        graphs = dataset[f"{key.fold}/validation/{name}"]
        weights = rule.weights(losses, [fit.search.method for fit in done], len(graphs))
        if members := [(fit, float(w)) for fit, w in zip(done, weights, strict=True) if w]:
            config = json.dumps({_member_name(fit, seed): round(w, 4) for fit, w in members})
            costs = (sum(fit.train_seconds for fit in fits), _preprocess_seconds(fits))
            yield Blend(
                key, name, 0, members, config, *costs, _all_seconds(fits), task, labels[graphs]
            )


def _member_name(fit: Outcome, seed: int) -> str:
    further = f", seed {seed + fit.repeat}" if fit.repeat else ""
    return f"{fit.search.label}, fit {fit.number}{further}"
