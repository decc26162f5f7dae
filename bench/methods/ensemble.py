"""The trainer of an ensemble that stands alone, as it does in a timing or in a Tuner.

In a sweep the members' own searches train the fits, and `bench.run.entries` weighs them.
"""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.data.training_data import TrainingData
from bench.fits import Fit
from bench.methods.method import Method
from bench.methods.trainer import Epoch, Fitting, Setup, Timed, Trainer
from bench.search.ensembling import Rule, blend, ranked
from cosgnn.errors import InputError
from cosgnn.training.history import History
from cosgnn.training.spec import FitResult, Selection
from search_spaces.space import Space


class EnsembleTrainer(Trainer):
    """A configuration holds one configuration for each member, under the member's name."""

    def __init__(self, data: TrainingData, setup: Setup) -> None:
        super().__init__(data, setup)
        self._trainers: dict[str, Trainer] = {}

    @staticmethod
    def check(method: Method, space: Space) -> None:
        for name in space.axes:
            raise InputError(f"{space.places[name]}: {method.name} has no settings of its own.")

    def start(self, fit: Fit) -> Fitting:
        members, rule = {}, self.setup.methods[fit.search.method].rule
        assert rule is not None
        with ExitStack() as stack:
            for name, config in fit.config.items():
                method = self.setup.methods[name]
                if method.trainer not in self._trainers:
                    self._trainers[method.trainer] = method.trainer_type(self.data, self.setup)
                if not method.unsupported_reason(self.data.dataset, self.data.task):
                    own = replace(fit, search=fit.search._replace(method=name), config=config)
                    fitting = self._trainers[method.trainer].start(own)
                    members[name] = stack.enter_context(closing(fitting))
            return EnsembleFitting(self.data, fit, members, rule, stack.pop_all())


class _Weighed(NamedTuple):
    predicted: np.ndarray
    reference: list[float]
    weight: float


def _blend(members: Iterable[_Weighed]) -> np.ndarray:
    return blend((ranked(own.predicted, own.reference), own.weight) for own in members)


class EnsembleFitting(Fitting):
    """Each epoch advances every member, and scores the blend of their best epochs so far."""

    def __init__(
        self,
        data: TrainingData,
        fit: Fit,
        members: Mapping[str, Fitting],
        rule: Rule,
        closers: ExitStack,
    ) -> None:
        self._fit, self._members, self._rule, self._closers = fit, members, rule, closers
        self._split, labels = data.splits[fit.search.fold], data.dataset.labels
        self._task = data.task
        self._known = {name: labels[graphs] for name, graphs in self._split.validation.items()}
        self._history = History(data.scorer.fitted(labels[self._split.train]), self._known, np.inf)

    @property
    def is_over(self) -> bool:
        return all(member.is_over for member in self._members.values())

    def step(self) -> None:
        for member in self._members.values():
            if not member.is_over:
                member.step()
        self.epochs += 1
        weighed = {name: self._weighed(name) for name in self._split.validation}
        if all(weighed.values()):
            self._history.add({n: _blend(own.values()) for n, own in weighed.items()}, lambda: None)

    @property
    def latest(self) -> Epoch:
        name, curves = next(iter(self._split.validation)), self._history.curves
        if not (weighed := self._weighed(name)):
            return Epoch()
        train_loss = sum(w.weight * self._members[m].latest.train_loss for m, w in weighed.items())
        return Epoch(train_loss, curves[f"{name}_loss"][-1], curves[f"{name}_score"][-1])

    def _weighed(self, validation: str) -> dict[str, _Weighed]:
        """Each member that counts."""
        best = {name: b for name, m in self._members.items() if (b := m.best(validation))}
        task, labels, score = self._task, self._known[validation], self._history.scorer.score
        losses = [task.ensemble_loss(score(own, labels), loss) for loss, own in best.values()]
        weights = self._rule.weights(losses, list(best), len(labels))
        return {
            name: _Weighed(own, task.reference(labels, own), weight)
            for (name, (_, own)), weight in zip(best.items(), weights, strict=True)
            if weight
        }

    def best(self, validation: str) -> tuple[float, np.ndarray] | None:
        if not (weighed := self._weighed(validation)):
            return None
        return self._history.curves[f"{validation}_loss"][-1], _blend(weighed.values())

    def result(self) -> FitResult:
        """The blend of the members' final choices is the one that counts, so it is the last."""
        results = {name: member.result() for name, member in self._members.items()}
        curves, selections = dict(self._history.curves), {}
        for name in self._split.validation:
            if not (weighed := self._weighed(name)):
                return FitResult(key=self._fit.key, status="diverged", reason="All members did.")
            chosen = [(results[m].selections[name].probabilities, w) for m, w in weighed.items()]
            selections[name] = Selection(
                epoch=self.epochs,
                score=curves[f"{name}_score"][-1],
                loss=curves[f"{name}_loss"][-1],
                probabilities={
                    s: _blend(w._replace(predicted=p[s]) for p, w in chosen) for s in chosen[0][0]
                },
            )
        return FitResult(key=self._fit.key, status="done", selections=selections, curves=curves)

    def checkpoint(self) -> Any:
        return self.epochs, {name: member.checkpoint() for name, member in self._members.items()}

    def restore(self, checkpoint: Any) -> None:
        self.epochs, members = checkpoint
        for name, member in self._members.items():
            member.restore(members[name])

    def close(self) -> None:
        self._closers.close()

    def timed(self) -> Timed:
        return _TimedEnsemble([member.timed() for member in self._members.values()])


class _TimedEnsemble(Timed):
    """Every member counts, as it would if all had some weight."""

    def __init__(self, members: list[Timed]) -> None:
        self._members = members

    @property
    def parameters(self) -> int:
        return sum(member.parameters for member in self._members)

    @property
    def is_recorded(self) -> bool:
        return any(member.is_recorded for member in self._members)

    def train(self) -> None:
        for member in self._members:
            member.train()

    def predict(self, graphs: NDArray[np.int64]) -> None:
        for member in self._members:
            member.predict(graphs)
