"""One search: one method, or one variant of it, on one data set in one fold."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from bench.fits import Fit, Outcome, SearchKey
from bench.search.protocol import ROUND, Protocol
from bench.search.pruning import pruning_bars
from search_spaces.space import Space


class Search:
    """Goes in stages: rounds of new configurations, then the winner's further seeds.

    A stage opens when all earlier ones are recorded. Outcomes beyond the budget are ignored.
    """

    def __init__(
        self,
        key: SearchKey,
        space: Space,
        trials: int,
        protocol: Protocol,
        outcomes: Iterable[Outcome] = (),
    ) -> None:
        self.key = key
        self.space = space
        self.protocol = protocol
        self.trials = int(min(trials, space.size))
        self._outcomes = {(outcome.number, outcome.repeat): outcome for outcome in outcomes}
        self.settled = 0
        """How many configurations lie in complete rounds."""
        self.winners: dict[str, Outcome] = {}
        """By validation set, once all rounds are complete; stays empty if no fit was usable."""
        self.open: list[tuple[int, int]] = []
        """Number and repeat of each fit that the current stage still lacks."""
        self._advance()

    @property
    def finished(self) -> bool:
        return not self.open

    @property
    def winner(self) -> Outcome | None:
        """That of the first validation set."""
        return next(iter(self.winners.values()), None)

    @property
    def planned(self) -> int:
        winners = len(self._chosen) or len(self.protocol.validation_sets)
        return self.trials + winners * (self.protocol.repeats - 1)

    @property
    def _chosen(self) -> dict[int, Outcome]:
        return {winner.number: winner for winner in self.winners.values()}

    @property
    def remaining(self) -> int:
        if self.settled == self.trials:
            return len(self.open)
        return len(self.open) + self.planned - min(self.settled + ROUND, self.trials)

    @property
    def searched(self) -> list[Outcome]:
        """The configurations tried so far, in ask order."""
        return [self._outcomes[n, 0] for n in range(self.trials) if (n, 0) in self._outcomes]

    @property
    def scored(self) -> list[Outcome]:
        """Each winner under each seed, once the search is finished."""
        seeds = range(self.protocol.repeats if self.finished else 0)
        return [self._outcomes[number, repeat] for number in self._chosen for repeat in seeds]

    @property
    def unusable(self) -> list[Outcome]:
        """The fits that gave no score, further seeds included."""
        seeds = product(self._chosen, range(1, self.protocol.repeats))
        outcomes = (*self.searched, *(self._outcomes[s] for s in seeds if s in self._outcomes))
        return [outcome for outcome in outcomes if outcome.status not in ("done", "pruned")]

    @property
    def depth(self) -> int:
        """How many configurations are recorded before the first that is not."""
        return self.trials if self.settled == self.trials else min(self.open)[0]

    def cut(self, trials: int, repeats: int) -> "Search":
        """This search as a smaller budget would have left it."""
        if trials >= self.trials and repeats == self.protocol.repeats:
            return self
        protocol = replace(self.protocol, repeats=repeats)
        trials = min(trials, self.trials)
        return Search(self.key, self.space, trials, protocol, self._outcomes.values())

    def seeds_by_trials(self, limit: int) -> list[int]:
        """For each number of trials from 1, how many seeds the winners of that many have."""
        repeats, counts = self.protocol.repeats, []
        best: dict[str, list[Outcome]] = {name: [] for name in self.protocol.validation_sets}
        for number in range(min(self.depth, limit)):
            for name, held in best.items() if repeats > 1 else ():
                winner = self.protocol.winner([*held, self._outcomes[number, 0]], name)
                best[name] = [winner] if winner else []
            seeds = product((o.number for held in best.values() for o in held), range(repeats))
            counts.append(min((s[1] for s in seeds if s not in self._outcomes), default=repeats))
        return counts

    def ask(self) -> list[Fit]:
        """The fits that the current stage lacks."""
        bars: dict[int, float] = {}
        if self.winner:
            configs = {number: winner.config for number, winner in self._chosen.items()}
        else:
            from bench.search.sampling import propose  # Reading a run needs no Optuna.

            history = [self._outcomes[number, 0] for number in range(self.settled)]
            recorded = {
                number: self._outcomes[number, 0].config
                for number in range(self.settled, self.settled + ROUND)
                if (number, 0) in self._outcomes
            }
            count = min(ROUND, self.trials - self.settled)
            asked = propose(self.space, self.protocol, self.key.fold, history, count, recorded)
            configs = dict(enumerate(asked, self.settled))
            bars = pruning_bars(history, self.protocol)
        return [
            Fit(
                search=self.key,
                number=number,
                repeat=repeat,
                config=configs[number],
                seed=self.protocol.training_seed(self.key.fold, repeat),
                prune_below=bars,
            )
            for number, repeat in self.open
        ]

    def tell(self, outcome: Outcome) -> bool:
        """Record an outcome, and say whether it completed a stage."""
        self._outcomes[outcome.number, outcome.repeat] = outcome
        self.open.remove((outcome.number, outcome.repeat))
        if self.open:
            return False
        self._advance()
        return True

    def _advance(self) -> None:
        while self.settled < self.trials:
            end = min(self.settled + ROUND, self.trials)
            self.open = [(n, 0) for n in range(self.settled, end) if (n, 0) not in self._outcomes]
            if self.open:
                return
            self.settled = end
        for name in self.protocol.validation_sets:
            if winner := self.protocol.winner(self.searched, name):
                self.winners[name] = winner
        seeds = product(self._chosen, range(self.protocol.repeats))
        self.open = [place for place in seeds if place not in self._outcomes]
