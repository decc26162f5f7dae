"""The budget that a run's tables show: the largest that its searches have all reached.

A search's first configurations are those of a shorter search, so these scores equal a fresh run's.
Each command notes what the tables showed when it began, and they do not fall below that.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bench.fits import Outcome, SearchKey
from bench.run.record import Outset, Record
from bench.search.search import Search

Row = tuple[str, str]
Cell = list[Search]
"""The folds of one row on one data set."""


class Budget(NamedTuple):
    trials: int
    repeats: int

    def covers(self, other: "Budget") -> bool:
        return self.trials >= other.trials and self.repeats >= other.repeats

    def within(self, limit: "Budget") -> "Budget":
        """With fewer trials there are other winners, whose further seeds may be missing."""
        if self.trials > limit.trials:
            return Budget(limit.trials, 1)
        return Budget(self.trials, min(self.repeats, limit.repeats))


LEAST = Budget(1, 1)


@dataclass(frozen=True)
class Shown:
    searches: list[Search] = field(default_factory=list)
    """Every search, cut to the budget at which the tables show it."""
    pooled: list[Search] = field(default_factory=list)
    """Those that an ensemble draws on: all that have reached their data set's budget, cut to it."""
    reached: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By data set: `trials`, `repeats`, and in `others` the rows that are at another budget.
    `trials` is 0 until it has a score."""


def outset(old: Record | None, outcomes: Mapping[SearchKey, list[Outcome]], new: Record) -> Outset:
    """For `new`, the record of a command that goes on with the run `old`."""
    shown = show(old, old.searches(outcomes)) if old else Shown()
    scored = {search.key.dataset for search in shown.pooled}
    return Outset(
        variants={name: method.variants for name, method in new.methods.items()},
        datasets=list(new.datasets),
        reached={name: entry for name, entry in shown.reached.items() if name in scored},
    )


def show(record: Record, searches: Sequence[Search]) -> Shown:
    """From all searches of a run."""
    columns: dict[str, dict[Row, Cell]] = {name: defaultdict(list) for name in record.datasets}
    for search in searches:
        columns[search.key.dataset][search.key[:2]].append(search)
    asked = {search.key[:3] for search in searches if _is_asked(record, search.key)}
    floors = {name: _floors(record, name) for name in columns}
    # A row that this command does not train holds the others back only if it is level with them.
    common = _Ladder(
        search
        for name, cells in columns.items()
        for row, cell in cells.items()
        if (*row, name) in asked or _has(cell, floors[name].get(None, LEAST))
        for search in cell
    )
    done = all(search.finished for search in searches if search.key[:3] in asked)

    shown = Shown()
    cut: dict[SearchKey, Search] = {}
    for name, cells in columns.items():
        full, floor = full_budget(record, name), floors[name].get(None, LEAST)
        level = common.climb(floor, full) or floor
        budgets = {}
        for row, cell in cells.items():
            kept = full if done and (*row, name) in asked else floors[name].get(row, floor)
            budgets[row] = _choose(cell, level, kept, full, common)
        begun = {row: cell for row, cell in cells.items() if any(s.depth for s in cell)}
        others = {
            choice: [row for row, cell in begun.items() if not _same(cell, budgets[row], choice)]
            for choice in (level, *sorted(set(budgets.values())))
        }
        level = next((choice for choice, rows in others.items() if not rows), level)
        shown.reached[name] = level._asdict() | {
            "others": [
                {"method": row[0], "variant": row[1]} | budgets[row]._asdict()
                for row in others[level]
            ]
        }
        cut |= {s.key: s.cut(*budgets[row]) for row, cell in cells.items() for s in cell}
        if cells and not any(cut[s.key].finished for cell in cells.values() for s in cell):
            shown.reached[name] |= {"trials": 0, "others": []}
        ready = [row for row, cell in cells.items() if _has(cell, level)]
        if floors[name] or all(row in ready for row in cells if (*row, name) in asked):
            shown.pooled.extend(search.cut(*level) for row in ready for search in cells[row])
    shown.searches.extend(cut[search.key] for search in searches)
    return shown


def full_budget(record: Record, dataset: str) -> Budget:
    return Budget(record.budget(dataset)["trials"], record.study.repeats)


class _Ladder:
    """The budgets that some searches have all reached."""

    def __init__(self, searches: Iterable[Search]) -> None:
        self._searches = list(searches)
        self._depth = min((s.depth for s in self._searches if s.depth < s.trials), default=None)
        self._seeds: list[int] | None = None

    def climb(self, floor: Budget, full: Budget) -> Budget | None:
        """The one with the most trials, of those that cover the floor."""
        if all(search.finished for search in self._searches):
            return full if self._searches else None
        seeds = self._count_seeds()
        for trials in range(len(seeds), 0, -1):
            exhausted = self._depth is None and trials == len(seeds)
            found = Budget(
                full.trials if exhausted else min(trials, full.trials), seeds[trials - 1]
            )
            if found.covers(floor):
                return found
        return None

    def _count_seeds(self) -> list[int]:
        """For each number of trials from 1, the seeds that all winners have."""
        if self._seeds is None:
            depth = max(s.trials for s in self._searches) if self._depth is None else self._depth
            self._seeds = [sys.maxsize] * depth
            for search in self._searches if depth else ():
                own = search.seeds_by_trials(depth)
                self._seeds = list(map(min, self._seeds, own + own[-1:] * (depth - len(own))))
        return self._seeds


def _choose(cell: Cell, level: Budget, kept: Budget, full: Budget, common: _Ladder) -> Budget:
    """The data set's `level`, unless the cell lacks it or has been shown with more."""
    own = common.climb(kept, full) or kept
    for choice in (level, own) if level.covers(kept) else (own, level):
        if _has(cell, choice):
            return choice
    shared = common.climb(LEAST, full)
    if shared and _has(cell, shared):
        return shared
    return _Ladder(cell).climb(LEAST, full) or LEAST


def _floors(record: Record, dataset: str) -> dict[Row | None, Budget]:
    """What the tables showed before the latest command: under None, and for the other rows."""
    full = full_budget(record, dataset)
    if not record.outset:  # Earlier releases showed whatever had the full budget.
        return {None: full}
    if not (entry := record.outset.reached.get(dataset)):
        return {}
    entries = {None: entry} | {(own["method"], own["variant"]): own for own in entry["others"]}
    return {row: Budget(e["trials"], e["repeats"]).within(full) for row, e in entries.items()}


def _is_asked(record: Record, key: SearchKey) -> bool:
    if not (named := record.outset):
        return True
    return key.dataset in named.datasets and key.variant in named.variants.get(key.method, ())


def _has(cell: Cell, wanted: Budget) -> bool:
    return all(search.cut(*wanted).finished for search in cell)


def _same(cell: Cell, one: Budget, other: Budget) -> bool:
    """A small space ends early, so budgets beyond its size are the same to it."""
    size = cell[0].trials
    return one.repeats == other.repeats and min(one.trials, size) == min(other.trials, size)
